package history

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/internal/notebook"
	"github.com/caasrel/caasrel/internal/notes"
	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/places"
	"github.com/caasrel/caasrel/internal/sbom"
	"github.com/caasrel/caasrel/internal/store"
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

// noteLayers works out the notes of a new image's large files from its bytes. A layer that fails has none.
func (s Signing) noteLayers(ctx context.Context, entry Image, artifact *places.Artifact) {
	if s.Notes == nil {
		return
	}
	describe := func(f store.File) error { return sbom.Note(ctx, s.Copies, f) }
	for _, made := range artifact.Images() {
		i := slices.IndexFunc(entry.Platforms, func(p Platform) bool { return p.Digest == made.Digest })
		if i < 0 {
			continue
		}
		for _, f := range entry.Platforms[i].Files {
			if f.Size >= notes.LargeFile && f.Layer >= 0 && f.Layer < len(made.Layers) {
				_ = oci.NoteLayer(ctx, s.Copies, made.Layers[f.Layer], f, describe)
			}
		}
	}
}
