package images

// A digest's signatures, its attestations and its referrers each have one tag, to which every job adds.
// A registry cannot compare and swap, so one job's write can undo another's. Each write therefore also
// gets a tag of its own, a snapshot. Once both are written, the job reads the shared tag and the
// snapshots, and writes again if the tag lacks anything.
//
// That loses nothing. A snapshot that came before the last write is seen by that write's job, and the
// job of a snapshot that came after it sees that write.

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
)

// The suffixes of a digest's shared tags.
const (
	signatureSuffix   = ".sig"
	attestationSuffix = ".att"
	referrersSuffix   = ""
)

// maxWrites bounds how often a job writes a shared tag that others keep undoing.
const maxWrites = 8

// ErrImmutable is in the chain of an error about a signature that cannot be added to another key's.
var ErrImmutable = errors.New("holds another key's signature, and this key's cannot be added")

type sharedTag struct {
	store                 *Store
	name, subject, suffix string
}

func (t sharedTag) tag() string { return fallbackTag(t.subject) + t.suffix }

// add makes sure that the tag, which held had, holds the entries of ours too. It returns all that
// the tag then holds. signer signs a manifest that is no signature itself.
func (t sharedTag) add(ctx context.Context, had, ours list, signer Signer) ([]Blob, error) {
	if len(lacking(had.entries, ours.entries)) == 0 {
		return had.entries, nil
	}
	wanted := ours
	for range maxWrites {
		written, err := t.merge(ctx, had, wanted, signer)
		if err != nil {
			return nil, err
		}
		writeErr := t.write(ctx, had, written, signer)
		// A layout has one writer at a time.
		if t.store.Address() == "" || writeErr != nil && !isRefusedTag(writeErr) {
			return written.entries, writeErr
		}
		var others []Blob
		if had, others, err = t.readBack(ctx, written); err != nil {
			return nil, err
		}
		if writeErr != nil || had.withheld != nil {
			return had.entries, t.settle(ctx, had, ours, writeErr)
		}
		wanted = list{entries: union(written.entries, others)}
		if len(lacking(had.entries, wanted.entries)) == 0 {
			return had.entries, nil
		}
	}
	return nil, problem.New("%s does not keep what is written to it", t.store.Reference(t.name, t.tag())).
		Hint("run the command again once no other job signs that image")
}

// settle judges a tag that cannot be written again: the registry has refused a write, or withholds it.
func (t sharedTag) settle(ctx context.Context, had, ours list, refusal error) error {
	reference := t.store.Reference(t.name, t.tag())
	holdsOurs := len(lacking(had.entries, ours.entries)) == 0
	switch {
	case holdsOurs && had.withheld != nil:
		progress.Notef(ctx, "warning: the registry withholds %s, so only caasrel finds what was added beside it; `cosign sign` can sign that tag", reference)
		return nil
	case holdsOurs:
		return nil
	case had.withheld != nil:
		return had.withheld
	case len(had.entries) > 0:
		return problem.New("%s %w: %w", reference, ErrImmutable, refusal).
			Hint("if the registry's tags are immutable, sign with the first key, or have that tag deleted")
	}
	return refusal
}

// merge returns what to write so that the tag holds both had and wanted.
func (t sharedTag) merge(ctx context.Context, had, wanted list, signer Signer) (list, error) {
	var kept []Blob
	var err error
	if had.withheld == nil {
		if kept, err = t.withoutLost(ctx, lacking(wanted.entries, had.entries)); err != nil {
			return list{}, err
		}
	}
	merged := list{entries: slices.Concat(kept, wanted.entries)}
	if merged.manifest, err = t.compose(merged.entries); err != nil {
		return list{}, err
	}
	if len(kept) > 0 || wanted.manifest == nil || signer.From == nil || wanted.manifest.Digest() == merged.manifest.Digest() {
		return merged, nil
	}
	// Another program wrote the manifest that is being copied. If it has a signature, that fits no other form.
	signed, err := signer.From.HasTag(ctx, t.name, SignatureTag(wanted.manifest.Digest()))
	if signed {
		return wanted, nil
	}
	return merged, err
}

// compose gives the same manifest for the same entries, so that its signature holds for a copy.
func (t sharedTag) compose(entries []Blob) (*Artifact, error) {
	switch t.suffix {
	case signatureSuffix:
		return signatureImage(entries)
	case attestationSuffix:
		return oci.NewNonImage(entries, nil)
	}
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	for _, entry := range entries {
		index.Manifests = append(index.Manifests, entry.Descriptor)
	}
	slices.SortFunc(index.Manifests, func(a, b v1.Descriptor) int { return strings.Compare(a.Digest.Hex, b.Digest.Hex) })
	raw, err := json.Marshal(index)
	return &Artifact{MediaType: types.OCIImageIndex, Manifest: raw}, err
}

// write sets the tag and its snapshot. It leaves a withheld tag alone, since nobody knows what that holds.
func (t sharedTag) write(ctx context.Context, had, next list, signer Signer) error {
	if err := t.upload(ctx, had, next, signer); err != nil {
		return err
	}
	if t.store.Address() == "" {
		return t.store.putManifest(ctx, t.name, t.tag(), next.manifest)
	}
	var refusal error
	err := parallel.Do(ctx, func(ctx context.Context) error {
		if err := t.store.putManifest(ctx, t.name, t.snapshotTag(next.manifest), next.manifest); !isRefusedTag(err) {
			return err
		}
		return nil // It is there already, and is named by its content.
	}, func(ctx context.Context) error {
		if had.withheld != nil {
			return nil
		}
		err := t.store.putManifest(ctx, t.name, t.tag(), next.manifest)
		if !isRefusedTag(err) {
			return err
		}
		refusal = err
		return nil
	})
	if err != nil {
		return err
	}
	return refusal
}

// upload sends all that must be there before the tag moves. It need not wait for the subject.
func (t sharedTag) upload(ctx context.Context, had, next list, signer Signer) error {
	a := next.manifest
	putBlobs := func(ctx context.Context) error {
		return t.store.putBlobs(ctx, t.name, &Artifact{MediaType: a.MediaType, Config: a.Config, Layers: lacking(had.entries, next.entries)})
	}
	if t.suffix == signatureSuffix {
		return putBlobs(ctx)
	}
	if t.suffix == referrersSuffix && signer.Key != nil {
		// Whoever may push could list an image here, and the key's signature would let hosts run it.
		bundles, err := t.store.bundlesAmong(ctx, t.name, next.entries)
		if err != nil {
			return err
		}
		if len(bundles) < len(next.entries) {
			signer.Key = nil
		}
	}
	return t.store.putWithSignature(ctx, t.name, a, signer, func(ctx context.Context) error {
		if err := putBlobs(ctx); err != nil {
			return err
		}
		return t.store.putAtOnce(ctx, t.name, a.Digest(), a)
	})
}

// snapshotTag keeps the shared tag's start and end, so that a rule which spares the one spares the other.
func (t sharedTag) snapshotTag(a *Artifact) string {
	return fallbackTag(t.subject) + "." + store.Hex(a.Digest())[:snapshotDigits] + t.suffix
}

// lacking returns the wanted entries that had lacks. It compares annotations too: two keys' signatures
// of an image differ only there.
func lacking(had, wanted []Blob) []Blob {
	return slices.DeleteFunc(slices.Clone(wanted), func(entry Blob) bool {
		return slices.ContainsFunc(had, func(other Blob) bool {
			return other.Digest == entry.Digest && maps.Equal(other.Annotations, entry.Annotations)
		})
	})
}

func union(a, b []Blob) []Blob { return slices.Concat(a, lacking(a, b)) }
