package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/paths"
)

// view is a policy's mounts as the kernel will see them: with no link in any path, and
// with each folder before what lies in it.
type view struct {
	mounts []Mount
	// links lead from a path as it was named to the real one.
	links map[string]string
}

func resolve(mounts []Mount) view {
	v := view{links: map[string]string{}}
	for _, m := range mounts {
		real, err := filepath.EvalSymlinks(m.Path)
		if err != nil {
			continue
		}
		if m.At == "" && m.Access != Hidden {
			v.addLinks(filepath.Clean(m.Path))
		}
		m.Path = real
		m.At = cmp.Or(m.At, real)
		v.mounts = slices.DeleteFunc(v.mounts, func(earlier Mount) bool { return earlier.At == m.At })
		v.mounts = append(v.mounts, m)
	}
	slices.SortFunc(v.mounts, func(a, b Mount) int { return strings.Compare(a.At, b.At) })
	return v
}

// addLinks records each link on the way to path, also those on the way to a link's target.
func (v view) addLinks(path string) {
	walked := "/"
	for name := range strings.SplitSeq(path, "/") {
		walked = filepath.Join(walked, name)
		target, err := os.Readlink(walked)
		if err != nil {
			continue
		}
		real, err := filepath.EvalSymlinks(walked)
		if err != nil {
			return
		}
		if v.links[walked] == "" {
			v.links[walked] = real
			v.addLinks(paths.Resolve(filepath.Dir(walked), target))
		}
		walked = real
	}
}

// accessAt returns what the deepest of some sorted mounts allows of the machine's file at a path.
func accessAt(mounts []Mount, path string) Access {
	for _, m := range slices.Backward(mounts) {
		if !paths.Within(m.At, path) {
			continue
		}
		// What was moved there stands in the way of the machine's own files.
		if m.At != m.Path {
			return Hidden
		}
		return m.Access
	}
	return Hidden
}

// Withheld returns those of some absolute paths that exist on this machine, but not for the program.
func (p Policy) Withheld(names []string) (withheld []string) {
	if p.Kind == None {
		return nil
	}
	v := resolve(p.Mounts)
	for _, path := range names {
		real, err := filepath.EvalSymlinks(path)
		isKernels := slices.ContainsFunc([]string{"/proc", "/sys", "/dev"}, func(dir string) bool { return paths.Within(dir, path) || paths.Within(dir, real) })
		if err != nil || isKernels || accessAt(v.mounts, real) != Hidden {
			continue
		}
		// The folders on the way to a mount are there, although they look empty.
		if !slices.ContainsFunc(v.mounts, func(m Mount) bool { return m.Access != Hidden && paths.Within(real, m.At) }) {
			withheld = append(withheld, path)
		}
	}
	return withheld
}
