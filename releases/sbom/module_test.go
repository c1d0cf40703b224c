package sbom

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestAProgramsOwnVersion(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/tool\ngo 1.22\n"), 0o644))
	const source = "package main\nvar version, helper, protocol = \"dev\", \"\", \"v7.7.7\"\nfunc main() { println(version, helper, protocol) }\n"
	check(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o644))
	for _, c := range []struct{ trimpath, ldflags, want string }{
		{"false", "-s -X 'main.version=1.2.3' -X main.helper=v4.5.6", "v1.2.3"},
		{"false", "-s -X main.helper=v4.5.6", "(devel)"},
		{"true", "-X main.version=v1.2.3-rc.1 -X main.helper=v4.5.6", "v1.2.3-rc.1"},
		{"true", "-s -X main.version=v1.2.3", "v1.2.3"},
		{"true", "-s -X main.version=v1.2.3 -X main.helper=v4.5.6", "(devel)"},
		{"true", "-s", "(devel)"},
	} {
		build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-trimpath="+c.trimpath, "-ldflags="+c.ldflags, "-o", "tool")
		build.Dir = dir
		build.Env = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		program, err := os.ReadFile(filepath.Join(dir, "tool"))
		check(t, err)
		s, _ := imageOf(t, nil, layerOf(t, "bin/tool", string(program), "bin/alias", "=> bin/tool"))
		found := find(t, s, "example.com/tool")
		if len(found) != 1 || found[0].Version != c.want || len(found[0].Files) != 2 {
			t.Errorf("with -trimpath=%s and %s: got %v, want %s", c.trimpath, c.ldflags, found, c.want)
		}
	}
}

func TestOnlyAComponentsOwnProgramsTakeItsVersion(t *testing.T) {
	for _, c := range []struct{ name, version, module, stated, want string }{
		{"etcd", "3.5.21", "go.etcd.io/etcd/server/v3", "(devel)", "v3.5.21"},
		{"coredns", "1.8.4", "github.com/coredns/coredns", "v0.0.0-20210528000000-053c4d5ca177", "v1.8.4"},
		{"coredns", "1.8.4", "github.com/coredns/coredns", "v1.8.3", "v1.8.3"},
		{"coredns", "1.8.4", "github.com/coredns/corefile-migration", "(devel)", "(devel)"},
		{"etcd", "2.3.8", "go.etcd.io/etcd/server/v3", "(devel)", "(devel)"},
		{"etcd", "20240101", "go.etcd.io/etcd", "(devel)", "(devel)"},
	} {
		facts := Facts{Main: c.module, Modules: []Module{{c.module, c.stated}}}
		got := Component{Names: []string{c.name}, Version: c.version}.Stamp(facts)
		if got.Modules[0].Version != c.want || facts.Modules[0].Version != c.stated {
			t.Errorf("%+v: got %v from %v", c, got.Modules, facts.Modules)
		}
	}
}

func TestKubernetesStagingModulesFollowItsVersion(t *testing.T) {
	facts := Facts{Main: kubernetes, Modules: []Module{{"k8s.io/apiserver", "(devel)"}, {"k8s.io/utils", "v0.0.0-20250604170112-4c0f3b243397"}, {kubernetes, "(devel)"}}}
	got := Component{Names: []string{"hyperkube", "kubernetes"}, Version: "1.34.3"}.Stamp(facts).Modules
	if want := []Module{{"k8s.io/apiserver", "v0.34.3"}, facts.Modules[1], {kubernetes, "v1.34.3"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
