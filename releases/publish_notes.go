package releases

import (
	"context"

	"github.com/caasrel/caasrel/internal/notebook"
)

// putNotes writes what the build has learnt of large files, by digest. It returns nil if nothing is new.
func (to Destination) putNotes(ctx context.Context, draft *Draft) (*notebook.Draft, error) {
	if to.Notes == nil || to.Key == nil || draft.Record.DryRun {
		return nil, nil
	}
	page, err := to.Notes.Draft(ctx, to.Key, draft.homes())
	if page == nil || err != nil {
		return nil, err
	}
	return page, to.put(ctx, to.Registry, DraftImage{Name: MarkerRepository, Artifact: page.Artifact})
}

// homes returns the repository in which each layer and each piece of an RPM is stored, by digest.
func (d *Draft) homes() map[string]string {
	homes := map[string]string{}
	for _, blob := range d.storedFiles() {
		homes[blob.Digest.String()] = MarkerRepository
	}
	for _, image := range d.images() {
		for _, platform := range image.Images() {
			for _, layer := range platform.Layers {
				homes[layer.Digest.String()] = image.Name
			}
		}
	}
	return homes
}
