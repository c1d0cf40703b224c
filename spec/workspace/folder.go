package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/components/stock"
	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
)

// Entry is a file, a symbolic link or an empty folder.
type Entry struct {
	// Path starts with the folder that was walked.
	Path string
	// Mode is 0644 or 0755, with the type: the umask of a checkout leaves no trace.
	Mode fs.FileMode
	// Link is the target of a symbolic link.
	Link string
}

// Walk lists a tree in a fixed order, less .git, what git ignores, the output,
// the cache, the lock, the kept records, the logs of bumps, the signing keys and the .new files of
// an update. The caller must not change the list, which later calls share.
func (w *Workspace) Walk(dir string) ([]Entry, error) {
	return w.walks.Get(dir, func() ([]Entry, error) { return w.walk(dir) })
}

// excluded returns the paths that are never an input.
func (w *Workspace) excluded() []string {
	excluded := slices.Clone(w.Options.Exclude)
	for _, name := range []string{
		"dist", LockName, ClustersName, safefile.JournalName, CosignKeyName, CosignPublicName, RPMKeyName, RPMPublicName,
		w.Config.Signing.Key, w.Config.Signing.RPMKey,
	} {
		excluded = append(excluded, w.Path(name))
	}
	return excluded
}

func (w *Workspace) walk(dir string) ([]Entry, error) {
	excluded := w.excluded()
	ignored := w.walkRule(dir, excluded)
	var entries []Entry
	// The final slash follows dir itself if it is a link.
	err := filepath.WalkDir(dir+"/", func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return problem.In(path, "cannot be listed: %w", err).Hint("check the path and its permissions")
		}
		if path == dir+"/" {
			return nil
		}
		if d.Name() == ".git" || safefile.IsTemp(d.Name()) || slices.Contains(excluded, path) || w.isRecord(path) || isBumpLog(path) ||
			stock.IsOffer(w.Root, path) || ignored(path, d.IsDir()) {
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		e, keep, err := describe(path, d)
		if keep {
			entries = append(entries, e)
		}
		return err
	})
	return entries, err
}

func (w *Workspace) isRecord(path string) bool {
	return (strings.HasSuffix(path, ".json") || strings.HasSuffix(path, ".json.sig") || strings.HasSuffix(path, ".json.sigstore")) && filepath.Dir(path) == w.Path(RecordsDir)
}

func describe(path string, d fs.DirEntry) (e Entry, keep bool, err error) {
	switch {
	case d.IsDir():
		below, err := os.Open(path)
		if err != nil {
			return e, false, nil // The walk reports it.
		}
		defer below.Close()
		names, _ := below.Readdirnames(1)
		return Entry{Path: path, Mode: fs.ModeDir | 0o755}, len(names) == 0, nil
	case d.Type() == fs.ModeSymlink:
		link, err := os.Readlink(path)
		return Entry{path, fs.ModeSymlink | 0o777, link}, true, err
	case d.Type().IsRegular():
		info, err := d.Info()
		if err != nil {
			return e, false, err
		}
		return Entry{Path: path, Mode: git.PortableMode(info.Mode())}, true, nil
	}
	return e, false, nil
}

// Owner returns the component whose spec reads a file or whose folder holds it
// most closely. It returns nil if there is none, or if several share that folder.
func (w *Workspace) Owner(path string) *Component {
	if owners := w.Owners(path); len(owners) == 1 {
		return owners[0]
	}
	return nil
}

// Owners is Owner with all the components that share the folder.
func (w *Workspace) Owners(path string) []*Component {
	var owners []*Component
	for _, c := range w.All() {
		switch {
		case c.Spec.Path == path || slices.Contains(c.Spec.Includes, path) || c.Manifest.Pos.File == path:
			return []*Component{c}
		case !paths.Within(c.Dir, path):
		case len(owners) == 0 || len(c.Dir) > len(owners[0].Dir):
			owners = []*Component{c}
		case c.Dir == owners[0].Dir:
			owners = append(owners, c)
		}
	}
	return owners
}
