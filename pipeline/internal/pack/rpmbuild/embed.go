package rpmbuild

import (
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// withSourceTexts fills in the lines that stand for the text of a source.
func withSourceTexts(lines []spec.Line, sources []Input) ([]spec.Line, error) {
	lines = slices.Clone(lines)
	for i, l := range lines {
		path, deferred := strings.CutPrefix(l.Text, rpmscript.TextOf)
		if !deferred {
			continue
		}
		name := strings.TrimPrefix(path, rpmscript.SourceDir+"/")
		text, err := sourceText(name, sources)
		if err != nil {
			return nil, problem.Locate(err, l.Pos)
		}
		if strings.TrimSpace(text) == "" {
			return nil, l.Pos.Errorf("this macro would embed nothing: the source %s is missing or empty", name).
				Hint("put the file beside the spec, or give its URL")
		}
		lines[i].Text = strings.TrimRight(text, "\n")
	}
	return lines, nil
}

// sourceText returns "" if there is no such file among the sources.
func sourceText(name string, sources []Input) (string, error) {
	i := slices.IndexFunc(sources, func(in Input) bool { return in.Name == name && in.Mode.IsRegular() })
	if i < 0 {
		return "", nil
	}
	return textfile.Read(sources[i].File.Path)
}
