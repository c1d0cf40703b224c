package rules

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// manifest is a manifest and its objects, with each List replaced by its items.
type manifest struct {
	deploy.Manifest
	objects []*yaml.Node
}

// manifests returns the view's manifests, parsed.
func (p *pass) manifests() []manifest {
	if p.parsed != nil {
		return p.parsed
	}
	for _, m := range p.View.Manifests {
		objects, err := m.Objects()
		if err != nil {
			p.report.Unchecked = append(p.report.Unchecked, m.Path+": not valid YAML as rendered here, so it was read line by line")
			objects = deploy.FlattenLists(outline(m.Text))
		}
		p.parsed = append(p.parsed, manifest{m, objects})
	}
	return p.parsed
}

// walk visits every entry of every mapping under n.
func walk(n *yaml.Node, visit func(key, value *yaml.Node)) {
	for _, p := range yamlfile.Pairs(n) {
		visit(p.Key, p.Value)
		walk(p.Value, visit)
	}
	for _, item := range yamlfile.Items(n) {
		walk(item, visit)
	}
}

// outline recovers the block structure of broken YAML from its indentation,
// passing over each line that is not a key.
func outline(text string) []*yaml.Node {
	var docs, open []*yaml.Node
	literal := -1 // the column of the key whose block scalar is being passed over
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimRight(uncommented(line), " \t\r")
		for strings.HasPrefix(line, jinja.Unknown) {
			line = line[len(jinja.Unknown):]
		}
		if line == "---" {
			open = nil
			literal = -1
			continue
		}
		rest := strings.TrimLeft(line, " \t-")
		column := len(line) - len(rest)
		item := strings.Contains(line[:column], "-")
		key, value, ok := strings.Cut(rest+" ", ": ")
		if !ok || literal >= 0 && column > literal {
			continue
		}
		literal = -1
		value = strings.TrimSpace(value)
		if strings.HasPrefix(value, "|") || strings.HasPrefix(value, ">") {
			literal = column
		}
		for len(open) > 1 && (open[len(open)-1].Column > column || item && open[len(open)-1].Column == column) {
			open = open[:len(open)-1]
		}
		if len(open) == 0 || open[len(open)-1].Column < column {
			child := &yaml.Node{Kind: yaml.MappingNode, Column: column}
			if len(open) == 0 {
				docs = append(docs, child)
			} else {
				attach(open[len(open)-1], child, item)
			}
			open = append(open, child)
		}
		parent := open[len(open)-1]
		for _, scalar := range []string{key, value} {
			parent.Content = append(parent.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.Trim(scalar, `"'`), Line: i + 1})
		}
	}
	return docs
}

// attach makes child the value of parent's last key, or one more item of it.
func attach(parent, child *yaml.Node, item bool) {
	last := &parent.Content[len(parent.Content)-1]
	switch {
	case (*last).Kind == yaml.SequenceNode:
		(*last).Content = append((*last).Content, child)
	case item:
		*last = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{child}}
	default:
		*last = child
	}
}

func uncommented(line string) string {
	var quote byte
	for i := range len(line) {
		wordStart := i == 0 || line[i-1] == ' ' || line[i-1] == '\t'
		switch c := line[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case wordStart && (c == '"' || c == '\''):
			quote = c
		case wordStart && c == '#':
			return line[:i]
		}
	}
	return line
}

// position finds where a line of the rendered text is written. Rendering moves lines,
// so it pairs the lines that hold a clue, trying the clues in order.
func position(m deploy.Manifest, line int, clues ...string) problem.Pos {
	if m.Source == m.Text {
		return problem.Pos{File: m.Path, Line: line}
	}
	for _, clue := range clues {
		if written := linesWith(m.Source, clue); len(written) > 0 {
			nth := max(slices.Index(linesWith(m.Text, clue), line), 0)
			return problem.Pos{File: m.Path, Line: written[min(nth, len(written)-1)]}
		}
	}
	return problem.Pos{File: m.Path}
}

func linesWith(text, clue string) []int {
	var lines []int
	for i, line := range strings.Split(text, "\n") {
		if strings.Contains(line, clue) && strings.Contains(uncommented(line), clue) {
			lines = append(lines, i+1)
		}
	}
	return lines
}
