package ansible

import (
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
)

func play(defaults string) Play {
	return Play{
		Inventory: must(ParseInventory(File{"hosts", "one n=1 role=host\ntwo n=2\n[all:vars]\ng=all\nown=n{{ n }}"})),
		Defaults:  []*Vars{must(ParseVars(File{"main.yml", defaults}))},
	}
}

func TestPrecedence(t *testing.T) {
	p := play(`
g: default
only: default
other: "{{ hostvars.two.own }} {{ hostvars.two.only | default('none') }} {{ hostvars.two.d }}"
unused: "{{ missing }}"
caught: "{{ unused | default(3) }}"
`)
	p.RoleVars = []*Vars{must(ParseVars(File{"vars.yml", "{role: role, a: role}"}))}
	p.Extra = must(ParseExtra([]string{`a=1 b="x y" c={{ a }}z`, `{"d": 2}`, "@" + write(t, "e.yml", "e: no", 0o644)}, noVault(t)))
	want := `"all" "default" "role" "1" "x y" "1z" 2 false "n1" "n2 none 2" ["one","two"]`
	if got := show(t, p, "one", "g only role a b c d e own other ansible_play_hosts"); got != want {
		t.Errorf("got %s", got)
	}
	if got := jinja.Str(must(must(p.Scope("one")).Var("caught"))); got != "3" {
		t.Errorf("caught is %s", got)
	}
}

// The wanted text is what ansible-playbook 2.14 prints.
func TestVarsHoldsVariablesAsWritten(t *testing.T) {
	s := must(play("s: hi\nt: '{{ s }}!'\nbad: '{{ gone }}'").Scope("one"))
	got := must(s.Eval("{{ vars['s'] | default('lost') }} {{ vars.n }} {{ vars.t }} {{ vars.zz | default(7) }} {{ 'bad' in vars }} {{ vars.vars is defined }}"))
	if got != "hi 1 {{ s }}! 7 True False" {
		t.Error(got)
	}
}

func TestEncryptedDefaultsAreRefused(t *testing.T) {
	if _, err := play("$ANSIBLE_VAULT;1.1;AES256\n00").Scope("one"); err == nil || !strings.Contains(err.Error(), "main.yml: the file is encrypted") {
		t.Error(err)
	}
}

func TestScopeErrors(t *testing.T) {
	for defaults, wants := range map[string][]string{
		"a: '{{ b }}'\nb:\n- 1\n- '{{ missing }}'": {"main.yml:4", "missing", "variable a", "host one"},
		"a: '{{ b }}'\nb: '{{ a }}'":               {"main.yml:1", "a -> b -> a"},
		"\na: !vault |\n  $ANSIBLE_VAULT;1.1":      {"main.yml:2", "Vault"},
	} {
		_, err := must(play(defaults).Scope("one")).Var("a")
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %s", defaults, err, want)
			}
		}
	}
	if _, err := play("").Scope("twoo"); !problem.IsUsage(err) || !strings.Contains(problem.HintOf(err), "two") {
		t.Errorf("unknown host: %v", err)
	}
	for _, arg := range []string{"word", "a='open"} {
		if _, err := ParseExtra([]string{arg}, noVault(t)); !problem.IsUsage(err) {
			t.Errorf("-e %s: %v", arg, err)
		}
	}
}

func TestLenient(t *testing.T) {
	p := play("a: ['{{ g }}', 'x{{ late }}', {k: '{{ key }}'}]\nkey: !vault abc\nb: '{{ late }}'")
	p.Lenient = true
	s := must(p.Scope(""))
	if got := jinja.Str(must(s.Var("a"))); got != "['all', 'x<unknown>', {'k': '<unknown>'}]" {
		t.Error(got)
	}
	if got := must(s.Template(File{"t", "{% if b %}yes{% endif %} {{ key | length }}"}, nil)); got != "<unknown> <unknown>" {
		t.Error(got)
	}
	if got := s.Unsure(); !slices.Equal(got, []string{"key", "late"}) {
		t.Error(got)
	}
}

func TestPlaces(t *testing.T) {
	v := must(ParseVars(File{"f", "\ufeffb: 1\r\na:\r\n- x\r\n\r\n- y\r\n"}))
	items := []problem.Pos{{File: "f", Line: 3}, {File: "f", Line: 5}}
	if !slices.Equal(v.Names(), []string{"b", "a"}) || v.Pos("a").Line != 2 || !slices.Equal(v.Items("a"), items) {
		t.Error(v.Names(), v.Pos("a"), v.Items("a"))
	}
}
