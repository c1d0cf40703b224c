package deploy

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy/malformed"
)

// syntax adds the Jinja errors of a file, if it is one that Ansible templates.
func (o *observer) syntax(f *File, alone bool) {
	j2 := path.Ext(f.Name) == ".j2"
	switch {
	case !jinja.IsTemplate(f.Text):
	case (f.Role != nil || alone) && f.HoldsVariables():
		for _, p := range yamlfile.Pairs(o.parsed(f)) {
			eachString(p.Value, func(n *yaml.Node) { o.valueSyntax(f, p.Key.Value, n) })
		}
	case f.Part == "templates" || f.Part == "" && j2:
		line, cause := malformed.Find(f.Text)
		if cause == "" || o.mayChangeDelimiters(f) {
			return
		}
		// A file under templates/ that no task renders may be copied, for Helm or the like.
		if used := len(f.templating()) > 0 || alone && f.Role == nil; used || j2 {
			o.malformed(f, line, cause, used)
		}
	}
}

func (o *observer) valueSyntax(f *File, name string, n *yaml.Node) {
	if line, cause := malformed.Find(n.Value); cause != "" {
		if n.Style&yaml.LiteralStyle == 0 {
			line = 0 // Other styles fold their lines.
		}
		o.malformed(f, n.Line+line, cause+", in the variable "+name, o.uses(name))
	}
}

func (o *observer) malformed(f *File, line int, cause string, used bool) {
	o.view.Malformed = append(o.view.Malformed, Malformed{o.locate(problem.Pos{File: f.Path, Line: line}), cause, used})
}

// uses reports whether a tag names a variable. Ansible renders one only when it is used.
func (o *observer) uses(name string) bool {
	inTag := regexp.MustCompile(`\{[{%](?:[^}]*[^}\w.])?` + regexp.QuoteMeta(name) + `\b`)
	return programOf[name] != "" || slices.ContainsFunc(o.Files, func(f *File) bool {
		return f.Part != "files" && strings.Contains(f.Text, name) && inTag.MatchString(f.Text)
	})
}

// mayChangeDelimiters reports whether f's role, or a playbook, sets other tags than Jinja's own anywhere.
func (o *observer) mayChangeDelimiters(f *File) bool {
	return slices.ContainsFunc(o.Files, func(other *File) bool {
		return (other.Role == f.Role || other.Role == nil || f.Role == nil) && !strings.HasPrefix(other.Text, "#jinja2:") &&
			(strings.Contains(other.Text, "_start_string") || strings.Contains(other.Text, "_end_string"))
	})
}
