package git

import (
	"context"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Commit commits the files as they are on disk. Whatever else is staged stays staged.
// A file in a submodule is committed there, and then the submodule is. Commit
// returns the folders of those submodules.
func (r Repo) Commit(ctx context.Context, message string, files []string) (submodules []string, err error) {
	top, err := r.Top(ctx)
	if err != nil {
		return nil, err
	}
	var own []string
	nested := map[string][]string{}
	for _, file := range files {
		target, err := filepath.EvalSymlinks(file)
		if err != nil {
			return nil, err
		}
		if dir := r.submoduleOf(ctx, top, target); dir != "" {
			nested[dir] = append(nested[dir], target)
		} else {
			own = append(own, target)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(nested)) {
		inner, err := Repo{Dir: dir, Env: r.Env}.Commit(ctx, message, nested[dir])
		if err != nil {
			return nil, err
		}
		submodules = slices.Concat(submodules, inner, []string{dir})
		own = append(own, dir)
	}
	return submodules, r.commitPaths(ctx, message, own)
}

// submoduleOf returns the submodule of top that holds a file, or "".
func (r Repo) submoduleOf(ctx context.Context, top, file string) string {
	for dir := filepath.Dir(file); strings.HasPrefix(dir, top+"/"); dir = filepath.Dir(dir) {
		if !hasRepository(dir) {
			continue
		}
		entry, _ := r.output(ctx, "ls-files", "--stage", "--", ":(literal)"+dir)
		if strings.HasPrefix(entry, submoduleMode) {
			return dir
		}
	}
	return ""
}

func (r Repo) commitPaths(ctx context.Context, message string, files []string) error {
	paths := []string{"--"}
	for _, file := range files {
		paths = append(paths, ":(literal)"+file)
	}
	if err := r.run(ctx, nil, io.Discard, append([]string{"add", "--intent-to-add"}, paths...)...); err != nil {
		return err
	}
	args := []string{"commit", "--quiet", "--only", "--cleanup=whitespace", "--file=-"}
	return r.run(ctx, strings.NewReader(message), io.Discard, append(args, paths...)...)
}
