package yamlfile

import (
	"reflect"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
)

type sample struct {
	Name   string         `yaml:"name,required"`
	Count  int            `yaml:"count"`
	Kind   string         `yaml:"kind" enum:"gzip,zstd"`
	List   []string       `yaml:"list"`
	Values map[string]any `yaml:"values"`
}

func decodeSample(text string) (s sample, err error) {
	root, err := ParseOne("f", text)
	if err == nil {
		err = Decode("f", root, &s)
	}
	return s, err
}

func TestDecodeKeepsTextAsTyped(t *testing.T) {
	want := sample{"1.30", 2, "zstd", []string{"0755"}, map[string]any{"a": "1.30", "b": "0755", "c": 3, "d": true, "e": "3"}}
	got, err := decodeSample("NAME: 1.30\ncount: 2\nkind: Zstd\nlist: 0755\nvalues:\n\t<<: {a: 1.30, c: 9}\n\tb: 0755\n\tc: 3\n\td: True\n\te: '3'\n")
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

var faults = map[string]string{
	"name: a\nconut: 1":                          "f:2: unknown key \"conut\"; did you mean `count`?",
	"name: a\nName: b":                           `f:2: key "Name" is set twice`,
	"name: a\nvalues:\n  x:\n    y: 1\n    y: 2": `f:5: key "y" is set twice`,
	"count: 1":                                   `f:1: key "name" is missing`,
	"name: a\ncount: x":                          "f:2: `count` is \"x\"",
	"name: a\nkind: xz":                          "f:2: `kind` cannot be",
	"name: [a]":                                  "f:1: `name` must be a single value",
	"values:\n  a:\n\tb: 1\n    c: 2":            "f:3: not valid YAML: this line is indented with a tab",
	"name: a\n<<<<<<< a\n=======\n>>>>>>> b":     "f:2: a merge conflict starts here",
	"name:a":                                     "f:1: the file must be a mapping",
	"name:\u00a0a":                               "f:1: the file has a no-break space",
	"name: a\n---\nname: b":                      "f:3: a second YAML document",
	"name: a\nlist: %x":                          "f:2: not valid YAML",
	"values: &a {x: *a}":                         "f:1: expands past the limit",
}

func TestErrorsHaveAPlace(t *testing.T) {
	for text, want := range faults {
		if _, err := decodeSample(text); err == nil || !strings.HasPrefix(err.Error()+"; "+problem.HintOf(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for text := range faults {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := decodeSample(text); err != nil && (!strings.HasPrefix(err.Error(), "f:") || problem.HintOf(err) == "") {
			t.Errorf("no position or hint: %v", err)
		}
	})
}
