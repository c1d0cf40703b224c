package textfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestPipeCanBeReadTwice(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	_, err = w.WriteString("a: 1\n")
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if text, err := Read(fmt.Sprint("/dev/fd/", r.Fd())); text != "a: 1\n" {
			t.Errorf("got %q, %v", text, err)
		}
	}
}

func TestPipeWithNoWriterIsRefused(t *testing.T) {
	defer func(old time.Duration) { writerPatience = old }(writerPatience)
	writerPatience = time.Millisecond
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); !errors.Is(err, errNoWriter) {
		t.Errorf("got %v", err)
	}
}
