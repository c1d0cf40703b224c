package workspace

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec"
)

// releaseNumberMacro holds the count for %autorelease. Fedora's own macro reads the same name.
const releaseNumberMacro = "_rpmautospec_release_number"

// Origin says that a workspace was extracted from a commit.
type Origin struct {
	// Top is the top folder of the repository, and Copy is the folder that stands for it.
	Top, Copy, Commit string
}

// commitCount is what git says of a spec at one version.
type commitCount struct {
	// committed is the release at the last commit, and 0 if that has another version.
	committed int
	// changed is set if the folder has changes that are not committed.
	changed bool
}

// countKey has the version, because a bump may try another.
type countKey struct{ spec, version string }

// countRelease reads a spec that uses %autorelease again, with its commits counted as rpmautospec counts them.
func (w *Workspace) countRelease(c *Component, opts spec.Options) error {
	i := slices.IndexFunc(c.Spec.Packages, func(pkg *spec.Package) bool { return pkg.Tags["release"].Autorelease })
	if i < 0 || c.Spec.Defines(releaseNumberMacro) {
		return nil
	}
	count, err := w.counts.Get(countKey{c.Spec.Path, epochAndVersion(c.Spec)}, func() (commitCount, error) { return w.countCommits(c, opts) })
	if err != nil {
		return problem.Locate(err, c.Spec.Packages[i].Tags["release"].Pos)
	}
	c.Counted = true
	c.Uncommitted = count.changed
	for path := range opts.Overlay {
		c.Uncommitted = c.Uncommitted || paths.Within(c.Dir, path)
	}
	number := count.committed
	if c.Uncommitted {
		number++
	}
	// 1 is the default. A definition would be an input that a version published earlier does not have.
	if number > 1 {
		opts.Defines = append(slices.Clip(opts.Defines), releaseNumberMacro+" "+strconv.Itoa(number))
		c.Spec, err = spec.Parse(c.Spec.Path, opts)
	}
	return err
}

func epochAndVersion(s *spec.Spec) string {
	return s.Main().Tag("epoch") + ":" + s.Main().Tag("version")
}

func (w *Workspace) countCommits(c *Component, opts spec.Options) (count commitCount, err error) {
	ctx := context.Background()
	const orPass = "; or pass -D '" + releaseNumberMacro + " N'"
	noHistory := problem.New("%%autorelease counts commits, and git has none of this spec").Hint("work in a git clone that tracks it" + orPass)
	dir, err := filepath.EvalSymlinks(c.Dir)
	if err != nil {
		return count, err
	}
	specName, _ := filepath.Rel(c.Dir, c.Spec.Path)
	repo := git.Repo{Dir: dir, Env: w.Options.Spec.Env}
	var commit string
	if origin := w.Options.Origin; origin != nil && paths.Within(origin.Copy, dir) {
		dir = origin.Top + strings.TrimPrefix(dir, origin.Copy)
		repo.Dir = origin.Top
		repo, commit, err = repo.Holding(ctx, origin.Commit, filepath.Join(dir, specName))
	} else if repo.Present() {
		commit, _ = repo.Head(ctx)
		count.changed = !repo.CleanBut(ctx, w.writtenBelow(c.Dir, dir)...)
		repo.Dir, err = repo.Top(ctx)
	} else {
		return count, noHistory
	}
	if err != nil {
		return count, err
	}
	if repo.IsShallow(ctx) {
		return count, problem.New("%%autorelease counts commits, and this clone is shallow").
			Hint("deepen it with `git fetch --unshallow`; in CI, set `fetch-depth: 0` (GitHub) or `GIT_DEPTH: 0` (GitLab)" + orPass)
	}
	folder, _ := filepath.Rel(repo.Dir, dir)
	var log []git.LogEntry
	if commit != "" {
		log, err = repo.Log(ctx, commit, folder)
	}
	if err != nil {
		return count, err
	}
	if len(log) == 0 && !count.changed { // git ignores it.
		return count, noHistory
	}
	versions := versionReader{repo: repo, name: filepath.Join(folder, specName), path: c.Spec.Path, opts: opts, byText: map[string]string{}}
	count.committed = releaseNumber(log, epochAndVersion(c.Spec), func(commit string) (string, bool) { return versions.at(ctx, commit) })
	return count, nil
}

// writtenBelow returns what builds write themselves in a folder, by their paths below its resolved name.
func (w *Workspace) writtenBelow(dir, resolved string) (written []string) {
	for _, path := range append(w.private(), w.Path(RecordsDir), w.Path(LockName), w.Path(ClustersName)) {
		if paths.Within(dir, path) {
			written = append(written, resolved+strings.TrimPrefix(path, dir))
		}
	}
	return written
}

// versionReader reads the version of a spec's earlier texts.
type versionReader struct {
	repo git.Repo
	// name is the spec's path from the top of the repository.
	name, path string
	opts       spec.Options
	byText     map[string]string
}

// at returns no version for a commit whose spec is missing or cannot be read.
func (v versionReader) at(ctx context.Context, commit string) (version string, hasSpec bool) {
	text, hasSpec := v.repo.FileAt(ctx, commit, v.name)
	version, known := v.byText[text]
	if known || !hasSpec {
		return version, hasSpec
	}
	v.opts.Overlay = map[string][]byte{v.path: []byte(text)}
	if s, err := spec.Parse(v.path, v.opts); err == nil {
		version = epochAndVersion(s)
	}
	v.byText[text] = version
	return version, true
}

// releaseNumber counts the longest line of commits that ends at the log's first one and keeps a version.
// A commit with no version breaks no line, since that may be a slip that the next one mends.
func releaseNumber(log []git.LogEntry, version string, versionAt func(commit string) (version string, hasSpec bool)) int {
	if len(log) == 0 {
		return 0
	}
	entries := map[string]git.LogEntry{}
	for _, entry := range log {
		entries[entry.ID] = entry
	}
	atLeast := regexp.MustCompile(`(?m)^\s*\[bump\s+release(?:\s*:\s*|\s+)(\d+)\]\s*$`)
	type line struct{ commit, version string }
	numbers := map[line]int{}
	var count func(commit, wanted string) int
	count = func(commit, wanted string) int {
		if number, known := numbers[line{commit, wanted}]; known {
			return number
		}
		number := 0
		own, hasSpec := versionAt(commit)
		if own == "" || wanted == "" || own == wanted {
			for _, parent := range entries[commit].Parents {
				number = max(number, count(parent, own))
			}
			if hasSpec {
				number++
			}
			for _, m := range atLeast.FindAllStringSubmatch(entries[commit].Message, -1) {
				least, _ := strconv.Atoi(m[1])
				number = max(number, least)
			}
		}
		numbers[line{commit, wanted}] = number
		return number
	}
	return count(log[0].ID, version)
}
