package releases

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
)

// IndexRepository keeps records, RPMs and SBOMs in a registry. Each record has one
// manifest, and each name that it gave first is a tag on it: an index tag.
const IndexRepository = "caasrel-markers"

// The annotations of an index tag's manifest.
const (
	// recordAnnotation and signatureAnnotation have the digests of those two layers.
	recordAnnotation    = "caasrel.record"
	signatureAnnotation = "caasrel.signature"
	// signatureTextAnnotation has the signature itself, which no build could make again if its blob were lost.
	signatureTextAnnotation = "caasrel.signature-text"
	// keyAnnotation has the record's Key.
	keyAnnotation = "caasrel.key"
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

// indexManifest is the manifest under an index tag.
type indexManifest struct {
	tag, digest string
	artifact    *images.Artifact
	annotations map[string]string
}

// index reads a registry's index tags, and each record behind them once.
type index struct {
	registry *images.Store
	byDigest once.Map[string, *indexEntry]
	// found has the manifests of the tags that exist. Their records never change, so none is read twice.
	found sync.Map
	// absent and standIns have, by tag, what readAhead has learned.
	absent, standIns sync.Map
}

// peek returns nil if there is no such tag.
func (idx *index) peek(ctx context.Context, tag string) (*indexManifest, error) {
	if known, ok := idx.found.Load(tag); ok {
		return known.(*indexManifest), nil
	}
	artifact, annotations, err := idx.registry.Peek(ctx, IndexRepository, tag)
	if artifact == nil || err != nil {
		return nil, err
	}
	m := &indexManifest{tag: tag, digest: artifact.Digest(), artifact: artifact, annotations: annotations}
	idx.found.Store(tag, m)
	return m, nil
}

// get returns nil if there is no such tag.
func (idx *index) get(ctx context.Context, tag string) (*indexEntry, error) {
	m, err := idx.peek(ctx, tag)
	if m == nil || err != nil {
		return nil, err
	}
	return idx.open(ctx, m)
}

func (idx *index) open(ctx context.Context, m *indexManifest) (*indexEntry, error) {
	return idx.byDigest.Get(m.digest, func() (*indexEntry, error) { return idx.decode(ctx, m) })
}

func (idx *index) decode(ctx context.Context, m *indexManifest) (*indexEntry, error) {
	reference := idx.registry.Reference(IndexRepository, m.tag)
	unreadable := problem.New("%s is no index tag that this caasrel can read", reference).Hint("use a newer caasrel, or find out who wrote that tag")
	found := &indexEntry{artifact: m.artifact}
	if text, isLegacy := m.annotations[legacyAnnotation]; isLegacy {
		if found.legacy = parseLegacyInputs(text); found.legacy == nil {
			return nil, unreadable
		}
		return found, nil
	}
	var raw, signature []byte
	err := parallel.Do(ctx, func(ctx context.Context) (err error) {
		raw, err = m.layer(ctx, recordAnnotation)
		return err
	}, func(ctx context.Context) (err error) {
		signature, err = m.signature(ctx)
		return err
	})
	switch {
	case errors.Is(err, images.ErrMissing):
		return nil, m.lost(reference)
	case errors.Is(err, oci.ErrDamaged):
		return nil, problem.New("the record behind %s cannot be read: %w", reference, err).Hint("restore the blob in the registry's storage, or delete it there and run its build again")
	case err != nil:
		return nil, problem.New("the record behind %s cannot be read: %w", reference, err)
	case raw == nil:
		return nil, unreadable
	}
	if found.release, err = parse(reference, raw); err != nil {
		return nil, err
	}
	found.release.signature = signature
	found.release.locateIn(idx.registry)
	found.names = map[string][]name{}
	for _, n := range found.release.names() {
		found.names[n.indexTag] = append(found.names[n.indexTag], n)
	}
	return found, nil
}

// signature returns nil if the record has none.
func (m *indexManifest) signature(ctx context.Context) ([]byte, error) {
	if text := m.annotations[signatureTextAnnotation]; text != "" {
		return []byte(text), nil
	}
	return m.layer(ctx, signatureAnnotation)
}

// layer reads the layer whose digest an annotation has. It returns nil if there is none.
func (m *indexManifest) layer(ctx context.Context, annotation string) ([]byte, error) {
	i := slices.IndexFunc(m.artifact.Layers, func(layer images.Blob) bool { return layer.Digest.String() == m.annotations[annotation] })
	if i < 0 {
		return nil, nil
	}
	return m.artifact.Layers[i].Bytes(ctx)
}
