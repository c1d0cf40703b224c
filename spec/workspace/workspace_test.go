package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
)

func load(t *testing.T, config string, set []string, others ...string) (*Workspace, error) {
	t.Helper()
	root := t.TempDir()
	files := map[string]string{
		ConfigName: config, ".gitignore": "*.log\n", "a.spec": "Name: a\nVersion: 1\nRelease: 1\n",
		ManifestName: "values: {etcd: {mode: server, port: 1}}\nchoices: {etcd.mode: [server, proxy]}\n",
	}
	for _, name := range others {
		files[name] = ""
	}
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(root, Options{Set: set})
}

func TestConfigAndValues(t *testing.T) {
	for _, c := range []struct{ config, set, want string }{
		{"", "", "mode:server port:1]"},
		{"\ufeffValues:\r\n\tetcd:\r\n\t\tPort: 0755\r\n", "", "mode:server port:0755]"},
		{"values: {etcd: {port: 2}}", "etcd.port=1.30 ETCD.mode=Proxy", "mode:proxy port:1.30]"},
		{"\nregitsry: x", "", "caasrel.yaml:2: unknown key \"regitsry\" did you mean `registry`?"},
		{"version: 2", "", "caasrel.yaml:1: format version 2"},
		{"values:\n  etcd:\n    mode: x", "", "caasrel.yaml:3: etcd.mode cannot be"},
		{"Values:\n  Etcd:\n    mode: x", "", "caasrel.yaml:3: etcd.mode cannot be"},
		{"", "etcd.mdoe=proxy", "did you mean `mode`?"},
		{"", "etcd=1", "is a group of values"},
		{"", "etcd.mode", "is not PATH=VALUE"},
	} {
		w, err := load(t, c.config, strings.Fields(c.set))
		got := fmt.Sprint(err) + " " + problem.HintOf(err)
		if err == nil {
			got = fmt.Sprint(w.Values)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q, --set %s: got %s, want %s", c.config, c.set, got, c.want)
		}
	}
}

func TestWalkLeavesOutOutputKeysAndIgnoredFiles(t *testing.T) {
	w, err := load(t, "signing: {key: my.key}", nil, "dist/x", LockName, CosignKeyName, RPMKeyName, "my.key", "releases/1.json", "src/x.log", "src/.git/x", "src/dist/x")
	if err != nil {
		t.Fatal(err)
	}
	entries, err := w.Walk(w.Root)
	var names []string
	for _, e := range entries {
		names = append(names, strings.TrimPrefix(e.Path, w.Root+"/"))
	}
	if got := strings.Join(names, " "); err != nil || got != ".gitignore a.spec caasrel.yaml component.yaml src/dist/x" {
		t.Errorf("got %s, %v", got, err)
	}
}
