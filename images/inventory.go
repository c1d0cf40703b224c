package images

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
)

// Inventory is what one repository holds, whoever pushed it.
type Inventory struct {
	store *Store
	Name  string
	// Listed is the list of tags, as the registry gave it.
	Listed []string
	// Withheld are the tags that the registry does not let be read.
	Withheld []string
	// Tags has the digest of each tag that leads anywhere.
	Tags map[string]string
	// Manifests has those under the tags and below them, by digest.
	Manifests map[string]*Stored
}

// Stored is a manifest in a repository.
type Stored struct {
	oci.Manifest
	Digest string
	Size   int64
	Tags   []string
}

// Blobs returns the size of all that the manifest takes up, by digest.
func (m *Stored) Blobs() map[string]int64 {
	sizes := map[string]int64{m.Digest: m.Size}
	for _, blob := range append([]v1.Descriptor{m.Config}, m.Layers...) {
		sizes[blob.Digest.String()] = blob.Size
	}
	return sizes
}

func (m *Stored) children() (digests []string) {
	for _, child := range m.Manifests {
		digests = append(digests, child.Digest.String())
	}
	return digests
}

// Inventory reads every tag of a repository.
func (s *Store) Inventory(ctx context.Context, name string) (*Inventory, error) {
	tags, err := s.Tags(ctx, name)
	if err != nil && !errors.Is(err, ErrMissing) {
		return nil, err
	}
	inv := &Inventory{store: s, Name: name, Listed: tags, Tags: map[string]string{}, Manifests: map[string]*Stored{}}
	return inv, inv.read(ctx, slices.Sorted(slices.Values(tags)))
}

// read adds the manifests under tags or digests, and all below them.
func (inv *Inventory) read(ctx context.Context, references []string) error {
	references = slices.DeleteFunc(slices.Clone(references), func(reference string) bool { return inv.Manifests[reference] != nil })
	found, err := parallel.Requests(ctx, references, func(ctx context.Context, reference string) (*Stored, error) {
		raw, err := inv.store.checkedManifest(ctx, inv.Name, reference)
		if errors.Is(err, ErrMissing) {
			return nil, nil
		}
		if errors.Is(err, ErrWithheld) {
			return &Stored{Digest: reference}, nil
		}
		parsed, _ := oci.ParseManifest(raw) // A manifest of an unknown kind has nothing below it.
		return &Stored{Manifest: parsed, Digest: store.Digest(raw), Size: int64(len(raw))}, err
	})
	if err != nil || len(found) == 0 {
		return err
	}
	var below []string
	for i, m := range found {
		if m == nil {
			continue
		}
		if !isDigest(m.Digest) {
			inv.Withheld = append(inv.Withheld, m.Digest)
			continue
		}
		if inv.Manifests[m.Digest] == nil {
			inv.Manifests[m.Digest] = m
			below = append(below, m.children()...)
		}
		if !isDigest(references[i]) {
			inv.SetTag(references[i], m.Digest)
		}
	}
	return inv.read(ctx, below)
}

// SetTag notes that a tag leads to a digest.
func (inv *Inventory) SetTag(tag, digest string) {
	if old := inv.Manifests[inv.Tags[tag]]; old != nil {
		old.Tags = slices.DeleteFunc(old.Tags, func(other string) bool { return other == tag })
	}
	if inv.Manifests[digest] == nil {
		inv.Manifests[digest] = &Stored{Digest: digest}
	}
	inv.Tags[tag] = digest
	inv.Manifests[digest].Tags = append(inv.Manifests[digest].Tags, tag)
}

// Sorted returns the manifests in the order of their digests.
func (inv *Inventory) Sorted() []*Stored {
	return slices.SortedFunc(maps.Values(inv.Manifests), func(a, b *Stored) int { return strings.Compare(a.Digest, b.Digest) })
}
