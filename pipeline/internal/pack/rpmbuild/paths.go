package rpmbuild

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// real replaces the spec's stand-in for the build's folder.
func (b *build) real(text string) string { return strings.ReplaceAll(text, rpmscript.TopDir, b.top) }

// seen spells the build's folder as the scripts see it.
func (b *build) seen(text string) string { return strings.ReplaceAll(b.real(text), b.top, b.seenTop) }

// root returns the build root, which a spec may move within the build's folder.
func (b *build) root() string {
	return filepath.Clean(cmp.Or(b.installFolder, b.real(b.Spec.Macro("buildroot"))))
}

// inBuildDir resolves a path as scripts after %prep see it.
func (b *build) inBuildDir(path string) string {
	path = b.real(path)
	if filepath.IsAbs(path) {
		return path
	}
	if b.inRoot {
		return filepath.Join(b.buildFolder, path)
	}
	return filepath.Join(b.real(rpmscript.BuildDir), b.Spec.Macro("buildsubdir"), path)
}

// follow follows the links in a path as a script would, as far as the path exists.
func (b *build) follow(path string) string {
	const mostLinks = 40
	walked, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(walked, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			walked = next
			continue
		}
		if links++; links > mostLinks {
			return "/"
		}
		if paths.Within(b.seenTop, target) {
			target = b.top + strings.TrimPrefix(target, b.seenTop)
		}
		if filepath.IsAbs(target) {
			walked = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return walked
}

// confine returns a path with its links followed, unless it leads to what the sandbox withholds.
// Every path that a spec or its scripts choose passes here before caasrel itself opens it.
func (b *build) confine(path string) (string, error) {
	resolved := b.follow(path)
	if b.Sandbox.Off && !b.inRoot || paths.Within(b.top, resolved) || b.isGiven(resolved) {
		return resolved, nil
	}
	shown := strings.NewReplacer(b.root(), "%{buildroot}", b.real(rpmscript.BuildDir), "%{_builddir}").Replace(path)
	return "", problem.New("%s leads out of the build's folder", shown).
		Hint("make the file a Source; or name it under `sandbox.read` in %s", b.Sandbox.Settings)
}

// textOf returns the text of a regular file in the build, or "" if the path leads to anything else.
func (b *build) textOf(path string) string {
	resolved := b.follow(path)
	if info, err := os.Lstat(resolved); err != nil || !info.Mode().IsRegular() || !paths.Within(b.top, resolved) {
		return ""
	}
	text, _ := textfile.Read(resolved) // It gives nothing for a file that is too large to be text.
	return text
}

// isGiven reports whether sandbox.read covers a path that has no link in it.
func (b *build) isGiven(path string) bool {
	for _, given := range b.Sandbox.Read {
		if paths.Within(b.follow(given), path) {
			return len(b.box.Policy.Withheld([]string{path})) == 0
		}
	}
	return false
}

// confineInstalled refuses the files of a package that lie behind a link out of the build, or have become one.
func (b *build) confineInstalled(root string, files []*listed) error {
	checked := map[string]bool{}
	for _, f := range files {
		path := root + f.Path
		if dir := filepath.Dir(path); !checked[dir] {
			checked[dir] = true
			if _, err := b.confine(dir); err != nil {
				return err
			}
		}
		if b.copiedDocuments && f.Link == "" {
			if _, err := b.confine(path); err != nil {
				return err
			}
		}
	}
	return nil
}
