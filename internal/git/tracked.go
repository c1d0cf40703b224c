package git

import (
	"context"
	"strings"
)

// Untracked reports whether git is sure to track nothing at a path or below it, not even a submodule.
func (r Repo) Untracked(ctx context.Context, path string) bool {
	tracked, err := r.output(ctx, "ls-files", "--", ":(literal)"+path)
	return err == nil && tracked == ""
}

// Skipped returns the tracked files that match a pathspec, and that a sparse checkout leaves out.
func (r Repo) Skipped(ctx context.Context, pathspec string) (names []string) {
	if !r.Present() {
		return nil
	}
	listing, _ := r.output(ctx, "ls-files", "-z", "-t", "--", pathspec)
	for entry := range strings.SplitSeq(listing, "\x00") {
		if name, skipped := strings.CutPrefix(entry, "S "); skipped {
			names = append(names, name)
		}
	}
	return names
}
