package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/executable"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// answerTimeout bounds a program that is only asked for its help.
const answerTimeout = 20 * time.Second

// briefRun spares a Go program that only answers a question a third of its CPU time.
var briefRun = []string{"GOGC=off", "GOMEMLIMIT=256MiB", "GOMAXPROCS=1"}

// program is a file that is fetched only if it has to run.
type program struct {
	store.Blob
	fetch func(context.Context) (store.File, error)
}

func atHand(f store.File) program {
	return program{f.Blob, f.Local}
}

// programs asks the release's own binaries what they know. It fetches nothing
// from an origin, and keeps each answer by the binary's digest.
type programs struct {
	Request
	text *render.Text
	// contents is nil if nothing was built.
	contents *Contents
	// found and paths hold each program, and the path from which it runs.
	found once.Map[string, program]
	paths once.Map[string, string]
}

func newPrograms(req Request, text *render.Text, contents *Contents) *programs {
	return &programs{Request: req, text: text, contents: contents}
}

// imageOf returns the release's image that a reference names, whatever its registry.
func imageOf(w *workspace.Workspace, reference string) *workspace.Image {
	reference, _, _ = strings.Cut(reference, "@")
	if i := strings.LastIndexByte(reference, ':'); i > strings.LastIndexByte(reference, '/') {
		reference = reference[:i]
	}
	for more := true; more; _, reference, more = strings.Cut(reference, "/") {
		if _, image, err := w.FindImage(reference); err == nil {
			return image
		}
	}
	return nil
}

var (
	errNotFetched = errors.New("it has not been fetched; run `caasrel lock`")
	errNotShipped = errors.New("it is not among the release's sources")
)

func (p *programs) find(ctx context.Context, commands []deploy.Command, name string) (program, error) {
	if p.contents != nil {
		found, err := p.findPacked(ctx, commands, name)
		if !errors.Is(err, errNotShipped) {
			return found, err
		}
	}
	f, err := p.findInput(ctx, commands, name)
	return atHand(f), err
}

// findPacked looks in the RPMs and images for this machine's architecture.
func (p *programs) findPacked(ctx context.Context, commands []deploy.Command, name string) (program, error) {
	runsHere := func(w *workspace.Workspace) bool { return w.Options.Spec.Arch == spec.HostArch() }
	for _, l := range p.contents.listings {
		if !slices.ContainsFunc(l.workspaces, runsHere) {
			continue
		}
		for _, file := range slices.Sorted(maps.Keys(l.programs)) {
			isSettings := strings.HasPrefix(file, "/etc/") || strings.Contains(file, "completion")
			if path.Base(file) == name && !isSettings && (name != "kubectl" || p.isLocked(name, l.programs[file].Digest)) {
				return l.programs[file], nil
			}
		}
	}
	for _, command := range commands {
		declared := imageOf(p.text.Workspace, command.Image)
		if command.Program != name || declared == nil || declared.Archive == "" && !p.contents.reuses(declared.Name) {
			continue
		}
		if image := p.contents.image(declared.Name); image != nil {
			f, err := extract(ctx, p.Cache, image, command.Path)
			return atHand(f), err
		}
	}
	return program{}, errNotShipped
}

// isLocked reports whether the lock has a digest for a source of that name.
func (p *programs) isLocked(name, digest string) bool {
	for _, items := range p.text.Items {
		for _, item := range items {
			if item.URL != "" && path.Base(item.Name) == name && p.Sources.Pin(read.SourceName(p.text.Workspace, item.URL)) == digest {
				return true
			}
		}
	}
	return false
}

// image returns a built image for this machine's architecture, or nil.
func (c *Contents) image(name string) *oci.Artifact {
	for _, image := range c.artifacts.Images {
		if image.Name == name {
			return image.For(spec.HostArch().Go)
		}
	}
	return nil
}

func (c *Contents) reuses(name string) bool {
	return slices.ContainsFunc(c.artifacts.Images, func(image *pack.Image) bool { return image.Name == name && image.Reused })
}

// findInput looks among the workspace's sources and base images.
func (p *programs) findInput(ctx context.Context, commands []deploy.Command, name string) (store.File, error) {
	w := p.text.Workspace
	if arch := w.Options.Spec.Arch; arch != spec.HostArch() {
		return store.File{}, fmt.Errorf("it is built for %s", arch.Go)
	}
	for _, c := range w.Components {
		for _, item := range p.text.Items[c.Name] {
			switch {
			case path.Base(item.Name) != name || !item.Mode.IsRegular():
			case item.URL != "" && !p.Sources.AtHand(item.URL):
				return store.File{}, errNotFetched
			case item.URL != "":
				return p.Sources.File(ctx, item.URL)
			case item.Path != "":
				if f, err := p.Cache.Hash(ctx, item.Path); err != nil || isProgram(f) {
					return f, err
				}
			}
		}
	}
	for _, command := range commands {
		image := imageOf(w, command.Image)
		if command.Program != name || image == nil {
			continue
		}
		lineage, err := w.Lineage(image)
		if err != nil {
			return store.File{}, err
		}
		if image = lineage[len(lineage)-1]; image.Base == "" {
			continue
		}
		if !p.Sources.AtHand(image.Base) {
			return store.File{}, errNotFetched
		}
		base, err := p.Sources.Base(ctx, image.Base, spec.HostArch().Go)
		if err != nil {
			return store.File{}, err
		}
		return extract(ctx, p.Cache, base, command.Path)
	}
	return store.File{}, errNotShipped
}

// isProgram tells a binary from a file of settings with the same name.
func isProgram(f store.File) bool {
	head := f.Head(4)
	return string(head) == "\x7fELF" || bytes.HasPrefix(head, []byte("#!"))
}

func extract(ctx context.Context, cache *store.Store, image *oci.Artifact, command string) (store.File, error) {
	fetched := *image
	fetched.Layers = nil
	// The key leaves out the manifest, which differs in each version.
	var layers []string
	for _, layer := range image.Layers {
		layers = append(layers, layer.Digest.String())
		if layer.MountSource != "" {
			layer = layer.Through(cache) // What is run must have its digest checked first.
		}
		fetched.Layers = append(fetched.Layers, layer)
	}
	return cache.Make(store.KeyOf("program", layers, command), func(w io.Writer) error { return fetched.ExtractProgram(ctx, w, command) })
}

// runnable returns a path from which the file can be run under its own name.
func runnable(f store.File, scratch, name string) (string, error) {
	dir, err := os.MkdirTemp(scratch, "bin")
	if err != nil {
		return "", err
	}
	named := filepath.Join(dir, name)
	if _, err := exec.LookPath(f.Path); err == nil {
		return named, os.Symlink(f.Path, named)
	}
	// No other goroutine may fork while the copy is open, or it cannot be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return named, f.CopyAs(named, 0o755)
}

func (p *programs) ask(ctx context.Context, commands []deploy.Command, name string, args ...string) (answer string, err error) {
	found, err := p.found.Get(name, func() (program, error) { return p.find(ctx, commands, name) })
	if err != nil {
		return "", err
	}
	key := store.RemoteKey{File: found.Blob, Key: store.KeyOf("answer", found.Digest, name, args)}
	if p.Cache.GetResult(key.Key, &answer) {
		p.share(key, args, answer)
		return answer, nil
	}
	if _, ok := p.Cache.Remote.Get(ctx, key, &answer); ok {
		p.Cache.PutResult(key.Key, answer)
		return answer, nil
	}
	file, err := p.paths.Get(name, func() (string, error) {
		f, err := found.fetch(ctx)
		if err != nil {
			return "", err
		}
		return runnable(f, p.Scratch, name)
	})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var output bytes.Buffer
	err = p.runConfined(ctx, sandbox.Command{
		Path: file, Args: append([]string{file}, args...), Env: briefRun, Dir: filepath.Dir(file), Stdout: &output, Stderr: &output,
	})
	exit, ran := errors.AsType[*sandbox.ExitError](err)
	if defect := defectOf(file, err); defect != "" {
		return "", rules.NoProgramError(defect)
	}
	if err != nil && !ran {
		return "", fmt.Errorf("it does not run on this machine: %w", cmp.Or(errors.Unwrap(err), err))
	}
	answer = output.String()
	// A program that was killed, or lacks a library, tells of this machine and not of itself.
	if (exit == nil || exit.Signal == "" && exit.Code != cannotLoad) && !strings.Contains(answer, "GLIBC_") {
		if isPlain(args) || !p.Site.Vault.IsUsed() {
			p.Cache.PutResult(key.Key, answer)
		}
		p.share(key, args, answer)
	}
	return answer, nil
}

// defectOf says why a file whose run failed starts on no machine, or returns "".
func defectOf(file string, failure error) string {
	if failure == nil {
		return ""
	}
	content, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer content.Close()
	facts := executable.Read(content)
	return facts.Defect()
}

// runConfined runs a shipped program in the sandbox, since a spec's scripts may have made it.
func (p *programs) runConfined(ctx context.Context, command sandbox.Command) error {
	scratch, err := os.MkdirTemp(p.Scratch, "ask")
	if err != nil {
		return err
	}
	box, err := p.text.Workspace.BareSandbox().Prepare(scratch, nil)
	if err != nil {
		return err
	}
	box.Readable(command.Dir, command.Path)
	_, err = sandbox.Run(ctx, box.Policy, command)
	return err
}

// cannotLoad is the exit code of a program whose shared library is missing.
const cannotLoad = 127

// isPlain reports whether a question holds no value, which its answer might repeat.
func isPlain(args []string) bool { return len(args) == 1 && !strings.Contains(args[0], "=") }

// share offers an answer to other machines, unless it may repeat a value from a site's variables.
func (p *programs) share(key store.RemoteKey, args []string, answer string) {
	if isPlain(args) || !p.SiteIsGiven {
		p.Cache.Remote.Put(key, answer, store.Blob{})
	}
}
