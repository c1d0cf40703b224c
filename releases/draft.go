package releases

import (
	"context"
	"encoding/json"
	"os"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/safefile"
)

// Draft is a release with all of its content, ready to be published.
type Draft struct {
	Record *Record
	// Files has each RPM and SBOM by its path from the output folder, as blobs to be joined.
	Files map[string][]images.Blob
	// Rendered has the templates' output, by its path from the output folder.
	Rendered map[string][]byte
	// Images has each image by name. One that is missing stays where it is.
	Images map[string]DraftImage
	// Bases are kept in the registry, so that the next version need not go to their origin.
	Bases []Base

	// signature is set once the record is signed.
	signature []byte
	// sigstoreBundle, if set, holds the same signature.
	sigstoreBundle []byte
	// approvals go with a release that is copied.
	approvals []approval
	// from, if set, may have a cosign signature of the record's manifest.
	from *images.Store
	// yumIndex, if set, is kept with the release.
	yumIndex yumIndex
	// imported makes the folder a repository of this release alone.
	imported bool
}

// NewDraft returns a draft with no content yet.
func NewDraft(record *Record) *Draft {
	return &Draft{Record: record, Files: map[string][]images.Blob{}, Rendered: map[string][]byte{}, Images: map[string]DraftImage{}}
}

// DraftImage is an image, with the source of its signatures and attestations.
type DraftImage struct {
	Name, Tag string
	*images.Artifact
	// Attestations, if set, returns the attestations to make about one of the artifact's digests.
	Attestations func(digest string) []images.Attestation
	// From, if set, has signatures and attestations that go with the image.
	From *images.Store

	// predicates has the predicates that a build with no key left, by digest and type.
	predicates map[string]json.RawMessage
}

// predicate returns an attestation's predicate for one of the image's digests: the one that
// its build left, or else the one that a trusted key has signed.
func (image DraftImage) predicate(ctx context.Context, digest, predicateType string, trusted []*images.PublicKey) (json.RawMessage, error) {
	if predicate, left := image.predicates[digest+predicateType]; left {
		return predicate, nil
	}
	return image.From.Predicate(ctx, image.Name, digest, predicateType, trusted...)
}

func (d *Draft) images() []DraftImage {
	var all []DraftImage
	for _, entry := range d.Record.Images() {
		if image, ok := d.Images[entry.Name]; ok {
			all = append(all, image)
		}
	}
	return all
}

// AddRPM takes an RPM and its SBOM from a release, for the folder of a distribution, and returns its entry.
func (d *Draft) AddRPM(from *Release, rpm RPM, dist string) RPM {
	entry := rpm.InDist(dist)
	d.Files[entry.File] = from.Chunks(rpm)
	if rpm.SBOM != nil {
		d.Files[entry.SBOM.File] = []images.Blob{from.SBOM(rpm)}
	}
	return entry
}

// draft returns the release, unchanged, as a draft to publish elsewhere.
func (r *Release) draft(ctx context.Context) (*Draft, error) {
	d := r.filesDraft()
	d.signature = r.signature
	d.from = r.store
	all, err := parallel.Map(ctx, r.Images(), func(ctx context.Context, image Image) (DraftImage, error) {
		artifact, err := r.store.Get(ctx, image.Name, image.Digest)
		return DraftImage{Name: image.Name, Tag: image.Tag, Artifact: artifact, From: r.store}, err
	})
	for _, image := range all {
		d.Images[image.Name] = image
	}
	return d, err
}

// sign signs the record. It reuses the key's signature beside one of the files,
// because each signing gives other bytes.
func (d *Draft) sign(key *images.Key, files ...string) error {
	if key == nil || d.signature != nil {
		return nil
	}
	data := d.Record.encode()
	for _, file := range files {
		if old, err := safefile.Read(file + SignatureSuffix); err == nil && key.Signed(data, string(old)) {
			d.signature = old
			return nil
		}
	}
	signature, err := key.Sign(data)
	d.signature = []byte(signature)
	return err
}

// signManifestIn leaves the signature of the record's manifest in a layout, for a promotion or an import to copy. key may be nil.
func (d *Draft) signManifestIn(ctx context.Context, layout *images.Store, key *images.Key) error {
	artifact, err := d.artifact()
	if err != nil {
		return err
	}
	return layout.SignArtifact(ctx, IndexRepository, artifact, images.Signer{Key: key, From: d.from})
}

// save writes the record, and beside it a signature that `cosign verify-blob` reads.
func (d *Draft) save(path string) error {
	if d.signature == nil {
		_ = os.Remove(path + SignatureSuffix)
	} else if err := safefile.WriteSynced(path+SignatureSuffix, d.signature, 0o644); err != nil {
		return err
	}
	if err := d.saveSigstoreBundle(path); err != nil {
		return err
	}
	return safefile.WriteSynced(path, d.Record.encode(), 0o644)
}
