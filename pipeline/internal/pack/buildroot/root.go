// Package buildroot unpacks a distribution's image, installs RPMs in it, and runs its
// programs in the sandbox. It needs no daemon and no root rights, and fetches nothing.
package buildroot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/internal/store"
)

// Root is a file system that no command changes.
type Root struct {
	// Name is the image's reference.
	Name string

	cache   *store.Store
	scratch string
	arch    string
	env     []string
	// layers are folders of the cache, the topmost first, and key stands for their content.
	layers []string
	key    store.Key
}

// Command is a program of the root. What it writes outside of its mounts is thrown away.
type Command struct {
	Args []string
	// Env adds to the image's variables.
	Env     []string
	Dir     string
	Mounts  []sandbox.Mount
	Network bool
	// Stdout, if set, takes that stream out of Failure.Output.
	Stdout io.Writer
}

// Failure is the error of a program that ran, and failed.
type Failure struct {
	*sandbox.ExitError
	// Output has its last lines.
	Output []string
}

// Excerpt returns some of the last lines, as an error shows them.
func (f *Failure) Excerpt(lines int) string {
	return process.Excerpt(f.Output[max(0, len(f.Output)-lines):])
}

// Run runs a command, and returns the last lines of its output.
func (r *Root) Run(ctx context.Context, command Command) (output []string, err error) {
	dir, err := os.MkdirTemp(r.scratch, "root")
	if err != nil {
		return nil, safefile.Explain(r.scratch, err)
	}
	// Nothing waits for this: the caller removes all of scratch in the end.
	defer func() { go safefile.RemoveTree(dir) }()
	return r.runIn(ctx, dir, command)
}

// changesDir is the folder below runIn's that takes what the command writes.
const changesDir = "changes"

func (r *Root) runIn(ctx context.Context, dir string, command Command) (output []string, err error) {
	// The sandbox mounts paths as they are.
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	root := &sandbox.Root{Layers: r.layers, Changes: filepath.Join(dir, changesDir), Work: filepath.Join(dir, "work"), Volatile: true}
	if err := errors.Join(os.Mkdir(root.Changes, 0o755), os.Chmod(root.Changes, 0o755), os.Mkdir(root.Work, 0o700)); err != nil {
		return nil, safefile.Explain(dir, err)
	}
	// The kernel leaves a folder there that not even its owner can list.
	defer safefile.RemoveTree(root.Work)
	policy := sandbox.Policy{Kind: sandbox.Namespaces, Root: root, Network: command.Network, Mounts: command.Mounts}
	if command.Network {
		for _, path := range []string{"/etc/resolv.conf", "/etc/hosts"} {
			policy.Mounts = append(slices.Clip(policy.Mounts), sandbox.Mount{Path: path, At: path, Access: sandbox.Read})
		}
	}
	var tail process.Tail
	stdout := command.Stdout
	if stdout == nil {
		stdout = &tail
	}
	_, err = sandbox.Run(ctx, policy, sandbox.Command{
		Path: "/bin/sh", Args: append([]string{"sh", "-c", `umask 022 && exec "$@"`, "sh"}, command.Args...),
		Env: process.Unique(slices.Concat(r.env, command.Env)), Dir: command.Dir, Stdout: stdout, Stderr: &tail,
	})
	output = tail.Lines(200)
	return output, r.explain(ctx, command.Args[0], output, err)
}

// notFound is the shell's status for a program that does not exist.
const notFound = 127

func (r *Root) explain(ctx context.Context, program string, output []string, err error) error {
	exit, ran := errors.AsType[*sandbox.ExitError](err)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case ran && exit.Code == notFound:
		return problem.New("the build root %s has no %s", r.Name, program).Hint("install rpm-build and dnf in that image")
	case ran:
		return &Failure{exit, output}
	case strings.Contains(err.Error(), "exec format error"):
		return problem.New("this machine cannot run the programs of the build root %s, which are for %s", r.Name, r.arch).
			Hint("lock and build on a native builder for each architecture, with `build --no-push`, and join the parts with `caasrel merge`")
	}
	return problem.New("the build root %s cannot be entered: %w", r.Name, err).
		Hint("check that the image has /bin/sh, and that TMPDIR and CAASREL_CACHE are on a disk that can hold an overlay, such as a volume")
}

// rpmCommand returns the command that installs some RPMs.
func rpmCommand(rpms []store.File, options ...string) Command {
	command := Command{Args: append([]string{"rpm", "--upgrade", "--oldpackage", "--replacepkgs", "--nosignature"}, options...)}
	for i, rpm := range rpms {
		at := fmt.Sprintf("/dev/shm/%d.rpm", i) // A mount point there leaves no trace in the root.
		command.Args = append(command.Args, at)
		command.Mounts = append(command.Mounts, sandbox.Mount{Path: rpm.Path, At: at, Access: sandbox.Read})
	}
	return command
}

// Install returns the root with some RPMs installed. Their signatures were checked when they were locked.
func (r *Root) Install(ctx context.Context, rpms []store.File) (*Root, error) {
	if len(rpms) == 0 {
		return r, nil
	}
	command := rpmCommand(rpms)
	var digests []string
	for _, rpm := range rpms {
		digests = append(digests, rpm.Digest)
	}
	next := *r
	next.key = store.KeyOf("installed root", r.key, digests)
	dir, err := r.cache.Tree(ctx, next.key, func(dir string) error {
		return progress.Do(ctx, "install in "+r.Name, func(ctx context.Context) error {
			_, err := r.runIn(ctx, dir, command)
			return err
		})
	})
	if failure, ok := errors.AsType[*Failure](err); ok {
		return nil, problem.New("rpm cannot install the BuildRequires in the build root %s%s", r.Name, failure.Excerpt(12)).
			Hint("add what is missing to BuildRequires, or run `caasrel lock --update`")
	}
	next.layers = append([]string{filepath.Join(dir, changesDir)}, r.layers...)
	return &next, err
}
