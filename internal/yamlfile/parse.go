// Package yamlfile reads the YAML that users write, and says where it is wrong.
package yamlfile

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
)

// Limits on a document once its aliases are followed.
const (
	MaxNodes = 1_000_000
	MaxDepth = 200
)

var conflictStart = regexp.MustCompile(`(?m)^<{7} `)

// Read returns the one document of a file, or nil if it is empty.
func Read(path string) (*yaml.Node, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return ParseOne(path, text)
}

// ParseOne returns the one document of text, or nil if it is empty.
func ParseOne(path, text string) (*yaml.Node, error) {
	docs, err := Parse(path, text)
	switch {
	case err != nil || len(docs) == 0:
		return nil, err
	case len(docs) > 1:
		return nil, problem.Pos{File: path, Line: docs[1].Line}.Errorf("a second YAML document starts here").
			Hint("remove the `---` line above it")
	}
	return docs[0], nil
}

// Parse returns the root of each document that is not empty.
func Parse(path, text string) ([]*yaml.Node, error) {
	// The library builds the whole tree before its size is known, at some 200 bytes a value.
	if strings.Count(text, ",")+strings.Count(text, "\n") > MaxNodes {
		return nil, problem.In(path, "has more than the limit of %d lines and items", MaxNodes).
			Hint("check that this is the file you meant, or split it")
	}
	docs, err := decode(text)
	if err != nil && strings.ContainsAny(text, "\t\u00a0") {
		// YAML takes neither tabs nor no-break spaces as spacing, but editors put them there.
		if retried, again := decode(untab(strings.ReplaceAll(text, "\u00a0", " "))); again == nil {
			docs, err = retried, nil
		}
	}
	if err != nil {
		if at := conflictStart.FindStringIndex(text); at != nil {
			return nil, problem.Pos{File: path, Line: textfile.LineAt(text, at[0])}.Errorf("a merge conflict starts here").
				Hint("keep what you want of each side, and remove the lines <<<<<<<, ======= and >>>>>>>")
		}
		pos, cause := problem.Pos{File: path, Line: 1}, strings.TrimPrefix(err.Error(), "yaml: ")
		if m := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(cause); m != nil {
			pos.Line, _ = strconv.Atoi(m[1])
			cause = m[2]
		}
		if lines := strings.Split(text, "\n"); 0 < pos.Line && pos.Line <= len(lines) && strings.HasPrefix(strings.TrimLeft(lines[pos.Line-1], " "), "\t") {
			return nil, pos.Errorf("not valid YAML: this line is indented with a tab, whose depth is unclear").Hint("indent it with spaces")
		}
		return nil, pos.Errorf("not valid YAML: %s", cause).
			Hint("check the indentation and brackets from this line on, and quote a value that starts with {, %% or *")
	}
	budget := MaxNodes
	for _, doc := range docs {
		if !fits(doc, &budget, 0) {
			return nil, problem.Pos{File: path, Line: doc.Line}.
				Errorf("expands past the limit of %d values or %d levels", MaxNodes, MaxDepth).
				Hint("look for aliases that repeat each other")
		}
	}
	return docs, nil
}

func decode(text string) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	for dec := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, err
		}
		if len(doc.Content) == 1 && !IsNull(doc.Content[0]) {
			docs = append(docs, doc.Content[0])
		}
	}
}

func untab(text string) string {
	return regexp.MustCompile(`(?m)^[ \t]+(-\t)?`).ReplaceAllStringFunc(text, func(indent string) string {
		return strings.NewReplacer("-\t", "- ", "\t", "  ").Replace(indent)
	})
}

func fits(n *yaml.Node, budget *int, depth int) bool {
	if *budget--; *budget < 0 || depth > MaxDepth {
		return false
	}
	for _, child := range Follow(n).Content {
		if !fits(child, budget, depth+1) {
			return false
		}
	}
	return true
}

// Follow returns the node that an alias stands for, and any other node itself.
func Follow(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether n is missing or has no value.
func IsNull(n *yaml.Node) bool { return n == nil || Follow(n).ShortTag() == "!!null" }

// Pair is one entry of a mapping.
type Pair struct{ Key, Value *yaml.Node }

// Pairs returns a mapping's entries, those merged in with `<<` first. Any other
// node has none.
func Pairs(n *yaml.Node) []Pair {
	if n = Follow(n); n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	var merged, own []Pair
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := Follow(n.Content[i]), Follow(n.Content[i+1])
		if key.ShortTag() != "!!merge" {
			own = append(own, Pair{key, value})
			continue
		}
		merged = append(merged, Pairs(value)...)
		for _, item := range Items(value) {
			merged = append(Pairs(item), merged...) // The earlier one wins.
		}
	}
	return append(merged, own...)
}

// Items returns a sequence's items. Any other node has none.
func Items(n *yaml.Node) []*yaml.Node {
	if n = Follow(n); n == nil || n.Kind != yaml.SequenceNode {
		return nil
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = Follow(item)
	}
	return items
}

// Get follows keys through mappings, and returns nil where one is missing.
func Get(n *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		pairs := Pairs(n)
		n = nil
		for _, p := range pairs {
			if p.Key.Value == key {
				n = p.Value
			}
		}
	}
	return n
}

// Text returns the scalar under keys, or "".
func Text(n *yaml.Node, keys ...string) string {
	if n = Get(n, keys...); n == nil {
		return ""
	}
	return n.Value
}
