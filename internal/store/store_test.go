package store

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/safefile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tamper changes a file's last byte but one, and keeps its size and modification time.
func tamper(t *testing.T, path string) []byte {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err)
	settle(t, path)
	data[len(data)-2] ^= 1
	must(t, os.WriteFile(path, data, 0o644))
	must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	return data
}

// settle waits for the file system's clock to pass the file's last change.
func settle(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	for !stampOf(info).settled(time.Now()) {
		time.Sleep(5 * time.Millisecond)
	}
}

func TestChangeWithSameSizeAndTimeIsNoticed(t *testing.T) {
	s, path := Open(t.Context(), t.TempDir(), t.TempDir(), false), filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, make([]byte, worthStamping), 0o644))
	settle(t, path)
	before, err := s.Hash(t.Context(), path)
	must(t, err)
	if !s.GetResult(KeyOf("stamp", before.state.stamp), new(Blob)) {
		t.Fatal("the digest was not kept")
	}
	want := Digest(tamper(t, path))
	if after, err := s.Hash(t.Context(), path); err != nil || after.Digest != want {
		t.Errorf("got %s, %v; want %s", after.Digest, err, want)
	}
	if before.CopyTo(io.Discard) == nil {
		t.Error("a changed file was read under its old digest")
	}
}

func TestDamageIsAMiss(t *testing.T) {
	for _, size := range []int{10, worthStamping} {
		dir, key, content, made := t.TempDir(), KeyOf("test"), make([]byte, size), 0
		check := func(when string, fresh bool, want int) {
			t.Helper()
			f, err := Open(t.Context(), dir, t.TempDir(), fresh).Make(key, func(w io.Writer) error {
				made++
				_, err := w.Write(content)
				return err
			})
			must(t, err)
			if got, err := f.Bytes(); err != nil || !bytes.Equal(got, content) || made != want {
				t.Fatalf("%d bytes, %s: made %d times, want %d; digest %s, %v", size, when, made, want, Digest(got), err)
			}
		}
		check("first", false, 1)
		check("again", false, 1)
		tamper(t, filepath.Join(dir, blobs, Hex(Digest(content))))
		check("damaged blob", false, 2)
		tamper(t, filepath.Join(dir, results, string(key)))
		check("damaged result", false, 3)
		check("mended", false, 3)
		check("fresh", true, 4)
	}
}

// Writers of one content replace each other's file. No reader may take that for damage.
func TestBlobThatOthersWriteAgainIsFound(t *testing.T) {
	cache := Open(t.Context(), t.TempDir(), t.TempDir(), false)
	data := []byte("the same for every writer")
	blob, err := cache.PutBytes(data)
	must(t, err)

	var writers errgroup.Group
	var done atomic.Bool
	writers.Go(func() error {
		defer done.Store(true)
		for range 500 {
			if err := safefile.Stream(blob.Path, 0o755, blob.CopyTo); err != nil {
				return err
			}
		}
		return nil
	})
	misses := 0
	for !done.Load() {
		if _, ok := cache.Get(blob.Digest); !ok {
			misses++
		}
	}
	must(t, writers.Wait())
	if misses > 0 {
		t.Errorf("an intact blob was missed %d times", misses)
	}
}
