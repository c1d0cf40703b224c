// Package advisory matches Go modules and OS packages against advisories in the OSV format.
// It reads the data once for any number of packages, and keeps only what concerns them.
package advisory

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/package-url/packageurl-go"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// Package is a Go module or an OS package, as an SBOM lists it.
type Package struct {
	Name, Version, PURL string
	// Source and SourceVersion are those of an OS package's source package.
	Source, SourceVersion string
}

// target is a package in the terms of its ecosystem.
type target struct {
	Package
	// kind is the type of its package URL.
	kind   string
	system *system
	// version is what advisories are compared with. It is empty if the package has none that can be ordered.
	version string
	// module is an RPM's, as NAME:STREAM:VERSION:CONTEXT.
	module string
}

// newTarget also returns the distribution that the package URL names.
func newTarget(p Package) (t *target, distro string) {
	t = &target{Package: p, version: p.Version}
	t.Source, t.SourceVersion = cmp.Or(p.Source, p.Name), cmp.Or(p.SourceVersion, p.Version)
	if strings.HasPrefix(p.PURL, "pkg:golang/") {
		t.kind, t.version = packageurl.TypeGolang, goVersion(p.Name, p.Version)
		return t, ""
	}
	// A package URL that cannot be read names no distribution, and the package is reported as such.
	purl, _ := packageurl.FromString(p.PURL)
	qualifiers := purl.Qualifiers.Map()
	t.kind, t.module = purl.Type, qualifiers["rpmmod"]
	return t, qualifiers["distro"]
}

// names returns the names that the package's advisories may have for it, the most exact first.
// Debian's and Alpine's name only source packages. Those of other distributions name either.
func (t *target) names() []string {
	switch {
	case t.Name == t.Source || t.system.sourcesOnly:
		return []string{t.Source}
	default:
		return []string{t.Name, t.Source}
	}
}

// versionAs returns the version that goes with one of the package's names.
func (t *target) versionAs(name string) string {
	if t.kind == packageurl.TypeGolang || name == t.Name && !t.system.sourcesOnly {
		return t.version
	}
	return t.SourceVersion
}

// goRelease matches go1.20, go1.21rc2 and go1.25.5, with whatever a vendor adds.
var goRelease = regexp.MustCompile(`^(?:go|v)?(\d+\.\d+)(\.\d+)?(?:(beta|rc)(\d+))?`)

// goVersion returns a module's version as Go's advisories write it, or "" if it says nothing of the code.
func goVersion(path, version string) string {
	if m := goRelease.FindStringSubmatch(version); path == "stdlib" && m != nil {
		version = "v" + m[1] + cmp.Or(m[2], ".0")
		if m[3] != "" {
			version += fmt.Sprintf("-%s.%s", m[3], m[4])
		}
	}
	// A module that is replaced by a folder has one of these two.
	if version == "v0.0.0" || module.IsZeroPseudoVersion(version) {
		return ""
	}
	return strings.TrimPrefix(semver.Canonical(version), "v")
}
