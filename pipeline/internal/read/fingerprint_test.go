package read

import (
	"testing"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Registries hold these digests. If this fails, every published version would be refused.
func TestTheRecipeNeverChanges(t *testing.T) {
	w := &workspace.Workspace{Root: "/w"}
	f := Fingerprint{"macro dist": ".el9"}
	f.Add(w, Item{Path: "/w/a/run.sh", Mode: 0o755}, "sha256:1")
	f.Add(w, Item{Template: &workspace.Template{Output: "/w/a/vars.yaml"}, Mode: 0o644}, "sha256:2")
	f.Add(w, Item{URL: "https://user:password@example.com/x"}, "")
	f.Add(w, Item{Image: "app"}, "sha256:3")
	const want = "a/run.sh\x00755 sha256:1\x00a/vars.yaml\x00644 sha256:2\x00https://example.com/x\x00url\x00image app\x00sha256:3\x00macro dist\x00.el9\x00"
	if f.Digest() != store.Digest([]byte(want)) {
		t.Errorf("the fingerprint %q has another digest", f)
	}
}
