package images

import (
	"context"
	"errors"

	"github.com/caasrel/caasrel/internal/oci"
)

const noteAnnotation = "caasrel.note"

// Note returns an image without layers that carries a short text in its
// manifest. Any registry stores it, and it is signed like any image.
func Note(text string) (*Artifact, error) {
	const config = `{"architecture":"unknown","os":"unknown","rootfs":{"type":"layers","diff_ids":[]}}`
	return oci.NewImage([]byte(config), nil, map[string]string{noteAnnotation: text})
}

// ReadNote returns the note under a tag with its text, or nil if there is none.
func (p *Place) ReadNote(ctx context.Context, name, tag string) (*Artifact, string, error) {
	a, err := p.load(ctx, name, tag, loading{})
	if errors.Is(err, ErrMissing) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	m, err := oci.ParseManifest(a.Manifest)
	return a, m.Annotations[noteAnnotation], err
}
