package releases

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(t *testing.T) *images.Key {
	t.Helper()
	key, err := images.ThrowawayKey()
	must(t, err)
	return key
}

func newRegistry(t *testing.T) *images.Store {
	t.Helper()
	address, stop, err := images.Serve(t.TempDir())
	must(t, err)
	t.Cleanup(stop)
	registry, err := images.Registry(address+"/caas", images.Network{})
	must(t, err)
	return registry
}

// draftOf returns a release of app 1-RELEASE, whose one RPM and whose inputs are content.
func draftOf(name, release, content string) *Draft {
	rpm := RPM{Name: "app", Arch: "noarch", File: "rpms/app-1-" + release + ".noarch.rpm"}
	rpm.Blob = store.Blob{Digest: store.Digest([]byte(content)), Size: int64(len(content))}
	build := Build{Arch: "amd64", Release: release, Inputs: content, InputsV2: content, RPMs: []string{rpm.FileName()}}
	app := Component{Name: "app", Package: "app", Version: "1", Release: release, RPMs: []RPM{rpm}, Builds: []Build{build}}
	draft := NewDraft(&Record{Version: FormatVersion, Name: name, Components: []Component{app}})
	draft.Files[rpm.File] = []images.Blob{oci.InMemory("", []byte(content))}
	return draft
}

func push(t *testing.T, registry *images.Store, key *images.Key, draft *Draft) error {
	t.Helper()
	draft.Record.Registry = registry.Address()
	_, err := Publish(t.Context(), *draft, Destination{History: &History{Registry: registry}, Key: key})
	return err
}

func wantConflict(t *testing.T, err error, text string) {
	t.Helper()
	if !errors.As(err, new(Conflicts)) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want a conflict that says %q", err, text)
	}
}

func tagsOf(t *testing.T, registry *images.Store) string {
	t.Helper()
	tags, err := indexTags(t.Context(), registry)
	must(t, err)
	return strings.Join(tags, " ")
}

func TestARegistryRefusesATakenName(t *testing.T) {
	registry := newRegistry(t)
	must(t, push(t, registry, nil, draftOf("r1", "1", "first")))
	before := tagsOf(t, registry)
	for want, draft := range map[string]*Draft{
		"app 1-1 already stands":            draftOf("r2", "1", "second"),
		"app-1-1.noarch.rpm already stands": draftOf("r2", "1", "second"),
		"release r1 is recorded already":    draftOf("r1", "2", "second"),
	} {
		wantConflict(t, push(t, registry, nil, draft), want)
	}
	must(t, push(t, registry, nil, draftOf("r1", "1", "first")))
	if after := tagsOf(t, registry); after != before {
		t.Errorf("the tags changed from %s to %s", before, after)
	}
	must(t, push(t, registry, nil, draftOf("r2", "2", "second")))
}

func TestAFolderRefusesATakenName(t *testing.T) {
	workspace := t.TempDir()
	dist := filepath.Join(workspace, "dist")
	publish := func(draft *Draft) error {
		history := &History{Dir: dist, NamedDir: filepath.Join(workspace, "releases")}
		_, err := Publish(t.Context(), *draft, Destination{History: history, Named: true})
		return err
	}
	must(t, publish(draftOf("r1", "1", "first")))
	wantConflict(t, publish(draftOf("r2", "1", "second")), "app-1-1.noarch.rpm already stands")
	wantConflict(t, publish(draftOf("r1", "2", "second")), "release r1 is recorded already")
	if got, _ := os.ReadFile(filepath.Join(dist, "rpms/app-1-1.noarch.rpm")); string(got) != "first" {
		t.Errorf("the published RPM now holds %q", got)
	}
	must(t, publish(draftOf("r2", "2", "second")))
}

func TestAVersionIsFoundOnlyWithItsInputs(t *testing.T) {
	registry := newRegistry(t)
	must(t, push(t, registry, nil, draftOf("r1", "1", "first")))
	find := func(release, inputs string) ([]Match, error) {
		app := draftOf("", release, inputs).Record.Components[0]
		return (&History{Registry: registry}).FindBuild(t.Context(), Query{Component: app, Build: app.Builds[0]})
	}
	if found, err := find("1", "first"); err != nil || len(found) == 0 || found[0].Release.Name != "r1" {
		t.Errorf("the same inputs: got %v, %v", found, err)
	}
	if found, err := find("2", "first"); err != nil || len(found) > 0 {
		t.Errorf("a new version: got %v, %v", found, err)
	}
	_, err := find("1", "second")
	wantConflict(t, err, "app 1-1 already stands")
}

func TestARenderedFileThatNoRecordListsIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	publish := func(draft *Draft) error {
		_, err := Publish(t.Context(), *draft, Destination{History: &History{Dir: dir}})
		return err
	}
	must(t, os.WriteFile(filepath.Join(dir, RecordName), draftOf("", "1", "first").Record.encode(), 0o644))
	file := filepath.Join(dir, "rendered/app/t")
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, []byte("old"), 0o644))
	draft := draftOf("", "2", "second")
	draft.Rendered["rendered/app/t"] = []byte("new")
	if err := publish(draft); !strings.Contains(problem.HintOf(err), "remove those files once") {
		t.Errorf("got %v", err)
	}
	if got, _ := os.ReadFile(file); string(got) != "old" {
		t.Errorf("the file now holds %q", got)
	}
	must(t, os.Remove(file))
	must(t, publish(draft))
}
