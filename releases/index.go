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
// is one manifest, and each name that it gave first is a tag on it: an index tag.
const IndexRepository = "caasrel-markers"

// The annotations of an index tag's manifest.
const (
	// recordAnnotation and signatureAnnotation have the digests of those two layers.
	recordAnnotation    = "caasrel.record"
	signatureAnnotation = "caasrel.signature"
	// yumIndexAnnotation has the digest of the layer with a named release's yumIndex.
	yumIndexAnnotation = "caasrel.yum-index"
	// imageAnnotation names the image that has a base's layers.
	imageAnnotation = "caasrel.image"
)

// indexEntry is what an index tag leads to: a record, or else legacy inputs.
type indexEntry struct {
	artifact *images.Artifact
	release  *Release
	names    map[string][]name
	legacy   *legacyInputs
}

// statements returns what the entry says of a name.
func (entry *indexEntry) statements(n name) []name {
	if entry.legacy == nil {
		return entry.names[n.indexTag]
	}
	return []name{entry.legacy.statement(n)}
}

func (entry *indexEntry) contradicts(n name) bool {
	return slices.ContainsFunc(entry.statements(n), func(other name) bool { return !n.agrees(other) })
}

// index reads a registry's index tags, and each record behind them once.
type index struct {
	registry *images.Store
	byDigest once.Map[string, *indexEntry]
	// found has the tags that exist. They never move, so none is read twice.
	found sync.Map
}

// get returns nil if there is no such tag.
func (idx *index) get(ctx context.Context, tag string) (*indexEntry, error) {
	if known, ok := idx.found.Load(tag); ok {
		return known.(*indexEntry), nil
	}
	artifact, annotations, err := idx.registry.Peek(ctx, IndexRepository, tag)
	if artifact == nil || err != nil {
		return nil, err
	}
	found, err := idx.byDigest.Get(artifact.Digest(), func() (*indexEntry, error) { return idx.decode(ctx, tag, artifact, annotations) })
	if err == nil {
		idx.found.Store(tag, found)
	}
	return found, err
}

func (idx *index) decode(ctx context.Context, tag string, artifact *images.Artifact, annotations map[string]string) (*indexEntry, error) {
	reference := idx.registry.Reference(IndexRepository, tag)
	unreadable := problem.New("%s is no index tag that this caasrel can read", reference).Hint("use a newer caasrel, or find out who wrote that tag")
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
	both.Go(func() { raw, err = idx.layer(ctx, artifact, annotations[recordAnnotation]) })
	both.Go(func() { signature, signatureErr = idx.layer(ctx, artifact, annotations[signatureAnnotation]) })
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
	found.release.locateIn(idx.registry)
	found.names = map[string][]name{}
	for _, n := range found.release.names() {
		found.names[n.indexTag] = append(found.names[n.indexTag], n)
	}
	return found, nil
}

// layer returns nil if the artifact has no layer with that digest.
func (idx *index) layer(ctx context.Context, artifact *images.Artifact, digest string) ([]byte, error) {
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
	if len(d.yumIndex) > 0 && d.Record.Name != "" {
		index := oci.InMemory("", d.yumIndex.encode())
		blobs = append(blobs, index)
		annotations[yumIndexAnnotation] = index.Digest.String()
	}
	return oci.NewArtifact(append(blobs, d.storedFiles()...), annotations)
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
