package images

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
)

// errNoReferrersAPI says that referrers are listed under the fallback tag.
var errNoReferrersAPI = errors.New("no referrers API")

// referrers lists the manifests that name one digest as their subject.
type referrers struct {
	name, subject string
	entries       []v1.Descriptor
	// underTag is set if the list is under the fallback tag, which the client must update itself.
	underTag bool
}

// fallbackTag holds the list of a digest's referrers where there is no API for it.
func fallbackTag(digest string) string { return strings.Replace(digest, ":", "-", 1) }

func (s *Store) referrersOf(ctx context.Context, name, digest string) (referrers, error) {
	entries, err := s.listReferrers(ctx, name, digest)
	list := referrers{name: name, subject: digest, entries: entries}
	if !errors.Is(err, errNoReferrersAPI) {
		return list, err
	}
	list.underTag = true
	raw, err := s.manifest(ctx, name, fallbackTag(digest))
	if errors.Is(err, ErrMissing) {
		return list, nil
	}
	if err != nil {
		return list, err
	}
	index, err := oci.ParseManifest(raw)
	list.entries = index.Manifests
	return list, err
}

// addReferrers writes the fallback tag once for all of them, because a registry
// with immutable tags takes one write.
func (s *Store) addReferrers(ctx context.Context, list referrers, added []*Artifact) error {
	entries := slices.Clone(list.entries)
	for _, a := range added {
		if err := s.putBlobs(ctx, list.name, a); err != nil {
			return err
		}
		if err := s.putReferrer(ctx, list.name, a); err != nil {
			return err
		}
		entry, err := referrerEntry(a)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(entries, func(d v1.Descriptor) bool { return d.Digest == entry.Digest }) {
			entries = append(entries, entry)
		}
	}
	if !list.underTag || len(entries) == len(list.entries) {
		return nil
	}
	raw, err := json.Marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: entries})
	if err != nil {
		return err
	}
	tag := fallbackTag(list.subject)
	err = s.putManifest(ctx, list.name, tag, &Artifact{MediaType: types.OCIImageIndex, Manifest: raw})
	if isRefusedTag(err) && len(list.entries) > 0 {
		return problem.New("%s %w: %w", s.Reference(list.name, tag), ErrImmutable, err).
			Hint("if the registry's tags are immutable, sign with the first key, or have that tag deleted")
	}
	return err
}

// referrerEntry describes a manifest as the referrers API would.
func referrerEntry(a *Artifact) (v1.Descriptor, error) {
	var manifest v1.Manifest
	err := json.Unmarshal(a.Manifest, &manifest)
	entry := a.Descriptor()
	entry.ArtifactType = manifest.ArtifactType
	entry.Annotations = manifest.Annotations
	return entry, err
}

func (l *layout) listReferrers(context.Context, string, string) ([]v1.Descriptor, error) {
	return nil, errNoReferrersAPI
}

func (l *layout) putReferrer(ctx context.Context, name string, a *Artifact) error {
	return l.putManifest(ctx, name, a.Digest(), a)
}
