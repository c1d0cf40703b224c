package safefile

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestLockWaitsOnlyForOthers(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	var holder Holder
	own, stopOwn := context.WithCancel(t.Context())
	defer stopOwn()
	for _, path := range []string{dir, link} {
		unlock, err := holder.Lock(own, path, stopOwn)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		defer unlock()
	}
	other, stopOther := context.WithCancel(t.Context())
	defer stopOther()
	if _, err := Lock(other, link, stopOther); !errors.Is(err, context.Canceled) {
		t.Errorf("another holder got %v", err)
	}
}

func TestPipesBlockNothing(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	_, readErr := Read(pipe)
	_, lockErr := Lock(t.Context(), pipe, nil)
	if readErr == nil || lockErr == nil || MayReplace(pipe, func(string) bool { return true }) == nil {
		t.Errorf("a pipe passed for a file: %v, %v", readErr, lockErr)
	}
	output, err := OutputAt(pipe, nil)
	if err != nil {
		t.Fatal(err)
	}
	fill := func(w io.Writer) error {
		_, err := io.WriteString(w, "result")
		return err
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := output.Write(ended, fill); !errors.Is(err, context.Canceled) {
		t.Errorf("with no reader: %v", err)
	}
	reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if err := output.Write(t.Context(), fill); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(reader); string(got) != "result" {
		t.Errorf("got %q, %v", got, err)
	}
}
