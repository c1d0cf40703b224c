package images

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/retry"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
)

// Layout returns the OCI layout in dir. Its images are named NAME:TAG, or TAG
// alone for the name "".
func Layout(dir string) *Store { return CachedLayout(dir, nil) }

// CachedLayout is Layout with the local cache, which knows the digests of
// unchanged files. A blob that the layout has already is then not read again.
func CachedLayout(dir string, cache *store.Store) *Store {
	return &Store{backend: &layout{dir: dir, cache: cache, index: layoutIndex{dir: dir}}}
}

// IsLayout reports whether dir is an OCI layout.
func IsLayout(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "index.json"))
	return err == nil
}

type layout struct {
	dir   string
	cache *store.Store
	index layoutIndex
}

func (l *layout) path(digest string) string {
	return filepath.Join(l.dir, "blobs", "sha256", filepath.Base(store.Hex(digest)))
}

func qualified(name, tag string) string { return strings.TrimPrefix(name+":"+tag, ":") }

func (l *layout) manifest(ctx context.Context, name, reference string) ([]byte, error) {
	if !isDigest(reference) {
		digest, err := l.index.find(qualified(name, reference))
		if err != nil {
			return nil, err
		}
		reference = digest
	}
	body, err := l.blob(ctx, name, reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, oci.MaxDocument))
}

func (l *layout) probeManifest(ctx context.Context, name, reference string) error {
	_, err := l.manifest(ctx, name, reference)
	return err
}

func (l *layout) blob(_ context.Context, _, digest string) (io.ReadCloser, error) {
	f, err := safefile.Open(l.path(digest))
	if err != nil {
		return nil, problem.In(l.dir, "the blob %s %w", digest, ErrMissing).Hint("write the layout again")
	}
	return f, nil
}

func (l *layout) tags(_ context.Context, name string) (tags []string, err error) {
	refs, err := l.index.refs()
	for _, ref := range refs {
		if tag, ok := strings.CutPrefix(ref, qualified(name, "")); ok {
			tags = append(tags, tag)
		}
	}
	return tags, err
}

func (l *layout) putBlob(ctx context.Context, _ string, b Blob) error {
	path := l.path(b.Digest.String())
	hashFile := store.HashOnce
	if l.cache != nil {
		hashFile = l.cache.Hash
	}
	if f, err := hashFile(ctx, path); err == nil && f.Digest == b.Digest.String() {
		return nil
	}
	progress.Expect(ctx, b.Size)
	return retry.Do(ctx, "copy "+b.Digest.String(), func() error {
		return safefile.Stream(path, 0o644, func(w io.Writer) error { return b.CopyTo(ctx, w) })
	})
}

func (l *layout) putManifest(_ context.Context, name, reference string, a *Artifact) error {
	if err := safefile.Write(l.path(a.Digest()), a.Manifest, 0o644); err != nil {
		return err
	}
	if isDigest(reference) {
		return nil
	}
	return l.index.set(qualified(name, reference), a.Descriptor())
}

func (l *layout) putAtOnce(ctx context.Context, name, reference string, a *Artifact) error {
	return l.putManifest(ctx, name, reference, a)
}

// Batch runs work, and writes a layout's index once at its end rather than for
// each tag. For a registry it just runs work.
func (s *Store) Batch(work func() error) error {
	l, ok := s.backend.(*layout)
	if !ok {
		return work()
	}
	if err := l.index.hold(); err != nil {
		return err
	}
	err := work()
	return cmp.Or(err, l.index.release())
}

// probeBlob asks nothing, since whoever checks a layout reads its blobs.
func (*layout) probeBlob(context.Context, string, string) error { return nil }
