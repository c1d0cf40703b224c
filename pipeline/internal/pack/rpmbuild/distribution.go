package rpmbuild

import (
	"debug/elf"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// rootHint starts the hint for all that only a build root does right.
const rootHint = "build it in its distribution's root, with `buildRoots` in caasrel.yaml and `buildRoot: true` in component.yaml (docs/build-roots.md)"

// distribution is one whose glibc is known. The zero value is any other.
type distribution struct{ Name, Glibc string }

var glibcVersions = map[string]string{
	"el5": "2.5", "el6": "2.12", "el7": "2.17", "el8": "2.28", "el9": "2.34", "el10": "2.39",
	"amzn1": "2.17", "amzn2": "2.26", "amzn2023": "2.34",
}

// distTag takes fc only with two digits and nothing after them, since a commit's hash may start so.
var distTag = lazily(`(?:^|[^a-z])((?:el|amzn)\d+)|\.fc([2-9]\d)(?:$|[^0-9a-z])`)

// distributionIn finds the distribution in a release, such as 3.el9_4.
func distributionIn(release string) distribution {
	m := distTag().FindStringSubmatch(release)
	if m == nil {
		return distribution{}
	}
	if fedora, err := strconv.Atoi(m[2]); err == nil {
		// Fedora and glibc both come out twice a year.
		return distribution{"fc" + m[2], "2." + strconv.Itoa(fedora-1)}
	}
	if glibcVersions[m[1]] == "" {
		return distribution{}
	}
	return distribution{m[1], glibcVersions[m[1]]}
}

// distribution returns the one that the packages are for. If they are labelled with several, it is the oldest.
func (req Request) distribution() (oldest distribution) {
	for _, label := range []string{"." + req.Dist, req.Spec.Macro("dist"), req.Spec.Main().Tag("release")} {
		if d := distributionIn(label); d.Name != "" && (oldest.Name == "" || d.lacksGlibc(oldest.Glibc)) {
			oldest = d
		}
	}
	return oldest
}

func (d distribution) lacksGlibc(version string) bool {
	return d.Name != "" && rpmver.Compare(d.Glibc, version) < 0
}

// binary is an ELF file of a package.
type binary struct {
	path, onDisk string
	listedAt     problem.Pos
}

// refuseNewerGlibc stops at a program or a library that cannot start on the packages' distribution.
// It does so with AutoReq off too: the package would then install, and fail later.
func (b *build) refuseNewerGlibc(packages []rpmfile.Package) error {
	dist := b.distribution()
	if dist.Name == "" || b.Spec.Macro("_newer_glibc_terminate_build") == "0" || slices.ContainsFunc(packages, bringsGlibc) {
		return nil
	}
	slices.SortFunc(b.binaries, func(a, b binary) int { return strings.Compare(a.path, b.path) })
	for _, f := range b.binaries {
		needed, err := neededGlibc(f.onDisk)
		if err != nil {
			return problem.Locate(err, f.listedAt)
		}
		if dist.lacksGlibc(needed) {
			return f.listedAt.Errorf("%s needs glibc %s, and %s has %s", f.path, needed, dist.Name, dist.Glibc).
				Hint("%s; or link it statically, or take a binary for %s; or, if it runs elsewhere, add `%%global _newer_glibc_terminate_build 0`", rootHint, dist.Name)
		}
	}
	return nil
}

func bringsGlibc(pkg rpmfile.Package) bool {
	return slices.ContainsFunc(pkg.Contents, func(f *rpmfile.File) bool { return path.Base(f.Path) == "libc.so.6" })
}

// neededGlibc returns the oldest glibc that loads a file, or "" if it needs none.
func neededGlibc(name string) (needed string, err error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	f, err := elf.NewFile(file)
	if err != nil {
		return "", nil // No loader takes it for a program either.
	}
	libraries, _ := f.DynamicVersionNeeds() // A static program has none.
	for _, library := range libraries {
		for _, need := range library.Needs {
			version, isGlibc := strings.CutPrefix(need.Dep, "GLIBC_")
			if version == "ABI_DT_RELR" {
				version = "2.36"
			}
			if isGlibc && strings.HasPrefix(version, "2.") && need.Flags&elf.VER_FLG_WEAK == 0 && rpmver.Compare(version, needed) > 0 {
				needed = version
			}
		}
	}
	return needed, nil
}
