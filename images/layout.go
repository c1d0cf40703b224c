package images

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/retry"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
)

const refName = "org.opencontainers.image.ref.name"

// Layout returns the OCI layout in dir. Its images are named NAME:TAG, or TAG
// alone for the name "". With a cache, a blob that is there already is known
// without being read.
func Layout(dir string, cache *store.Store) *Place {
	return &Place{backend: &layout{dir: dir, cache: cache}}
}

// IsLayout reports whether dir is an OCI layout.
func IsLayout(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "index.json"))
	return err == nil
}

type layout struct {
	dir   string
	cache *store.Store
	mu    sync.Mutex
}

func (l *layout) path(digest string) string {
	return filepath.Join(l.dir, "blobs", "sha256", filepath.Base(store.Hex(digest)))
}

func (l *layout) index() (v1.IndexManifest, error) {
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	path := filepath.Join(l.dir, "index.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return index, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &index)
	}
	if err != nil {
		return index, problem.In(path, "is no OCI index: %w", err).Hint("remove the folder, and write it again")
	}
	return index, nil
}

func qualified(name, tag string) string { return strings.TrimPrefix(name+":"+tag, ":") }

func (l *layout) manifest(ctx context.Context, name, reference string) ([]byte, error) {
	if !isDigest(reference) {
		index, err := l.index()
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(index.Manifests, func(d v1.Descriptor) bool { return d.Annotations[refName] == qualified(name, reference) })
		if i < 0 {
			return nil, ErrMissing
		}
		reference = index.Manifests[i].Digest.String()
	}
	body, err := l.blob(ctx, name, reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, oci.MaxDocument))
}

func (l *layout) blob(_ context.Context, _, digest string) (io.ReadCloser, error) {
	f, err := os.Open(l.path(digest))
	if err != nil {
		return nil, problem.In(l.dir, "the blob %s %w", digest, ErrMissing).Hint("write the layout again")
	}
	return f, nil
}

func (l *layout) tags(_ context.Context, name string) (tags []string, err error) {
	index, err := l.index()
	for _, d := range index.Manifests {
		if tag, ok := strings.CutPrefix(d.Annotations[refName], qualified(name, "")); ok {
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
	if err := safefile.Write(l.path(a.Digest), a.Manifest, 0o644); err != nil {
		return err
	}
	if isDigest(reference) {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	index, err := l.index()
	if err != nil {
		return err
	}
	entry := a.Descriptor()
	entry.Annotations = map[string]string{refName: qualified(name, reference)}
	byName := func(a, b v1.Descriptor) int { return strings.Compare(a.Annotations[refName], b.Annotations[refName]) }
	index.Manifests = slices.DeleteFunc(index.Manifests, func(d v1.Descriptor) bool { return byName(d, entry) == 0 })
	index.Manifests = append(index.Manifests, entry)
	slices.SortFunc(index.Manifests, byName)
	data, err := json.MarshalIndent(index, "", "  ")
	if err != nil {
		return err
	}
	if err := safefile.Write(filepath.Join(l.dir, "oci-layout"), []byte(`{"imageLayoutVersion":"1.0.0"}`), 0o644); err != nil {
		return err
	}
	return safefile.Write(filepath.Join(l.dir, "index.json"), data, 0o644)
}
