package git

import (
	"context"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
)

// File is a file as a commit has it.
type File struct {
	// Path starts at the folder in which git runs.
	Path    string
	Mode    fs.FileMode
	Content string
	// Link is the target of a symbolic link.
	Link string
}

// Versions yields the files that match the globs, as each of the last commits that
// changed them left them, newest first. It ends where git cannot tell.
func (r Repo) Versions(ctx context.Context, globs []string, commits int) iter.Seq[[]File] {
	return func(yield func([]File) bool) {
		args := []string{"rev-list", "--max-count=" + strconv.Itoa(commits), "HEAD", "--"}
		for _, glob := range globs {
			args = append(args, ":(glob)"+glob)
		}
		log, _ := r.output(ctx, args...)
		contents := map[string]string{}
		for commit := range strings.FieldsSeq(log) {
			files, err := r.filesAt(ctx, commit, globs, contents)
			if err != nil || !yield(files) {
				return
			}
		}
	}
}

// filesAt reads the matching files of a commit. contents keeps the blobs that were read.
func (r Repo) filesAt(ctx context.Context, commit string, globs []string, contents map[string]string) ([]File, error) {
	entries, err := r.entries(ctx, commit, "blob")
	if err != nil {
		return nil, err
	}
	var files []File
	for _, b := range entries {
		matches := func(glob string) bool {
			ok, _ := path.Match(glob, b.path)
			return ok
		}
		if !slices.ContainsFunc(globs, matches) {
			continue
		}
		if _, known := contents[b.id]; !known {
			var content strings.Builder
			if err := r.run(ctx, nil, &content, "cat-file", "blob", b.id); err != nil {
				return nil, err
			}
			contents[b.id] = content.String()
		}
		file := File{Path: b.path, Mode: 0o644, Content: contents[b.id]}
		switch b.mode {
		case executableMode:
			file.Mode = 0o755
		case linkMode:
			file.Mode = fs.ModeSymlink | 0o777
			file.Link = file.Content
		}
		files = append(files, file)
	}
	return files, nil
}

// Submodules maps the path of each submodule below the folder to the commit that it had.
func (r Repo) Submodules(ctx context.Context, commit string) (map[string]string, error) {
	entries, err := r.entries(ctx, commit, "commit")
	commits := map[string]string{}
	for _, e := range entries {
		commits[e.path] = e.id
	}
	return commits, err
}

// entries lists a commit's objects of one kind below the folder.
func (r Repo) entries(ctx context.Context, commit, kind string) ([]blob, error) {
	listing, err := r.output(ctx, "ls-tree", "-r", "-z", commit)
	var entries []blob
	for entry := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if f := strings.Fields(about); len(f) == 3 && f[1] == kind {
			entries = append(entries, blob{f[0], f[2], name})
		}
	}
	return entries, err
}
