package workspace

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/spec"
)

// overlayMacros takes the macros from an edit of caasrel.yaml that is being tried.
func (w *Workspace) overlayMacros() error {
	path := w.Path(ConfigName)
	data, edited := w.Options.Spec.Overlay[path]
	if !edited {
		return nil
	}
	root, err := yamlfile.ParseOne(path, textfile.Clean(data))
	if err != nil {
		return err
	}
	var config Config
	err = yamlfile.Decode(path, root, &config)
	w.Config.Macros = config.Macros
	return err
}

// MacroSite returns the bytes that hold a macro's value, given the text of caasrel.yaml. It finds
// none for a value that is not written as it reads, such as one with an escape or of several lines.
func (w *Workspace) MacroSite(data []byte, name string) (site spec.Site, ok bool) {
	path := w.Path(ConfigName)
	root, _ := yamlfile.ParseOne(path, textfile.Clean(data)) // It was read before.
	var value *yaml.Node
	for _, p := range yamlfile.Pairs(root) {
		if strings.EqualFold(p.Key.Value, "macros") {
			value = yamlfile.Get(p.Value, name)
		}
	}
	lines := strings.SplitAfter(string(data), "\n")
	if value == nil || value.Value == "" || value.Line > len(lines) {
		return site, false
	}
	line := []rune(lines[value.Line-1])
	before := string(line[:min(value.Column-1, len(line))])
	offset := strings.Index(lines[value.Line-1][len(before):], value.Value)
	start := len(strings.Join(lines[:value.Line-1], "")) + len(before) + offset
	return spec.Site{Pos: problem.Pos{File: path, Line: value.Line}, Start: start, End: start + len(value.Value)}, offset >= 0
}
