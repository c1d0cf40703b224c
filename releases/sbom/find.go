package sbom

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

// Find returns what the subject holds of a package. others are the package in another
// version or of another type, and the modules that the query may have meant.
func (s Subject) Find(q Query) (matches, others []Held) {
	all := s.Held()
	type program struct{ image, file string }
	// A Go package belongs to the longest of a program's modules that its path starts with.
	longest := map[program]int{}
	for _, h := range all {
		for _, file := range h.Files {
			longest[program{h.Image, file}] = max(longest[program{h.Image, file}], q.covered(h.Name))
		}
	}
	for _, h := range all {
		version, named := q.version, false
		if h.Type != Golang {
			version, named = q.namesPackage(h)
		} else if covered := q.covered(h.Name); covered > 0 {
			h.Files = slices.DeleteFunc(h.Files, func(file string) bool { return longest[program{h.Image, file}] > covered })
			if named = len(h.Files) > 0; !named {
				continue
			}
		} else {
			named = q.below && within(strings.ToLower(h.Name), q.name)
		}
		switch {
		case named && (q.kind == "" || q.kind == h.Type) && h.hasVersion(version):
			matches = append(matches, h)
		case named || q.resembles(h):
			others = append(others, h)
		}
	}
	return matches, others
}

// within reports whether a path is dir, or below it.
func within(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

// goNames start the paths of the standard library and of Go's commands, or stand for Go as a whole.
var goNames = strings.Fields(`archive bufio builtin bytes cmd cmp compress container context crypto database debug embed encoding errors
	expvar flag fmt go golang hash html image index internal io iter log maps math mime net os path plugin reflect regexp runtime slices
	sort std stdlib strconv strings structs sync syscall testing text time toolchain unicode unique unsafe weak`)

var majorSuffix = regexp.MustCompile(`^[/.]v([2-9]|[1-9]\d+)(/|$)`)

// covered returns how much of the query's path a module accounts for, or 0. A path with no /vN is in every major version.
func (q Query) covered(modulePath string) int {
	modulePath = strings.ToLower(modulePath)
	if modulePath == stdlib {
		if first, _, _ := strings.Cut(q.name, "/"); slices.Contains(goNames, first) {
			return len(first)
		}
		return 0
	}
	unsuffixed, _, _ := module.SplitPathVersion(modulePath)
	for _, prefix := range []string{modulePath, unsuffixed} {
		if within(q.name, prefix) && !majorSuffix.MatchString(q.name[len(prefix):]) {
			return len(prefix)
		}
	}
	return 0
}

// resembles reports whether a module is below the query's path, is another major version, or has the repository's name that the query has.
func (q Query) resembles(h Held) bool {
	if h.Type != Golang || q.covered(stdlib) > 0 {
		return false
	}
	modulePath := strings.ToLower(h.Name)
	unsuffixed, _, _ := module.SplitPathVersion(modulePath)
	rest, sameStart := strings.CutPrefix(q.name, unsuffixed)
	if within(modulePath, q.name) || sameStart && majorSuffix.MatchString(rest) {
		return true
	}
	name := q.name
	if within(name, "github.com") {
		name = repositoryName(name)
	}
	return name == repositoryName(modulePath) || name == path.Base(unsuffixed)
}

// fileSuffix ends a package's file name, or its name as rpm and apt print it.
var fileSuffix = regexp.MustCompile(`([._:](x86_64|aarch64|amd64|arm64|ppc64le|ppc64el|s390x|riscv64|i[36]86|noarch|all|src))?(\.(rpm|deb|apk))?$`)

// namesPackage reports whether the query names an OS package or its source package, and in which version.
// It may do so as NAME-VERSION.ARCH, or as DISTRIBUTION/NAME.
func (q Query) namesPackage(h Held) (version string, named bool) {
	asked := q.name
	if first, rest, found := strings.Cut(asked, "/"); found && !strings.Contains(first, ".") && !slices.Contains(goNames, first) {
		asked = rest
	}
	bare := asked[:fileSuffix.FindStringIndex(asked)[0]]
	names := []string{strings.ToLower(h.Name), strings.ToLower(h.Source)}
	if slices.Contains(names, asked) || bare != "" && slices.Contains(names, bare) {
		return q.version, true
	}
	for _, name := range names {
		rest, found := strings.CutPrefix(bare, name)
		if found && name != "" && q.version == "" && strings.IndexAny(rest, "-_") == 0 && plainVersion.MatchString(rest[1:]) {
			return rest[1:], true
		}
	}
	return "", false
}

// hasVersion is true of a module whose version is unknown, since it may be that one.
func (h Held) hasVersion(version string) bool {
	unknown := h.Version == "" || h.Version == "(devel)" || h.Version == "v0.0.0"
	return version == "" || unknown || startsWithVersion(h.Version, version) || startsWithVersion(h.SourceVersion, version)
}

// startsWithVersion takes 3.0 and 3.0.15 for 1:3.0.15-2, but not 3.0.1. An epoch counts only if both have one.
func startsWithVersion(held, asked string) bool {
	heldEpoch, held := splitVersion(held)
	askedEpoch, asked := splitVersion(asked)
	if heldEpoch != "" && askedEpoch != "" && heldEpoch != askedEpoch {
		return false
	}
	rest, found := strings.CutPrefix(held, asked)
	// Go called its first releases go1.20, where advisories write 1.20.0.
	return found && strings.IndexAny(rest, "0123456789") != 0 || held+".0" == asked
}

func splitVersion(version string) (epoch, rest string) {
	// Go adds its experiments, as in "go1.25.5 X:boringcrypto".
	version, _, _ = strings.Cut(strings.ToLower(version), " ")
	version, _, _ = strings.Cut(version, "-x:")
	epoch, rest, found := strings.Cut(version, ":")
	if !found {
		epoch, rest = "", version
	}
	return epoch, strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(rest, "go"), "v"), "+incompatible")
}
