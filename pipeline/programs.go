package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// answerTimeout bounds a program that is only asked for its help.
const answerTimeout = 20 * time.Second

// programs asks the release's own binaries what they know. It fetches nothing
// from an origin, and keeps each answer by the binary's digest.
type programs struct {
	*Session
	shipped  *Shipped
	commands []deploy.Command
	// found and copies hold each program's file, and the path from which it runs.
	found  once.Map[string, store.File]
	copies once.Map[string, string]
}

// imageOf returns the release's image that a reference names, whatever its registry.
func imageOf(w *workspace.Workspace, reference string) *workspace.Image {
	reference, _, _ = strings.Cut(reference, "@")
	if i := strings.LastIndexByte(reference, ':'); i > strings.LastIndexByte(reference, '/') {
		reference = reference[:i]
	}
	for ok := true; ok; _, reference, ok = strings.Cut(reference, "/") {
		if _, image, err := w.FindImage(reference); err == nil {
			return image
		}
	}
	return nil
}

func (p *programs) file(ctx context.Context, name string) (store.File, error) {
	return p.found.Get(name, func() (store.File, error) { return p.find(ctx, name) })
}

func (p *programs) find(ctx context.Context, name string) (store.File, error) {
	w, notFetched := p.Workspace(), errors.New("it has not been fetched; run `caasrel lock`")
	if arch := w.Options.Spec.Arch; arch != spec.HostArch() {
		return store.File{}, fmt.Errorf("it is built for %s", arch.Go)
	}
	for _, c := range w.Components {
		for _, item := range p.shipped.items[c] {
			switch {
			case path.Base(item.Name) != name || !item.Mode.IsRegular():
			case item.URL != "" && !p.Sources.AtHand(item.URL):
				return store.File{}, notFetched
			case item.URL != "":
				return p.Sources.File(ctx, item.URL)
			case item.Path != "":
				if f, err := p.Cache.Hash(ctx, item.Path); err != nil || isProgram(f) {
					return f, err
				}
			}
		}
	}
	for _, command := range p.commands {
		if image := imageOf(w, command.Image); command.Program == name && image != nil && image.Base != "" {
			if !p.Sources.AtHand(image.Base) {
				return store.File{}, notFetched
			}
			base, err := p.Sources.Base(ctx, image.Base, spec.HostArch().Go)
			if err != nil {
				return store.File{}, err
			}
			return p.extract(ctx, base, command.Path)
		}
	}
	return store.File{}, errors.New("it is not among the release's sources")
}

// isProgram tells a binary from a file of settings with the same name.
func isProgram(f store.File) bool {
	head := f.Head(4)
	return string(head) == "\x7fELF" || bytes.HasPrefix(head, []byte("#!"))
}

func (s *Session) extract(ctx context.Context, image *images.Artifact, program string) (store.File, error) {
	return s.Cache.Make(store.KeyOf("program", image.Digest, program), func(w io.Writer) error { return image.ExtractProgram(ctx, w, program) })
}

// runnable returns a path from which the file can be run under its own name.
func (s *Session) runnable(f store.File, name string) (string, error) {
	dir, err := os.MkdirTemp(s.Scratch, "bin")
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, name)
	if _, err := exec.LookPath(f.Path); err == nil {
		return program, os.Symlink(f.Path, program)
	}
	// No other goroutine may fork while the copy is open, or it cannot be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return program, f.CopyAs(program, 0o755)
}

func (p *programs) ask(ctx context.Context, name string, args ...string) (answer string, err error) {
	f, err := p.file(ctx, name)
	key := store.KeyOf("answer", f.Digest, name, args)
	if err != nil || p.Cache.Recall(key, &answer) {
		return answer, err
	}
	program, err := p.copies.Get(name, func() (string, error) { return p.runnable(f, name) })
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	cmd := process.Command(ctx, nil, program, args...)
	cmd.Dir = filepath.Dir(program)
	out, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran || ctx.Err() != nil {
		return "", fmt.Errorf("it does not run on this machine: %w", cmp.Or(errors.Unwrap(err), err))
	}
	p.Cache.Remember(key, string(out))
	return string(out), nil
}
