package ansible

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noVault(t *testing.T) *Vault { return NewVault(t.Context(), nil, nil) }

// show returns the named variables as JSON, with - for one that is undefined.
func show(t *testing.T, p Play, host, names string) string {
	t.Helper()
	s := must(p.Scope(host))
	var shown []string
	for name := range strings.FieldsSeq(names) {
		value, err := s.Var(name)
		switch {
		case jinja.IsUndefined(err):
			shown = append(shown, "-")
		case err != nil:
			t.Fatal(err)
		default:
			shown = append(shown, string(must(jinja.JSON(value))))
		}
	}
	return strings.Join(shown, " ")
}

func write(t *testing.T, name, text string, mode os.FileMode) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
	return path
}

// The expected values are those of ansible-core 2.14.
func TestFolder(t *testing.T) {
	p := Play{Inventory: must(LoadInventory(t.Context(), []string{"testdata/site"}, nil, noVault(t)))}
	for _, c := range []struct{ host, names, want string }{
		{"lone", "depth own group_names tie", `"all" "all" ["ungrouped"] -`},
		{"lone", "raw raws nested", `"{{ x }}" ["{{ x }}",1] {"list":[420,true],"text":420}`},
		{"w01.example.com", "ansible_port n s q t f l z cut", `2222 1 "a b" "1" true "true" [1,"x"] "010" "a"`},
		{"w03.example.com", "ansible_port depth stored quoted who deep", `- "web" "all-file" "a b" "w03" 1000.0`},
		{"db-a", "depth tie rank own group_names", `"prod" "zz" "db" "file" ["db","prod","zone","zz"]`},
		{"db-b", "tie own ansible_group_priority", `"aa" "host" -`},
		{"lone", "groups", `{"all":["lone","db-a","w01.example.com","w03.example.com","db-b"],"ungrouped":["lone"],` +
			`"prod":["w01.example.com","w03.example.com","db-a","db-b"],"web":["w01.example.com","w03.example.com"],` +
			`"db":["db-a","db-b"],"zone":["db-a"],"aa":["db-b"],"zz":["db-a","db-b"]}`},
	} {
		if got := show(t, p, c.host, c.names); got != c.want {
			t.Errorf("%s: %s\n got %s\nwant %s", c.host, c.names, got, c.want)
		}
	}
}

func TestFormatsAgree(t *testing.T) {
	var paths []string
	for _, name := range []string{"hosts.ini", "hosts.yaml", "dynamic.sh"} {
		text := string(must(os.ReadFile("testdata/" + name)))
		paths = append(paths, write(t, name, text, 0o755))
		if name != "dynamic.sh" {
			saved := strings.NewReplacer("\n", "\r\n", "  ", "\t", " private", "\tprivate").Replace(text)
			paths = append(paths, write(t, "hosts", "\ufeff"+saved, 0o644))
		}
	}
	for _, path := range paths {
		i := must(LoadInventory(t.Context(), []string{path}, os.Environ(), noVault(t)))
		got := strings.Join(i.Hosts(), " ") + " " + show(t, Play{Inventory: i}, "master-10", "nodeindex caas group_names")
		if want := `master-1 master-2 master-10 worker-1 10 {"etcd_api_port":4111,"etcd_proxy_port":2379} ["caas_master"]`; got != want {
			t.Errorf("%s: got %s", path, got)
		}
	}
}

func TestHostList(t *testing.T) {
	i := must(LoadInventory(t.Context(), []string{"b:22,a,[::1]:23"}, nil, noVault(t)))
	if got := strings.Join(i.Hosts(), " ") + " " + show(t, Play{Inventory: i}, "::1", "ansible_port"); got != "b a ::1 23" {
		t.Error(got)
	}
}

func TestProgram(t *testing.T) {
	for _, c := range []struct {
		script, want string
		mode         os.FileMode
	}{
		{`[ $1 = --list ] && echo '{"all": ["a"], "p": {"children": ["c"]}, "c": ["a"]}' || echo "{\"v\": \"$2\"}"`, `"a" ["c","p"]`, 0o755},
		{`[ $1 = --list ] && echo '{"a": {"v": 1}, "_meta": {"hostvars": {}}}'`, `1 ["a"]`, 0o755},
		{"echo no state >&2; exit 3", "no state", 0o755},
		{"echo hello", "did not print a JSON object", 0o755},
		{"true", "printed nothing", 0o755},
		{`echo '{"g": {"hosts": "a"}}'`, "are not a list", 0o755},
		{"echo '{}'", "not executable", 0o644},
	} {
		i, err := LoadInventory(t.Context(), []string{write(t, "inventory", "#!/bin/sh\n"+c.script, c.mode)}, nil, noVault(t))
		if err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", c.script, err)
		} else if err == nil {
			if got := show(t, Play{Inventory: i}, "a", "v group_names"); got != c.want {
				t.Errorf("%s: got %s", c.script, got)
			}
		}
	}
}

func TestInventoryErrors(t *testing.T) {
	for text, want := range map[string]string{
		"[a]\nh x":                         `f:2: "x" after host h`,
		"[a]\nh x='1":                      "f:2: the line ends inside a quote",
		"[a b]":                            "f:1: [a b] is not a valid section",
		"[a:var]":                          "f:1: section [a:var]",
		"h\n[a:vars]\nx=1":                 "f:2: group a is not declared",
		"[a:children]\nb":                  "f:2: group b is not declared",
		"[a:children]\nb\n[b:children]\na": "f:4: group a would contain itself",
		"\nh[0:999][0:999]":                "limit of 10000 hosts",
		"h[01:100]":                        "ends differ in length",
		"h[c:a]":                           "runs backwards",
		"h[1:2:0]":                         "step",
		"all:\n  hosts:\n  - a":            "f:3: hosts is a list",
		"all:\n  host: a":                  `f:2: group all has the unknown key "host"`,
		"plugin: aws_ec2":                  "runs only in Ansible",
	} {
		if _, err := ParseInventory(File{"f", text}); err == nil || !strings.Contains(err.Error(), want) || problem.HintOf(err) == "" {
			t.Errorf("%q: got %v, want %s and a hint", text, err, want)
		}
	}
}

func FuzzINI(f *testing.F) {
	f.Add("a[01:03:2][a:c]:22 x='1 2' y=\"[1]\" # c\n[g:children]\nh\n[h]\nb\n[g:vars]\nv={'a': 1}")
	f.Add("[::1]:22\nh[1:9223372036854775807]")
	f.Fuzz(func(t *testing.T, text string) {
		i := newInventory()
		if err := i.readINI(File{"f", text}); err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("no position: %v", err)
			}
			return
		}
		i.settle()
		if hosts := i.Hosts(); len(hosts) != len(i.hosts) || slices.Contains(hosts, "") {
			t.Fatalf("all holds %q of %d hosts", hosts, len(i.hosts))
		}
	})
}
