package ansible

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/internal/yamlfile"
)

// parseData tries JSON before YAML, as Ansible does: they differ on numbers and escapes.
func parseData(f File) (*yaml.Node, error) {
	text := textfile.Clean([]byte(f.Text))
	if !json.Valid([]byte(text)) {
		return yamlfile.ParseOne(f.Path, text)
	}
	r := jsonReader{decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	r.decoder.UseNumber()
	return r.node()
}

// jsonReader turns JSON into YAML nodes, which keep order and lines.
type jsonReader struct {
	decoder      *json.Decoder
	text         string
	offset, line int
}

func (r *jsonReader) node() (*yaml.Node, error) {
	token, err := r.decoder.Token()
	if err != nil {
		return nil, err
	}
	offset := int(r.decoder.InputOffset())
	r.line += strings.Count(r.text[r.offset:offset], "\n")
	r.offset = offset
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch t := token.(type) {
	case json.Delim:
		return r.collection(n, t)
	case string:
		n.Value = t
		n.Tag = "!!str"
		n.Style = yaml.DoubleQuotedStyle
	case json.Number:
		n.Value = t.String()
		if f, err := t.Float64(); err == nil && strings.ContainsAny(n.Value, "eE") {
			n.Value = strconv.FormatFloat(f, 'e', 17, 64) // YAML 1.1 needs the dot and the sign.
		}
	case nil:
		n.Value = "null"
	default:
		n.Value = fmt.Sprint(t)
	}
	return n, nil
}

func (r *jsonReader) collection(n *yaml.Node, open json.Delim) (*yaml.Node, error) {
	n.Kind = yaml.SequenceNode
	if open == '{' {
		n.Kind = yaml.MappingNode
	}
	for r.decoder.More() {
		child, err := r.node()
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, child)
	}
	// These are how Ansible writes its two tags in JSON.
	for key, tag := range map[string]string{"__ansible_unsafe": unsafeTag, "__ansible_vault": vaultTag} {
		if tagged := yamlfile.Get(n, key); tagged != nil {
			tagged.Tag = tag
			n = tagged
		}
	}
	_, err := r.decoder.Token()
	return n, err
}
