package rpmfile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/rpmchunk"
	"github.com/caasrel/caasrel/spec"
)

func filled(word string, size int) string { return strings.Repeat(word, size/len(word)+1)[:size] }

// sampleFiles have sizes on both sides of LargeFile, and of cpio's padding.
var sampleFiles = map[string]string{
	"/a/almost":     filled("almost", rpmchunk.LargeFile-1),
	"/a/empty":      "",
	"/a/exact":      filled("exact", rpmchunk.LargeFile),
	"/a/odd":        filled("odd", rpmchunk.LargeFile+3),
	"/a/small":      "small",
	"/large-link/1": filled("linked", rpmchunk.LargeFile+1),
	"/large-link/2": filled("linked", rpmchunk.LargeFile+1),
	"/small-link/1": "one content",
	"/small-link/2": "one content",
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func packSample(t *testing.T, codec compress.Codec) rpmchunk.RPM {
	t.Helper()
	cache := store.Open(t.Context(), t.TempDir(), t.TempDir(), false)
	path := filepath.Join(t.TempDir(), "a.spec")
	must(t, os.WriteFile(path, []byte("Name: a\nVersion: 1\nRelease: 1\nSummary: A\nLicense: MIT\n%description\n"), 0o644))
	parsed, err := spec.Parse(path, spec.Options{})
	must(t, err)
	files := []*File{
		{Path: "/a", Mode: TypeDir | 0o755},
		{Path: "/a/a-ghost", Mode: TypeRegular | 0o644, Flags: Ghost},
		{Path: "/a/a-symlink", Mode: TypeLink | 0o777, Link: "small", Size: 5},
	}
	inodes := map[string]uint64{"/large-link/1": 1, "/large-link/2": 1, "/small-link/1": 2, "/small-link/2": 2}
	for _, name := range slices.Sorted(maps.Keys(sampleFiles)) {
		content, err := cache.PutBytes([]byte(sampleFiles[name]))
		must(t, err)
		files = append(files, &File{Path: name, Mode: TypeRegular | 0o644, Content: content, Size: content.Size, Inode: inodes[name]})
	}
	packed, err := Pack(t.Context(), cache, Package{Package: parsed.Main(), Arch: "noarch", Contents: files, Time: time.Unix(1, 0), Codec: codec})
	must(t, err)
	chunks, err := packed.Chunks(cache, nil)
	must(t, err)
	return chunks
}

func TestChunksGiveBackTheirFiles(t *testing.T) {
	for _, format := range []compress.Format{compress.Zstd, compress.Gzip, compress.XZ, compress.None} {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			chunks := packSample(t, compress.Codec{Format: format, Level: 1})
			if len(chunks) != 7 {
				t.Fatalf("got %d chunks, want 3 large files and the 4 around them", len(chunks))
			}
			whole, err := io.ReadAll(oci.Join(t.Context(), chunks))
			must(t, err)
			for name, rpm := range map[string]rpmchunk.RPM{"cut": chunks, "whole": {oci.InMemory(rpmchunk.RestType, whole)}} {
				t.Run(name, func(t *testing.T) {
					expectWalk(t, rpm)
					expectExtract(t, rpm)
				})
			}
		})
	}
}

func expectWalk(t *testing.T, rpm rpmchunk.RPM) {
	t.Helper()
	got := map[string]string{}
	must(t, rpm.Walk(t.Context(), func(f rpmchunk.File, open func() (io.Reader, error)) error {
		content, err := open()
		if err != nil {
			return err
		}
		data, err := io.ReadAll(content)
		if f.Digest != store.Digest(data) || f.Size != int64(len(data)) {
			t.Errorf("%s is not the content that its header names", f.Path)
		}
		got[f.Path] = string(data)
		return err
	}))
	want := maps.Clone(sampleFiles)
	delete(want, "/large-link/1") // A large content is visited under its last name alone.
	if !maps.Equal(got, want) {
		t.Errorf("the files or their contents differ: got %v, want %v", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
}

func expectExtract(t *testing.T, rpm rpmchunk.RPM) {
	t.Helper()
	for _, name := range []string{"/a/empty", "/a/odd", "/large-link/1", "/small-link/1"} {
		var got bytes.Buffer
		must(t, rpm.Extract(t.Context(), &got, store.Digest([]byte(sampleFiles[name]))))
		if got.String() != sampleFiles[name] {
			t.Errorf("%s came out with other content", name)
		}
	}
	if err := rpm.Extract(t.Context(), io.Discard, store.Digest([]byte("absent"))); err == nil {
		t.Error("a file that the RPM lacks was extracted")
	}
}

func TestALargeFileIsReadOnlyIfOpened(t *testing.T) {
	chunks := packSample(t, compress.Codec{Format: compress.Zstd, Level: 1})
	errOpened := errors.New("opened")
	for i, chunk := range chunks {
		if chunk.MediaType == rpmchunk.FileType {
			chunks[i].Open = func(context.Context) (io.ReadCloser, error) { return nil, errOpened }
		}
	}
	var got bytes.Buffer
	must(t, chunks.Extract(t.Context(), &got, store.Digest([]byte("one content"))))
	if got.String() != "one content" {
		t.Errorf("got %q from behind the large files", got.String())
	}
	err := chunks.Extract(t.Context(), io.Discard, store.Digest([]byte(sampleFiles["/a/odd"])))
	if !errors.Is(err, errOpened) {
		t.Errorf("got %v, want the chunk's own error", err)
	}
}

func TestAMissingLastChunkIsAnError(t *testing.T) {
	chunks := packSample(t, compress.Codec{Format: compress.Zstd, Level: 1})
	err := chunks[:len(chunks)-1].Walk(t.Context(), func(rpmchunk.File, func() (io.Reader, error)) error { return nil })
	if err == nil {
		t.Error("a truncated RPM was walked to its end")
	}
}
