package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Ignores reports whether git ignores a path, and tracks nothing below it.
func (r Repo) Ignores(ctx context.Context, path string) bool {
	if !r.Present() {
		return false
	}
	_, err := r.output(ctx, "check-ignore", "--quiet", "--", path)
	return err == nil
}

// Exclude has this clone ignore a file of the folder, with no change to a tracked
// file. Outside a repository it does nothing.
func (r Repo) Exclude(ctx context.Context, name string) error {
	if !r.Present() || r.Ignores(ctx, name) {
		return nil
	}
	prefix, err := r.output(ctx, "rev-parse", "--show-prefix")
	if err != nil {
		return err
	}
	list, err := r.output(ctx, "rev-parse", "--git-path", "info/exclude")
	if err != nil {
		return err
	} else if !filepath.IsAbs(list) {
		list = filepath.Join(r.Dir, list)
	}
	if err := os.MkdirAll(filepath.Dir(list), 0o755); err != nil {
		return err
	}
	return appendPattern(list, prefix+name)
}

// KeepOut makes sure that git ignores a file of the folder. Where Exclude cannot, as
// before `git init`, it lists the file in the folder's .gitignore.
func (r Repo) KeepOut(ctx context.Context, name string) error {
	if r.Present() && r.Exclude(ctx, name) == nil {
		return nil
	}
	list := filepath.Join(r.Dir, ".gitignore")
	if text, err := os.ReadFile(list); err == nil && slices.Contains(strings.Fields(string(text)), "/"+name) {
		return nil
	}
	return appendPattern(list, name)
}

func appendPattern(list, path string) error {
	f, err := os.OpenFile(list, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString("\n/" + regexp.MustCompile(`[*?\[\\]`).ReplaceAllString(path, `\$0`) + "\n")
	return errors.Join(err, f.Close())
}
