package rpmbuild

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// leaves reports whether a path of the build resolves to somewhere else.
func (b *build) leaves(path string) bool {
	top, _ := filepath.EvalSymlinks(b.top)
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && !strings.HasPrefix(resolved+"/", top+"/")
}

// watchUnpackedLinks gives up on the cache if an archive or a patch made a link
// through which a script may read a file of this machine.
func (b *build) watchUnpackedLinks() {
	if b.known == nil || !b.known.Unpacks {
		return
	}
	dirs := []string{b.real(rpmscript.BuildDir)}
	if b.known.ReadsRoot {
		dirs = append(dirs, b.root())
	}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.Type() != fs.ModeSymlink {
				return nil
			}
			if target, _ := os.Readlink(path); leadsOut(strings.TrimPrefix(path, b.top+"/"), target) {
				b.known = nil
				return fs.SkipAll
			}
			return nil
		})
	}
}

// watchListedLinks gives up on the cache if %files took a file from behind a link to a folder of this machine.
func (b *build) watchListedLinks(pkg rpmfile.Package) {
	if b.known == nil || !b.known.Unpacks && !b.known.Links {
		return
	}
	root := b.root()
	seen := map[string]bool{}
	for _, f := range pkg.Contents {
		dir := filepath.Dir(f.Path)
		if !seen[dir] && b.leaves(root+dir) {
			b.known = nil
			return
		}
		seen[dir] = true
	}
}
