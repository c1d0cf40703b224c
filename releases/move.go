package releases

import (
	"context"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/history"
	"github.com/caasrel/caasrel/internal/places"
)

// Promote verifies the release, copies all of it to a registry, and returns its record
// for that place. It also writes the record at path, unless that is empty.
func (r *Release) Promote(ctx context.Context, registry *images.Place, trust Trust, path string) (*Record, error) {
	return r.inner().Promote(ctx, (*places.Place)(registry), trust, path)
}

// PathFor names the record for a registry, beside this one. It returns "" for a record that is in no file.
func (r *Release) PathFor(registry string) string { return r.inner().PathFor(registry) }

// Pull verifies the release, and writes its record, RPMs and SBOMs in dir.
func (r *Release) Pull(ctx context.Context, trust Trust, dir string) (*Record, error) {
	return r.inner().Pull(ctx, trust, dir)
}

// Export verifies the release, and writes it as one bundle at path.
func (r *Release) Export(ctx context.Context, trust Trust, path string) (File, error) {
	return r.inner().Export(ctx, trust, path)
}

// Import verifies a bundle with no network. Only then does it push the release,
// and write its yum repository and its record in the folder out.
func Import(ctx context.Context, bundle string, registry *images.Place, trust Trust, out string) (*Record, error) {
	return history.Import(ctx, bundle, (*places.Place)(registry), trust, out)
}
