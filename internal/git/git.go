// Package git asks the git program about the repository around a workspace.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
)

// Repo is a folder in which git runs.
type Repo struct {
	Dir string
	Env []string
}

func (r Repo) run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.Dir, r.Env, stdin, stdout, &stderr
	err := cmd.Run()
	if errors.Is(err, exec.ErrNotFound) {
		return problem.New("this needs git, which is not installed").Hint("install git")
	} else if err != nil {
		return problem.New("git %s failed: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return nil
}

func (r Repo) output(ctx context.Context, args ...string) (string, error) {
	var out bytes.Buffer
	err := r.run(ctx, nil, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Present reports whether the folder lies in a work tree, without running git.
func (r Repo) Present() bool {
	for dir := r.Dir; ; dir = filepath.Dir(dir) {
		if hasRepository(dir) {
			return true
		} else if dir == filepath.Dir(dir) {
			return false
		}
	}
}

func hasRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// Identity returns "Name <address>" as git would sign a commit, or else the login name.
func (r Repo) Identity(ctx context.Context) string {
	ident, _ := r.output(ctx, "var", "GIT_AUTHOR_IDENT")
	if end := strings.LastIndexByte(ident, '>'); end >= 0 {
		return ident[:end+1]
	}
	name := cmp.Or(process.Getenv(r.Env, "USER"), "unknown")
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	return name + " <" + name + "@localhost>"
}

// Ignored returns the ignored paths below the folder; a folder's path has no
// final slash. ok is false where git cannot tell, or ignores the folder itself.
func (r Repo) Ignored(ctx context.Context) (ignored map[string]bool, ok bool) {
	if !r.Present() {
		return nil, false
	}
	out, err := r.output(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	ignored = map[string]bool{}
	for path := range strings.SplitSeq(out, "\x00") {
		ignored[strings.TrimSuffix(path, "/")] = true
	}
	return ignored, err == nil && !ignored["."]
}

// Folders returns the top of the work tree around the folder, and where git keeps that repository. Outside one, it returns none.
func (r Repo) Folders(ctx context.Context) (top string, gitDirs []string) {
	if !r.Present() {
		return "", nil
	}
	out, err := r.output(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	if err != nil {
		return "", nil
	}
	folders := strings.Split(out, "\n")
	// A clone with --reference borrows the objects of another.
	objects := filepath.Join(folders[len(folders)-1], "objects")
	borrowed, _ := os.ReadFile(filepath.Join(objects, "info/alternates"))
	for line := range strings.Lines(string(borrowed)) {
		folders = append(folders, paths.Resolve(objects, strings.TrimSpace(line)))
	}
	return folders[0], folders[1:]
}

// NotTracked returns the absolute paths below the folder that git does not track, whether it ignores them or not.
func (r Repo) NotTracked(ctx context.Context) (found []string) {
	out, _ := r.output(ctx, "ls-files", "-z", "--others", "--directory")
	for name := range strings.SplitSeq(out, "\x00") {
		if name != "" {
			found = append(found, filepath.Join(r.Dir, name))
		}
	}
	return found
}
