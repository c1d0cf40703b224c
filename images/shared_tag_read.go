package images

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
)

// snapshotDigits is how much of its manifest's digest a snapshot's tag has.
const snapshotDigits = 16

// list is what a shared tag or a snapshot holds.
type list struct {
	// entries are layers or, for referrers, the descriptors of manifests.
	entries []Blob
	// manifest is set if the entries are those of one manifest.
	manifest *Artifact
	// withheld is set if the registry will not show the tag. The entries are then those of its snapshots.
	withheld error
}

// read returns what the shared tag holds.
func (t sharedTag) read(ctx context.Context) (list, error) {
	found, err := t.readTag(ctx, t.tag())
	if !errors.Is(err, ErrWithheld) {
		return found, err
	}
	found.withheld = err
	found.entries, err = t.snapshots(ctx, "")
	return found, err
}

func (t sharedTag) readTag(ctx context.Context, tag string) (list, error) {
	raw, err := t.store.checkedManifest(ctx, t.name, tag)
	if errors.Is(err, ErrMissing) {
		return list{}, nil
	}
	if err != nil {
		return list{}, err
	}
	m, err := oci.ParseManifest(raw)
	if err != nil {
		return list{}, err
	}
	descriptors := m.Layers
	if t.suffix == referrersSuffix {
		descriptors = m.Manifests
	}
	found := list{manifest: &Artifact{MediaType: m.MediaType, Manifest: raw, Config: t.store.blobOf(t.name, m.Config, nil)}}
	for _, d := range descriptors {
		found.entries = append(found.entries, t.store.blobOf(t.name, d, nil))
	}
	return found, nil
}

// readBack returns what the tag holds after a write, and what other writes' snapshots hold.
func (t sharedTag) readBack(ctx context.Context, written list) (now list, others []Blob, err error) {
	err = parallel.Do(ctx, func(ctx context.Context) (err error) {
		now, err = t.read(ctx)
		return err
	}, func(ctx context.Context) (err error) {
		others, err = t.snapshots(ctx, t.snapshotTag(written.manifest))
		return err
	})
	return now, others, err
}

// unlisted returns the entries that only snapshots hold, because the tag could not change or their
// job was killed. A job takes its own from these, so that each try does not leave one more snapshot.
func (t sharedTag) unlisted(ctx context.Context, had list) ([]Blob, error) {
	if len(had.entries) == 0 || had.withheld != nil {
		return nil, nil
	}
	entries, err := t.snapshots(ctx, t.snapshotTag(had.manifest))
	return lacking(had.entries, entries), err
}

// snapshots returns the entries of all snapshots but one, less those that a clean-up has taken.
func (t sharedTag) snapshots(ctx context.Context, except string) ([]Blob, error) {
	tags, err := t.store.tags(ctx, t.name)
	if err != nil && !errors.Is(err, ErrMissing) {
		return nil, err
	}
	tags = slices.DeleteFunc(tags, func(tag string) bool { return tag == except || !t.isSnapshot(tag) })
	slices.Sort(tags)
	lists, err := parallel.Requests(ctx, tags, func(ctx context.Context, tag string) (list, error) {
		found, err := t.readTag(ctx, tag)
		if errors.Is(err, ErrWithheld) {
			return list{}, nil
		}
		return found, err
	})
	if err != nil {
		return nil, err
	}
	var entries []Blob
	for _, found := range lists {
		entries = union(entries, found.entries)
	}
	return t.withoutLost(ctx, entries)
}

func (t sharedTag) isSnapshot(tag string) bool {
	rest, hasPrefix := strings.CutPrefix(tag, fallbackTag(t.subject)+".")
	digits, hasSuffix := strings.CutSuffix(rest, t.suffix)
	return hasPrefix && hasSuffix && len(digits) == snapshotDigits
}

// withoutLost leaves out the entries that a clean-up has taken, since a registry refuses a manifest that names one.
func (t sharedTag) withoutLost(ctx context.Context, entries []Blob) ([]Blob, error) {
	kept, err := parallel.Requests(ctx, entries, func(ctx context.Context, entry Blob) ([]Blob, error) {
		var err error
		if t.suffix == referrersSuffix {
			err = t.store.probeManifest(ctx, t.name, entry.Digest.String())
		} else {
			err = t.store.probe(ctx, t.name, entry)
		}
		switch {
		case err == nil || errors.Is(err, ErrWithheld):
			return []Blob{entry}, nil
		case errors.Is(err, ErrMissing):
			return nil, nil
		}
		return nil, err
	})
	return slices.Concat(kept...), err
}
