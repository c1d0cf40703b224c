package releases

import (
	"context"
	"path/filepath"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/oci"
)

// MarkerRepository holds a signed marker for each published version of a component.
const MarkerRepository = "caasrel-markers"

// Draft is a release with all of its content, ready to be published.
type Draft struct {
	Record *Record
	// Files has each RPM and SBOM by its path from the output folder, as blobs to be joined.
	Files map[string][]images.Blob
	// Rendered has the templates' output, by its path from the output folder.
	Rendered map[string][]byte
	// Images has each image by name.
	Images  map[string]DraftImage
	Markers []DraftImage

	// signature is set if the record is signed already.
	signature []byte
	// index has the paths of a yum index that came with the release, by their path from the output folder.
	index map[string]string
}

// DraftImage is an image or a marker, with what vouches for it.
type DraftImage struct {
	Name, Tag string
	*images.Artifact
	// Attestations, if set, returns the claims to make about one of the artifact's digests.
	Attestations func(digest string) []images.Attestation
	// From, if set, has signatures and attestations that go with the image.
	From *images.Place
}

func (d *Draft) images() []DraftImage {
	var all []DraftImage
	for _, image := range d.Record.Images() {
		all = append(all, d.Images[image.Name])
	}
	return all
}

// draft returns a verified release as a draft, less its markers.
func (r *Release) draft(ctx context.Context) (*Draft, error) {
	d := &Draft{Record: r.Record, Files: map[string][]images.Blob{}, Images: map[string]DraftImage{}}
	for _, f := range r.files() {
		d.Files[f.File] = []images.Blob{oci.FromFile("", filepath.Join(r.Dir, f.File), f.Blob)}
	}
	for _, image := range r.Images() {
		artifact, err := r.place.Get(ctx, image.Name, image.Digest)
		if err != nil {
			return nil, err
		}
		d.Images[image.Name] = DraftImage{Name: image.Name, Tag: image.Tag, Artifact: artifact, From: r.place}
	}
	return d, nil
}
