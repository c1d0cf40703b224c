package releases

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/problem"
)

// IndexRepository keeps records, RPMs and SBOMs in a registry. Each publication
// is one manifest, and each name that it gave first is a tag on it: a marker.
const IndexRepository = "caasrel-markers"

// The annotations of a marker's manifest.
const (
	// recordAnnotation and signatureAnnotation have the digests of those two layers.
	recordAnnotation    = "caasrel.record"
	signatureAnnotation = "caasrel.signature"
	// imageAnnotation names the image that has a base's layers.
	imageAnnotation = "caasrel.image"
)

// indexTag is what a tag of the repository leads to: a record, or else a note.
type indexEntry struct {
	artifact *images.Artifact
	release  *Release
	names    map[string][]name
	legacy   *legacyInputs
}

// statements returns what the marker says of a name.
func (m *indexEntry) statements(n name) []name {
	if m.legacy == nil {
		return m.names[n.indexTag]
	}
	return []name{m.legacy.statement(n)}
}

func (m *indexEntry) contradicts(n name) bool {
	return slices.ContainsFunc(m.statements(n), func(other name) bool { return !n.agrees(other) })
}

// index reads a registry's markers, and each record behind them once.
type index struct {
	registry *images.Store
	byDigest once.Map[string, *indexEntry]
	// found has the tags that exist. They never move, so none is read twice.
	found sync.Map
}

// get returns nil if there is no such tag.
func (m *index) get(ctx context.Context, tag string) (*indexEntry, error) {
	if known, ok := m.found.Load(tag); ok {
		return known.(*indexEntry), nil
	}
	artifact, annotations, err := m.registry.Peek(ctx, IndexRepository, tag)
	if artifact == nil || err != nil {
		return nil, err
	}
	found, err := m.byDigest.Get(artifact.Digest(), func() (*indexEntry, error) { return m.decode(ctx, tag, artifact, annotations) })
	if err == nil {
		m.found.Store(tag, found)
	}
	return found, err
}

func (m *index) decode(ctx context.Context, tag string, artifact *images.Artifact, annotations map[string]string) (*indexEntry, error) {
	reference := m.registry.Reference(IndexRepository, tag)
	unreadable := problem.New("%s is no marker that this caasrel can read", reference).Hint("use a newer caasrel, or find out who wrote that tag")
	found := &indexEntry{artifact: artifact}
	if text, isLegacy := annotations[legacyAnnotation]; isLegacy {
		if found.legacy = parseLegacyInputs(text); found.legacy == nil {
			return nil, unreadable
		}
		return found, nil
	}
	var raw, signature []byte
	var err, signatureErr error
	var both sync.WaitGroup
	both.Go(func() { raw, err = m.layer(ctx, artifact, annotations[recordAnnotation]) })
	both.Go(func() { signature, signatureErr = m.layer(ctx, artifact, annotations[signatureAnnotation]) })
	both.Wait()
	if err != nil {
		failure := problem.New("the record behind %s cannot be read: %w", reference, err)
		if errors.Is(err, images.ErrMissing) || errors.Is(err, oci.ErrDamaged) {
			return nil, failure.Hint("restore the blob in the registry; its clean-up must spare " + IndexRepository)
		}
		return nil, failure
	}
	if raw == nil {
		return nil, unreadable
	}
	if found.release, err = parse(reference, raw); err != nil {
		return nil, err
	}
	if signatureErr != nil {
		return nil, signatureErr
	}
	found.release.signature = signature
	found.release.settleIn(m.registry)
	found.names = map[string][]name{}
	for _, n := range found.release.names() {
		found.names[n.indexTag] = append(found.names[n.indexTag], n)
	}
	return found, nil
}

// layer returns nil if the artifact has no layer with that digest.
func (m *index) layer(ctx context.Context, artifact *images.Artifact, digest string) ([]byte, error) {
	i := slices.IndexFunc(artifact.Layers, func(layer images.Blob) bool { return layer.Digest.String() == digest })
	if i < 0 {
		return nil, nil
	}
	return artifact.Layers[i].Bytes(ctx)
}

// artifact returns the manifest that keeps a draft in a registry. It holds the
// record as it was signed, and so has the same digest in every registry.
func (d *Draft) artifact() (*images.Artifact, error) {
	record := oci.InMemory("", d.Record.asSigned().encode())
	blobs := []images.Blob{record}
	annotations := map[string]string{recordAnnotation: record.Digest.String()}
	if d.signature != nil {
		signature := oci.InMemory("", d.signature)
		blobs = append(blobs, signature)
		annotations[signatureAnnotation] = signature.Digest.String()
	}
	return images.NewArtifact(append(blobs, d.storedFiles()...), annotations)
}

// storedFiles returns what a registry keeps of the RPMs and their SBOMs.
func (d *Draft) storedFiles() (blobs []images.Blob) {
	for _, rpm := range d.Record.AllRPMs() {
		if !d.Record.RPMsApart {
			blobs = append(blobs, d.Files[rpm.File]...)
		}
		if rpm.SBOM != nil {
			blobs = append(blobs, d.Files[rpm.SBOM.File]...)
		}
	}
	return blobs
}
