package images

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/caasrel/caasrel/internal/parallel"
)

// errNoReferrersAPI says that referrers are listed under the fallback tag.
var errNoReferrersAPI = errors.New("no referrers API")

// referrers lists the manifests that name one digest as their subject.
type referrers struct {
	list
	fallback sharedTag
	// underTag is set if the list is under the fallback tag, which the client must update itself.
	underTag bool
}

// fallbackTag holds the list of a digest's referrers where there is no API for it.
func fallbackTag(digest string) string { return strings.Replace(digest, ":", "-", 1) }

func (s *Store) referrersOf(ctx context.Context, name, digest string) (referrers, error) {
	found := referrers{fallback: sharedTag{s, name, digest, referrersSuffix}}
	descriptors, err := s.listReferrers(ctx, name, digest)
	for _, d := range descriptors {
		found.entries = append(found.entries, Blob{Descriptor: d})
	}
	if errors.Is(err, errNoReferrersAPI) {
		found.underTag = true
		found.list, err = found.fallback.read(ctx)
	}
	return found, err
}

// addReferrers writes the fallback tag once for all of them, because a registry
// with immutable tags takes one write.
func (s *Store) addReferrers(ctx context.Context, had referrers, added []*Artifact, signer Signer) error {
	name := had.fallback.name
	entries, err := parallel.Map(ctx, added, func(ctx context.Context, a *Artifact) (Blob, error) {
		err := s.putWithSignature(ctx, name, a, signer, func(ctx context.Context) error {
			if err := s.putBlobs(ctx, name, a); err != nil {
				return err
			}
			return s.putReferrer(ctx, name, a)
		})
		if err != nil {
			return Blob{}, err
		}
		entry, err := referrerEntry(a)
		return Blob{Descriptor: entry}, err
	})
	if err == nil && had.underTag {
		_, err = had.fallback.add(ctx, had.list, list{entries: entries}, signer)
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
