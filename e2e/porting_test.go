//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// sample is a role. "$" in it makes a name its own. Its last task shows the outcome.
type sample struct{ defaults, tasks string }

func variableSample(template string) sample {
	return usedSample(template, "[$v] | to_json")
}

func usedSample(template, use string) sample {
	return sample{"$list: [a, b]\n$json: '{{ $list | to_json }}'\n$v: " + template, fmt.Sprintf("- debug: {msg: %q}", "is {{ "+use+" }}")}
}

func conditionSample(when string) sample {
	return sample{
		"$yes: true\n$no: false\n$text: a\n$empty: ''\n$none:\n$list: [a]\n$one: 1\n$map: {flag: true, name: a}\n$test: '{{ $one == 1 }}'\n$source: $one == 1",
		"- {debug: {msg: a}, register: $result}\n- debug: {msg: ran}\n  when: " + when,
	}
}

func factSample(value, use string) sample {
	return sample{"", fmt.Sprintf("- set_fact: {$v: %s}\n- debug: {msg: 'is {{ %s }}'}", value, use)}
}

const commandResult = "- set_fact: {$r: {rc: 0, stdout: a}}\n"

// changedSamples have another outcome in ansible-core 2.19 than in 2.14.
var changedSamples = []sample{
	variableSample(`"{ {% for x in $list %}'{{ x }}': 1,{% endfor %} }"`),
	variableSample(`"[{% for x in $list %}'{{ x }}',{% endfor %}]"`),
	variableSample(`"[{% for x in ansible_run_tags %}'{{ x }}'{% if not loop.last %},{% endif %}{% endfor %}]"`),
	variableSample(`'{"a": "{{ playbook_dir | length }}", "b": true}'`),
	variableSample(`"{{ $list }} "`),
	variableSample(`"{{ $list | replace('a', 'c') }}"`),
	variableSample(`"{{ '[' ~ 1 ~ ']' }}"`),
	variableSample(`{inner: ["[{{ 1 }}]"]}`),
	variableSample(`"{% if ansible_check_mode %}True{% else %}False{% endif %}"`),
	variableSample(`"{{ $list | ternary('True', 'False') }}"`),
	usedSample(`"{% if ansible_check_mode %}a{% endif %}"`, "$v | length"),
	usedSample(`"{% if not $list %}a{% endif %}"`, "$v == ''"),
	usedSample(`"{% if not $list %}a{% endif %}"`, "'x' ~ $v"),
	{"", "- debug: {msg: a}\n  loop: '{{ range(0, 2) }}'"},
	{"", "- debug: {msg: a}\n  loop: '[{{ 1 }}, 2]'"},
	{"", "- debug: {msg: '{{ item.msg }}'}\n  loop: [{msg: '{{ omit }}'}]"},
	{"", "- debug: {msg: 'is {{ $v | length }}'}\n  vars: {$v: '[{{ 1 }}, 2]'}"},
	factSample(`"[{{ 1 }}]"`, "$v | length"),
	factSample(`"no"`, "not $v"),
	factSample(`"{{ 'true' if false else 'false' }}"`, "not $v"),
	conditionSample("$text"),
	conditionSample("$empty"),
	conditionSample("$none"),
	conditionSample("$map.name"),
	conditionSample("inventory_hostname"),
	conditionSample("$list | length"),
	conditionSample("$text is defined and $text"),
	conditionSample("$list or $no"),
	conditionSample("$empty and $yes"),
	conditionSample("[$yes, $one]"),
	conditionSample("$yes and '$one == 2'"),
	conditionSample("$text is contains 'a' ~ 'b'"),
	conditionSample("$missing | default('')"),
	conditionSample("$result.msg | regex_search('a')"),
	conditionSample("$result.msg.find('b')"),
	conditionSample("lookup('env', 'HOME')"),
	conditionSample("1 == 2,"),
	conditionSample("1"),
	conditionSample("\n  - $text == \"a: b\""),
	conditionSample("1 + {{ $one }} == 2"),
	conditionSample(`"{{ $one }} == 1"`),
	conditionSample(`"{{ $one }} == {{ $one }}"`),
	conditionSample(`"{{ $list | length }}"`),
	{"", commandResult + "- debug: {msg: a}\n  failed_when: $r.rc"},
	{"", commandResult + "- debug: {msg: a}\n  changed_when: $r.stdout"},
	{"", commandResult + "- debug: {msg: a}\n  until: $r.stdout\n  retries: 1\n  delay: 0"},
	{"", commandResult + "- ansible.builtin.assert: {that: [$r.stdout]}"},
}

// unchangedSamples look much the same, and have one outcome in both.
var unchangedSamples = []sample{
	variableSample(`"{{ $list }}"`),
	variableSample("|\n  {{ $list + ['c'] }}\n"),
	variableSample(`"{{ dict($list | zip($list)) }}"`),
	variableSample(`"{% set d = {} %}{% for x in $list %}{% set _ = d.update({x: 1}) %}{% endfor %}{{ d }}"`),
	variableSample(`"{% set l = [] %}{% for x in $list %}{{ l.append(x) }}{% endfor %}{{ l }}"`),
	variableSample(`"{% if $list %}{{ $list }}{% else %}{{ [] }}{% endif %}"`),
	variableSample(`"{% macro m() %}{{ $list }}{% endmacro %}{{ m() }}"`),
	variableSample(`"{{ $list | to_json }}"`),
	variableSample(`"{{ $json | default('') }}"`),
	variableSample(`"{{ $list | length > 1 }}"`),
	variableSample(`"[{{ '2001:db8::1' }}]"`),
	variableSample(`"[{{ inventory_dir }}]"`),
	variableSample(`"{% if $list %}true{% else %}false{% endif %}"`),
	variableSample(`"{{ range(2) | list }}"`),
	variableSample(`!unsafe "[{{ 1 }}]"`),
	usedSample(`"{% if $list %}True{% else %}False{% endif %}"`, "$v | bool"),
	usedSample(`"[{{ 1 }}, 2]"`, "$v | from_yaml | length"),
	usedSample(`"{% if not $list %}a{% endif %}"`, "$v"),
	usedSample(`"[{{ 1 }}, 2]"`, "$v is string | ternary($v, $v | to_json)"),
	usedSample(`"{% if not $list %}a{% else %}{{ '' }}{% endif %}"`, "$v | length"),
	{"", "- debug: {msg: a}\n  loop: '{{ range(0, 2) | list }}'"},
	{"", "- debug: {msg: '{{ item.msg | default(omit) }}'}\n  loop: [{msg: '{{ omit }}'}]"},
	factSample("no", "not $v"),
	factSample(`"no"`, "$v | bool"),
	factSample(`"{{ 1 == 2 }}"`, "not $v"),
	conditionSample("yes"),
	conditionSample("$yes"),
	conditionSample("$test"),
	conditionSample("$map.flag"),
	conditionSample("not $text"),
	conditionSample("$text | bool"),
	conditionSample("$text is truthy"),
	conditionSample("$list | length > 0"),
	conditionSample("$text and $yes"),
	conditionSample("$empty or $no"),
	conditionSample("$result.msg | length and $yes or $no"),
	conditionSample("$none is not none and $none"),
	conditionSample("[$none is not none, $none]"),
	conditionSample("($yes if $text else $text)"),
	conditionSample("$missing | default(false)"),
	conditionSample("$missing is defined and $missing"),
	conditionSample("$result.changed"),
	conditionSample("$result is failed"),
	conditionSample(`"{{ $yes }}"`),
	conditionSample(`"{{ $source }}"`),
	conditionSample(`"'{{ $text }}' == 'a'"`),
	conditionSample(`"$map == {'a': {'b': 1}}"`),
	{"$v: ''", "- set_fact: {$v: true}\n- debug: {msg: a}\n  when: $v"},
	{"$v: ''", "- debug: {msg: a}\n  when: $v\n  vars: {$v: true}"},
}

// showOutcomes writes whether each sample failed, was skipped or changed, and else what it printed.
const showOutcomes = `
  tasks:
    - copy:
        dest: "{{ outcomes }}"
        content: |
          {% for n in range(count | int) %}
          {% set r = lookup('vars', 'outcome' ~ n) %}
          {{ 'failed' if r is failed else 'skipped' if r is skipped else 'changed' if r is changed else r.msg }}
          {% endfor %}
`

func TestPortingFindingsAreRealDifferences(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	w.ok("init")
	const dir = "components/pause/ansible/roles"
	samples := slices.Concat(changedSamples, unchangedSamples)
	var roles []string
	for n, s := range samples {
		role := fmt.Sprint("s", n)
		roles = append(roles, role)
		tasks := fmt.Sprintf("%s\n  register: outcome%d\n  ignore_errors: true\n", s.tasks, n)
		for part, text := range map[string]string{"defaults": "$unused: 1\n" + s.defaults, "tasks": tasks} {
			file := filepath.Join(dir, role, part, "main.yaml")
			write(t, w.path(file), strings.ReplaceAll(text, "$", role+"_"))
		}
	}
	reported := map[string]bool{}
	for _, f := range decode[struct{ Findings []struct{ Rule, File string } }](t, w.ok("check", "--json", "--offline")).Findings {
		equal(t, "the rule of a finding in "+f.File, f.Rule, "ansible-2.19")
		reported[filepath.Base(filepath.Dir(filepath.Dir(f.File)))] = true
	}

	plays := "- hosts: master-1\n  gather_facts: false\n  roles: [" + strings.Join(roles, ", ") + "]" + showOutcomes
	var outcomes [][]string
	for _, ansible := range bothAnsibles() {
		file := filepath.Join(t.TempDir(), "outcomes")
		playbookWith(t, ansible, w.path(dir), testdata("inventory/hosts.yaml"), plays, "-e", "outcomes="+file, "-e", "count="+strconv.Itoa(len(samples)))
		outcomes = append(outcomes, strings.Split(read(t, file), "\n"))
	}
	for n, s := range samples {
		oldest, newest := outcomes[0][n], outcomes[1][n]
		want := n < len(changedSamples)
		if oldest == "failed" || (oldest != newest) != want || reported[roles[n]] != want {
			t.Errorf("oldest: %q, newest: %q, reported: %t, want a difference: %t\n%s\n%s", oldest, newest, reported[roles[n]], want, s.defaults, s.tasks)
		}
	}
}
