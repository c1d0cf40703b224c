package images

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
)

const refName = "org.opencontainers.image.ref.name"

// settleTime is how old a file must be before its modification time is trusted. A younger
// one could change again within the same clock tick.
const settleTime = 50 * time.Millisecond

// layoutIndex is a layout's index.json. It is parsed again only when the file has changed.
type layoutIndex struct {
	dir string
	mu  sync.Mutex
	// raw is the file as last seen, and stamp its state then, if it was older than settleTime.
	raw   []byte
	stamp fs.FileInfo
	// head is the index less its entries, which byRef has by name.
	head  v1.IndexManifest
	byRef map[string][]v1.Descriptor
	// held counts the batches that put off writing, and dirty says that there is something to write.
	held  int
	dirty bool
}

func (x *layoutIndex) path() string { return filepath.Join(x.dir, "index.json") }

func (x *layoutIndex) refresh() error {
	if x.held > 0 {
		return nil
	}
	info, err := os.Stat(x.path())
	if err == nil && x.stamp != nil && os.SameFile(info, x.stamp) && info.Size() == x.stamp.Size() && info.ModTime().Equal(x.stamp.ModTime()) {
		return nil
	}
	x.stamp = nil
	isSettled := err == nil && time.Since(info.ModTime()).Abs() > settleTime
	raw, err := safefile.Read(x.path())
	if errors.Is(err, fs.ErrNotExist) {
		err = x.parse([]byte(`{"schemaVersion":2,"mediaType":"` + types.OCIImageIndex + `"}`))
	} else if err == nil {
		err = x.parse(raw)
	}
	if err != nil {
		return problem.In(x.path(), "is no OCI index: %w", err).Hint("move the folder away, and write it again")
	}
	if isSettled {
		x.stamp = info
	}
	return nil
}

func (x *layoutIndex) parse(raw []byte) error {
	if x.raw != nil && bytes.Equal(raw, x.raw) {
		return nil
	}
	head := v1.IndexManifest{MediaType: types.OCIImageIndex}
	if err := json.Unmarshal(raw, &head); err != nil {
		return err
	}
	if head.SchemaVersion == 0 && head.Manifests == nil {
		return errors.New("it has no manifests")
	}
	x.byRef = map[string][]v1.Descriptor{}
	for _, d := range head.Manifests {
		x.byRef[d.Annotations[refName]] = append(x.byRef[d.Annotations[refName]], d)
	}
	head.SchemaVersion = 2
	head.Manifests = nil
	x.head = head
	x.raw = raw
	return nil
}

// find returns the digest that a name stands for.
func (x *layoutIndex) find(ref string) (string, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.refresh(); err != nil {
		return "", err
	}
	if len(x.byRef[ref]) == 0 {
		return "", ErrMissing
	}
	return x.byRef[ref][0].Digest.String(), nil
}

func (x *layoutIndex) refs() ([]string, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.refresh(); err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(x.byRef)), nil
}

func (x *layoutIndex) set(ref string, entry v1.Descriptor) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.refresh(); err != nil {
		return err
	}
	entry.Annotations = map[string]string{refName: ref}
	x.byRef[ref] = []v1.Descriptor{entry}
	x.dirty = true
	return x.flush()
}

func (x *layoutIndex) hold() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.refresh(); err != nil {
		return err
	}
	x.held++
	return nil
}

func (x *layoutIndex) release() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.held--
	return x.flush()
}

func (x *layoutIndex) flush() error {
	if x.held > 0 || !x.dirty {
		return nil
	}
	// Should the write fail, the next refresh reads the file again.
	x.raw = nil
	x.stamp = nil
	x.dirty = false
	index := x.head
	for _, ref := range slices.Sorted(maps.Keys(x.byRef)) {
		index.Manifests = append(index.Manifests, x.byRef[ref]...)
	}
	raw, err := json.MarshalIndent(index, "", "  ")
	if err != nil {
		return err
	}
	if err := safefile.Write(filepath.Join(x.dir, "oci-layout"), []byte(`{"imageLayoutVersion":"1.0.0"}`), 0o644); err != nil {
		return err
	}
	if err := safefile.Write(x.path(), raw, 0o644); err != nil {
		return err
	}
	x.raw = raw
	return nil
}
