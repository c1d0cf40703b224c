package jinja

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/yamlfile"
)

var here = problem.Pos{File: "t.j2", Line: 1}

type row struct {
	Template, File string
	Value          json.RawMessage
}

func rows(t testing.TB) (all []row) {
	data, err := os.ReadFile("testdata/expected.json")
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil || len(all) == 0 {
		t.Fatal("no cases: ", err)
	}
	return all
}

func testEnv(t testing.TB) *Env {
	n, err := yamlfile.Read("testdata/vars.yaml")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{"lib": "{% macro m(a) %}<{{ a }}>{% endmacro %}", "part": "{{ i }}\n", "bad": "\n\n{{ gone }}", "self": "{% include 'self' %}"}
	return &Env{
		Lookup: func(name string) (any, bool, error) {
			if name == "broken" {
				_, err := (&Env{}).Value(problem.Pos{File: "vars.yaml", Line: 7}, "{{ root }}")
				return nil, false, err
			}
			v, ok := dict(FromYAML(n)).Get(name)
			return v, ok, nil
		},
		Include: func(name string) (string, string, error) { return name, files[name], nil },
	}
}

func TestAgreesWithAnsible(t *testing.T) {
	env := testEnv(t)
	for _, c := range rows(t) {
		if got, err := env.File(here, c.Template); err != nil || got != c.File {
			t.Errorf("file %s\n got %q, %v\nwant %q", c.Template, got, err, c.File)
			continue
		}
		var want bytes.Buffer
		if err := json.Compact(&want, c.Value); err != nil {
			t.Fatal(err)
		}
		v, err := env.Value(here, c.Template)
		if got, _ := JSON(v); err != nil || string(got) != want.String() {
			t.Errorf("value %s\n got %s, %v\nwant %s", c.Template, got, err, &want)
		}
	}
}

func TestFile(t *testing.T) {
	for text, want := range map[string]string{
		"{% for i in [1, 2] %}{% include 'part' %}{% endfor %}":                  "12",
		"{% import 'lib' as l %}{% from 'lib' import m %}{{ l.m(1) }}{{ m(2) }}": "<1><2>",
		"{{ broken | default(1) }}":                                              "1",
		"\ufeff{% if tls %}\r\na\r\n{% endif %}\r\n":                             "a\n",
		"#jinja2: lstrip_blocks: True\n  {% if tls %}\na{% endif %}":             "a",
	} {
		if got, err := testEnv(t).File(here, text); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"a\n{{ gone }}":            "t.j2:2: 'gone' is undefined",
		"{{ [hosts[name].gone] }}": "t.j2:1: 'hosts[name].gone' is undefined",
		"{{ broken }}":             "vars.yaml:7: 'root' is undefined",
		"{% include 'bad' %}":      "bad:3: 'gone' is undefined",
		"\n\n{{ 1 | jion }}":       `t.j2:3: unknown filter "jion"`,
		"\n{% if tls %}\n\n":       "t.j2:2: template syntax: the block has no endif",
		"{{ a $ }}":                "template syntax",
		"{{ gone | mandatory }}":   "'gone' is not defined",
		"{{ 'x' * 99999999999 }}":  "size of the output",
		"{{ range(999999999) }}":   "length of a range",
		"{% include 'self' %}":     "depth of nesting",
		"{{ " + strings.Repeat("(", 300) + strings.Repeat(")", 300) + " }}":            "depth of nesting",
		"{% set l = [] %}{{ l.append(l) }}{{ l }}":                                     "depth of nesting",
		"{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}": "number of steps",
	} {
		_, err := testEnv(t).File(here, text)
		if err == nil || !strings.Contains(err.Error(), want) || problem.HintOf(err) == "" {
			t.Errorf("%q: got %v; want %q and a hint", text, err, want)
		}
		if IsUndefined(err) != strings.HasSuffix(want, "is undefined") {
			t.Errorf("%q: IsUndefined is wrong for %v", text, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for expression, want := range map[string]string{
		"name | password_hash":                         "password_hash is a real filter of Ansible, but caasrel does not have it",
		"name is exists":                               "exists is a real test",
		"name | ansible.utils.ipmath(1)":               "plugins do not run here",
		"gates | to_yaml(canonical=true)":              "to_yaml does not support the argument canonical",
		"masters | map('lower', 1)":                    "lower does not support the argument 1",
		"name is match('a', dotall=true)":              "it takes pattern, ignorecase, multiline",
		"lookup('vars', 'name', 'port')":               "does not support the argument 'port'",
		"name | b64encode('latin-1')":                  "does not support encoding='latin-1'",
		"1.5 | round(0, 'up')":                         "use one of common, ceil, floor",
		"'::1' | ipaddr('public')":                     "ipaddr does not support the query 'public'",
		"'10.1/16' | ansible.netcommon.ipv4":           "write it in full",
		"'1Gi' | human_to_bytes":                       "is not a size",
		"(users + users) | rekey_on_member('uid')":     "is not unique",
		"range(20) | permutations":                     "number of steps",
		"'1-1' is version('1', version_type='pep440')": "more than numbers",
	} {
		_, err := testEnv(t).File(here, "{{ "+expression+" }}")
		if err == nil || !strings.Contains(err.Error()+problem.HintOf(err), want) || strings.Contains(problem.HintOf(err), "did you mean") {
			t.Errorf("%s: got %v, hint %q; want %q", expression, err, problem.HintOf(err), want)
		}
	}
}

func TestAbsentFiltersAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/roles.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(absentFilters) {
		if builtin().filters[name] != nil || !bytes.Contains(page, []byte("`"+name+"`")) {
			t.Errorf("%s exists, or docs/roles.md does not list it", name)
		}
	}
}

func TestLenient(t *testing.T) {
	for _, c := range []struct{ text, want, unsure string }{
		{"{{ 'http://' + gone.ip }}:{{ gone | int + 1 }}", "http://<unknown>:<unknown>", "gone"},
		{"{% for a in gone %}x{% endfor %}{% if gone %}x{% else %}y{% endif %}", Unknown + Unknown, "gone"},
		{"{% set a = 1 %}{% if gone %}{% set a = 2 %}{% endif %}{{ a }}", Unknown + Unknown, "gone"},
		{"{{ name | json_query | upper }}", Unknown, "filter json_query"},
		{"{{ '::1' | ipaddr('revdns') }}", Unknown, "ipaddr with the query 'revdns'"},
		{"{{ gates | to_yaml(canonical=true) }}", Unknown, "to_yaml with the argument canonical"},
		{"{{ ['::1', gone] | ipv6 }} {{ ('a' ~ gone) | urlencode }}", Unknown + " " + Unknown, "gone"},
		{"{{ lookup('file', 'x') }}", Unknown, "lookup file"},
		{"{{ [1, gone] | join(',') }}", "1,<unknown>", "gone"},
		{"{{ gone | default(1) }} {{ gone is defined }}", "1 False", ""},
	} {
		var unsure []string
		env := testEnv(t)
		env.Unsure = func(what string) { unsure = append(unsure, what) }
		got, err := env.File(here, c.text)
		if said := strings.Join(slices.Compact(unsure), ","); err != nil || got != c.want || said != c.unsure {
			t.Errorf("%s: got %q, unsure of %q, %v", c.text, got, said, err)
		}
	}
}

func TestRelease(t *testing.T) {
	vars := map[string]any{"a": map[string]any{"b": []string{"x"}}}
	got, err := Release(here, "[[# c #]]\n[% if a %]\n[[ a.b[0]]] {{ kept }}\n[% endif %]\n", vars)
	if err != nil || got != "x {{ kept }}\n" {
		t.Errorf("got %q, %v", got, err)
	}
	if ok, err := Holds(here, "'y' in a.b", vars); ok || err != nil {
		t.Errorf("got %v, %v", ok, err)
	}
}

func FuzzValue(f *testing.F) {
	for _, c := range rows(f) {
		f.Add(c.Template, false)
		f.Add(strings.ReplaceAll(c.Template, "masters", "gone"), true)
	}
	env := testEnv(f)
	f.Fuzz(func(t *testing.T, text string, lenient bool) {
		if env.Unsure = nil; lenient {
			env.Unsure = func(string) {}
		}
		if _, err := env.Value(here, text); err != nil && problem.HintOf(err) == "" {
			t.Errorf("%q: no hint for %v", text, err)
		}
	})
}
