package git

import (
	"context"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
)

// Top returns the work tree's top folder.
func (r Repo) Top(ctx context.Context) (string, error) {
	if !r.Present() {
		return "", problem.New("%s is not in a git repository", r.Dir).
			Hint("run this in a git clone, or start one with `git init` and a first commit")
	}
	top, err := r.output(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(top)
}

// Clean reports whether the work tree is exactly HEAD, with no untracked file.
func (r Repo) Clean(ctx context.Context) bool {
	out, err := r.output(ctx, "--no-optional-locks", "status", "--porcelain", "--untracked-files=normal", "--no-renames", "--ignore-submodules=none")
	return err == nil && out == ""
}

// Head returns HEAD's commit and its date. It returns "" outside a work tree, and before the first commit.
func (r Repo) Head(ctx context.Context) (commit, date string) {
	if !r.Present() {
		return "", ""
	}
	out, err := r.output(ctx, "log", "-1", "--no-show-signature", "--format=%H %ct")
	commit, seconds, _ := strings.Cut(out, " ")
	unix, notNumber := strconv.ParseInt(seconds, 10, 64)
	if err != nil || notNumber != nil {
		return "", ""
	}
	return commit, time.Unix(unix, 0).UTC().Format(time.RFC3339)
}

// CleanBut reports whether the folder is as HEAD has it, but for some paths within it.
func (r Repo) CleanBut(ctx context.Context, paths ...string) bool {
	args := []string{"--no-optional-locks", "status", "--porcelain", "--untracked-files=normal", "--no-renames", "--", "."}
	for _, path := range paths {
		if inside, err := filepath.Rel(r.Dir, path); err == nil && filepath.IsLocal(inside) && inside != "." {
			args = append(args, ":(exclude,literal)"+inside)
		}
	}
	out, err := r.output(ctx, args...)
	return err == nil && out == ""
}

// MergeBase returns the last commit that HEAD shares with ref. That is "" for
// HEAD itself before the first commit.
func (r Repo) MergeBase(ctx context.Context, ref string) (string, error) {
	commit, unknown := r.output(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if ref == "HEAD" {
		return commit, context.Cause(ctx)
	}
	cause := problem.New("git knows no commit %q", ref).Hint("check its spelling, or get it with `git fetch`")
	if unknown == nil {
		if base, err := r.output(ctx, "merge-base", commit, "HEAD"); err == nil {
			return base, nil
		}
		cause = problem.New("%s and HEAD have no commit in common", ref).Hint("name the branch that this one started from")
	}
	if r.IsShallow(ctx) {
		return "", problem.New("%s in this shallow clone", cause.Cause()).
			Hint("deepen it with `git fetch --unshallow` and fetch the base's branch; in CI, set `fetch-depth: 0` (GitHub) or `GIT_DEPTH: 0` (GitLab)")
	}
	return "", cause
}

// Touched returns the paths, from the top, at which the work tree differs from
// a commit. Untracked files count, and ignored ones do not. r.Dir is the top.
func (r Repo) Touched(ctx context.Context, commit string) (map[string]bool, error) {
	paths := map[string]bool{}
	for _, args := range [][]string{
		{"diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", commit, "--"},
		{"ls-files", "-z", "--others", "--exclude-standard"},
	} {
		out, err := r.output(ctx, args...)
		if err != nil {
			return nil, err
		}
		for path := range strings.SplitSeq(out, "\x00") {
			if path != "" {
				paths[strings.TrimSuffix(path, "/")] = true
			}
		}
	}
	return paths, nil
}
