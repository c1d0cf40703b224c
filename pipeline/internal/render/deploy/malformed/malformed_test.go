package malformed

import (
	"fmt"
	"strings"
	"testing"
)

var broken = map[string]string{
	"a\n{{ port | }}":                      `2: "|" has no filter`,
	"\n\n{% if x %}\n{{ y }}":              "3: {% if %} has no {% endif %}",
	"{% for a in b %}\n{% endif %}":        "2: {% endif %} comes where {% endfor %} is due",
	"{% endfor %}":                         "1: {% endfor %} has no block",
	"{% if a %}{% else if b %}{% endif %}": "1: Jinja spells",
	"{% set a | f(b=1) %}":                 "1: {% set %} has no",
	"{% raw %}{{":                          "1: {% raw %} has no",
	"${#list[@]}":                          "1: {# has no #}",
	"{{ a":                                 "1: {{ has no }}",
	"{{ a }":                               "1: '}' comes where }} is due",
	"{{ f(a }}":                            "1: '}' comes where ')' is due",
	"{{ 'a }}":                             "1: a string is not closed",
	"{{ }}":                                "1: the tag has no expression",
	"{{ .Values.a }}":                      `1: "." has no value before`,
	"{{ $labels.job }}":                    "1: '$' cannot",
	"{{ a + }}":                            `1: "+" has no value after`,
	"{{ a b }}":                            "1: there is no operator between a and b",
}

func TestErrors(t *testing.T) {
	for text, want := range broken {
		if line, cause := Find(text); !strings.HasPrefix(fmt.Sprintf("%d: %s", line, cause), want) {
			t.Errorf("%q: got %d: %s, want %s", text, line, cause, want)
		}
	}
}

func TestValidJinjaPasses(t *testing.T) {
	for _, text := range []string{
		"{% extends 'base' %}{% block a scoped %}{{ super() }}{% endblock a %}",
		"{% call(x) m(1) %}{{ x }}{% endcall %}",
		"{% for a, b in c if a recursive %}{{ loop(b) }}{% else %}{% endfor %}",
		"{% do a.append(1) %}{% trans %}a{% endtrans %}",
		"{%- set a, b = 1, -2 -%}{%+ set c | indent(width=2) +%}{% endset %}",
		"{{ {'a': {'b': '}}'}} }} { a } }} %}",
		`{{ 'a\'' "b" ~ c[1:] ~ 1.5e-3 ~ f(*a, **k) ~ é }}`,
		"{{ a is not divisibleby 3 and b not in c }}",
		"{# {{ #}{%- raw -%}{{ .a }}{% if %}{%- endraw %}{",
		"#jinja2:variable_start_string:'[%', variable_end_string:'%]'\n{{ .Values.a }}",
	} {
		if _, cause := Find(text); cause != "" {
			t.Errorf("%q: %s", text, cause)
		}
	}
}

func FuzzFind(f *testing.F) {
	for text := range broken {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if line, _ := Find(text); line > strings.Count(text, "\n")+1 {
			t.Errorf("line %d is past the end", line)
		}
	})
}
