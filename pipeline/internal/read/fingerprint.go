package read

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Fingerprint maps each input's name to a text that changes when it does.
//
// Registries hold digests of fingerprints, and later builds are compared with
// them. So this format must never change: it is made of what the user wrote,
// and of nothing that a new caasrel might compute differently.
type Fingerprint map[string]string

// NewFingerprint starts one with a component's description and the outside
// macros that its spec uses.
func NewFingerprint(ctx context.Context, w *workspace.Workspace, c *workspace.Component) (Fingerprint, error) {
	f := Fingerprint{}
	for _, path := range append([]string{c.Spec.Path, c.Manifest.Pos.File}, c.Spec.Includes...) {
		if path == "" {
			continue
		}
		file, err := store.HashOnce(ctx, path)
		if err != nil {
			return nil, err
		}
		f.Add(w, Item{Path: path, Mode: 0o644}, file.Digest)
	}
	for name, body := range c.Spec.ExternalMacros() {
		f[macroEntry+name] = body
	}
	f.DropVolatile(w, c)
	return f, nil
}

// macroEntry starts the name of a macro's entry.
const macroEntry = "macro "

// DropVolatile takes out the macros whose change needs no bump.
func (f Fingerprint) DropVolatile(w *workspace.Workspace, c *workspace.Component) {
	for _, name := range slices.Concat(w.Config.Volatile, c.Manifest.Volatile) {
		delete(f, macroEntry+name)
	}
}

// Add enters an item with the digest of its content. A URL's content is the
// lock's business, and git does not keep empty folders.
func (f Fingerprint) Add(w *workspace.Workspace, item Item, digest string) {
	switch name := item.From(w); {
	case item.URL != "":
		f[redact.WithoutSecrets(item.URL)] = "url"
	case item.Image != "":
		f["image "+item.Image] = digest
	case name != "" && !item.Mode.IsDir():
		f[name] = fmt.Sprintf("%o %s", item.Mode.Perm(), cmp.Or(item.Link, digest))
	}
}

// From returns a local item's path from the workspace's root, and "" for any other.
func (i Item) From(w *workspace.Workspace) string {
	path := i.Path
	if i.Template != nil {
		path = i.Template.Output
	}
	name, _ := filepath.Rel(w.Root, path)
	return filepath.ToSlash(name)
}

// Digest sums the fingerprint up.
func (f Fingerprint) Digest() string {
	digester := store.NewDigester()
	for _, name := range slices.Sorted(maps.Keys(f)) {
		_, _ = fmt.Fprintf(digester, "%s\x00%s\x00", name, f[name])
	}
	return digester.Blob().Digest
}
