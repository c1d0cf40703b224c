package yamlfile

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
)

// FormatVersion is the newest format of caasrel's own files that is understood.
const FormatVersion = 1

// LoadVersioned reads a file into out, unless its format is a later one.
func LoadVersioned(path string, out any) (*yaml.Node, error) {
	root, err := Read(path)
	if err != nil {
		return nil, err
	}
	for _, p := range Pairs(root) {
		if v := p.Value; strings.EqualFold(p.Key.Value, "version") && !IsNull(v) && v.Value != strconv.Itoa(FormatVersion) {
			return nil, problem.Pos{File: path, Line: v.Line}.Errorf("format version %s is not one that this caasrel reads", v.Value).
				Hint("write `version: %d`, or upgrade caasrel", FormatVersion)
		}
	}
	return root, Decode(path, root, out)
}
