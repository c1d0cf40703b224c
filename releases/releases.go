// Package releases has the record of a release, and all that works from it with
// no workspace: to verify it, compare it, move it to another place and serve it.
package releases

import (
	"context"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/history"
	"github.com/caasrel/caasrel/internal/places"
)

// Scheme starts the address of a record in a registry: oci://HOST/PATH:NAME.
const Scheme = history.Scheme

// Release is a *Record that was read from its Path. Its files are in its Dir, or in its registry.
type Release history.Release

func (r *Release) inner() *history.Release { return (*history.Release)(r) }

// Options say where a release's parts are found.
type Options struct {
	// Dir replaces the folder of its files.
	Dir     string
	Network images.Network
}

// Open reads a record: a file, the one in an output folder, a named one in
// releases/, or oci://HOST/PATH:NAME. It checks no signature.
func Open(ctx context.Context, path string, opts Options) (*Release, error) {
	release, err := history.Open(ctx, path, history.Options(opts))
	return (*Release)(release), err
}

// List returns a registry's named releases, oldest first. It checks no signature.
func List(ctx context.Context, registry *images.Place) ([]*Release, error) {
	found, err := history.List(ctx, (*places.Place)(registry))
	return exported(found), err
}

// ListDir returns the named releases whose records are in a folder, oldest first.
func ListDir(dir string) ([]*Release, error) {
	found, err := history.ListDir(dir)
	return exported(found), err
}

func exported(found []*history.Release) (all []*Release) {
	for _, release := range found {
		all = append(all, (*Release)(release))
	}
	return all
}
