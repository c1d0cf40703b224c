package git

import (
	"context"
	"path/filepath"
	"strings"
)

// LogEntry is a commit in the history of a folder.
type LogEntry struct {
	ID, Message string
	// Parents are the nearest earlier commits that are in that history too.
	Parents []string
}

// IsShallow reports whether the clone lacks its earlier commits.
func (r Repo) IsShallow(ctx context.Context) bool {
	shallow, _ := r.output(ctx, "rev-parse", "--is-shallow-repository")
	return shallow == "true"
}

// Log returns the commits up to one that changed a folder, each before its parents.
// r.Dir is the top. For that folder itself every commit counts, an empty one too.
func (r Repo) Log(ctx context.Context, commit, folder string) (entries []LogEntry, err error) {
	args := []string{"log", "-z", "--no-show-signature", "--topo-order", "--parents", "--format=%H %P%n%B"}
	if folder == "." {
		args = append(args, commit, "--")
	} else {
		args = append(args, "--full-history", "--simplify-merges", "--no-follow", commit, "--", ":(literal)"+folder)
	}
	out, err := r.output(ctx, args...)
	for entry := range strings.SplitSeq(out, "\x00") {
		heading, message, _ := strings.Cut(entry, "\n")
		if ids := strings.Fields(heading); len(ids) > 0 {
			entries = append(entries, LogEntry{ID: ids[0], Parents: ids[1:], Message: message})
		}
	}
	return entries, err
}

// FileAt returns what a commit has at a path from the top.
func (r Repo) FileAt(ctx context.Context, commit, path string) (text string, ok bool) {
	text, err := r.output(ctx, "cat-file", "blob", commit+":"+path)
	return text + "\n", err == nil
}

// Holding returns the repository that holds a file, which is r or a submodule of it,
// and the commit of that one which a commit of r names. r.Dir is the top.
func (r Repo) Holding(ctx context.Context, commit, file string) (Repo, string, error) {
	dir := r.submoduleOf(ctx, r.Dir, file)
	if dir == "" {
		return r, commit, nil
	}
	name, _ := filepath.Rel(r.Dir, dir)
	inner, err := r.output(ctx, "rev-parse", "--verify", commit+":"+name)
	if err != nil {
		return r, "", err
	}
	return Repo{Dir: dir, Env: r.Env}.Holding(ctx, inner, file)
}

// Commit is a commit's subject, and the paths from the top that it changed.
type Commit struct {
	ID, Subject string
	Paths       []string
}

// Between returns the commits that to has and from lacks, the newest first and without merges.
// ok is false if the clone does not have all of them.
func (r Repo) Between(ctx context.Context, from, to string) (commits []Commit, ok bool) {
	// In a shallow clone, both may be there without what joins them.
	if _, err := r.output(ctx, "merge-base", "--end-of-options", from, to); err != nil {
		return nil, false
	}
	out, err := r.output(ctx, "-c", "log.showRoot=true", "-c", "diff.relative=false", "log", "-z", "--no-show-signature", "--no-merges", "--no-renames",
		"--name-only", "--ignore-submodules=none", "--format=/%H %s", "--end-of-options", from+".."+to, "--")
	for field := range strings.SplitSeq(out, "\x00") {
		// No path starts with a slash.
		if heading, isHeading := strings.CutPrefix(field, "/"); isHeading {
			id, subject, _ := strings.Cut(heading, " ")
			commits = append(commits, Commit{ID: id, Subject: subject})
		} else if field != "" && len(commits) > 0 {
			last := &commits[len(commits)-1]
			last.Paths = append(last.Paths, strings.TrimPrefix(field, "\n"))
		}
	}
	return commits, err == nil
}
