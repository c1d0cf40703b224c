package git

import (
	"context"
	"strings"
)

// SubmodulePaths returns the path of each submodule below the folder, as the index has them. Outside a repository it returns none.
func (r Repo) SubmodulePaths(ctx context.Context) (paths []string) {
	listing, _ := r.output(ctx, "ls-files", "-z", "--stage")
	for entry := range strings.SplitSeq(listing, "\x00") {
		if about, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(about, submoduleMode) {
			paths = append(paths, name)
		}
	}
	return paths
}

// Submodules maps the path of each submodule below the folder to the commit that it had.
func (r Repo) Submodules(ctx context.Context, commit string) (map[string]string, error) {
	listing, err := r.output(ctx, "ls-tree", "-r", "-z", commit)
	commits := map[string]string{}
	for entry := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if f := strings.Fields(about); len(f) == 3 && f[1] == "commit" {
			commits[name] = f[2]
		}
	}
	return commits, err
}
