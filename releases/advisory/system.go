package advisory

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/package-url/packageurl-go"
)

const goEcosystem = "Go"

// distribution says how OSV's data names a distribution.
type distribution struct {
	// id is that of its os-release, and kind is the type of its package URLs.
	id, kind  string
	ecosystem string
	// releases is a pattern for what follows the ecosystem's colon. It is empty if the data has no releases.
	// MAJOR, MINOR and VERSION stand for those of os-release.
	releases    string
	sourcesOnly bool
}

var distributions = []distribution{
	{"debian", "deb", "Debian", `MAJOR`, true},
	{"ubuntu", "deb", "Ubuntu", `(Pro:)?VERSION(:LTS)?`, true},
	{"alpine", "apk", "Alpine", `vMAJOR\.MINOR`, true},
	{"alpaquita", "apk", "Alpaquita", `VERSION`, true},
	{"wolfi", "apk", "Wolfi", "", false},
	{"chainguard", "apk", "Chainguard", "", false},
	{"minimos", "apk", "MinimOS", "", false},
	{"rhel", "rpm", "Red Hat", `enterprise_linux:MAJOR(\.\d+)?(::.*)?`, false},
	{"rocky", "rpm", "Rocky Linux", `MAJOR`, false},
	{"almalinux", "rpm", "AlmaLinux", `MAJOR`, false},
	{"sles", "rpm", "SUSE", `Linux Enterprise (Server|Module for .*) (VERSION|MAJOR SPMINOR)(-LTSS)?`, false},
	{"opensuse-leap", "rpm", "openSUSE", `Leap VERSION( NonFree)?`, false},
	{"opensuse-tumbleweed", "rpm", "openSUSE", `Tumbleweed`, false},
	{"mageia", "rpm", "Mageia", `MAJOR`, false},
	{"azurelinux", "rpm", "Azure Linux", `MAJOR(\.0)?`, false},
	{"photon", "rpm", "Photon OS", `VERSION`, false},
}

// system is Go, or one release of a distribution.
type system struct {
	// name is for people.
	name string
	// ecosystem is empty if OSV has none for the system.
	ecosystem   string
	releases    *regexp.Regexp
	sourcesOnly bool
	// hasData is set once an advisory has named the system.
	hasData bool
	// lastAdvised is when the newest advisory for the system was published, and lastInEcosystem the same for any release.
	lastAdvised, lastInEcosystem time.Time
}

// maxSilence is how long a release may go without an advisory, while others get them, and still count as supported.
const maxSilence = 365 * 24 * time.Hour

// newSystem takes the type and the distro qualifier of a package URL.
func newSystem(kind, distro string) *system {
	if kind == packageurl.TypeGolang {
		return &system{name: goEcosystem, ecosystem: goEcosystem}
	}
	for _, d := range distributions {
		version, found := strings.CutPrefix(distro+"-", d.id+"-")
		if !found || d.kind != kind {
			continue
		}
		version = strings.TrimSuffix(version, "-")
		s := &system{name: strings.TrimSpace(d.ecosystem + " " + version), ecosystem: d.ecosystem, sourcesOnly: d.sourcesOnly}
		if d.releases != "" {
			parts := strings.Split(version+".", ".")
			major, minor := regexp.QuoteMeta(parts[0]), regexp.QuoteMeta(parts[1])
			fill := strings.NewReplacer("VERSION", regexp.QuoteMeta(version), "MAJOR", major, "MINOR", minor)
			s.releases = regexp.MustCompile("^(" + strings.ToValidUTF8(fill.Replace(d.releases), "?") + ")$")
		}
		return s
	}
	return &system{name: cmp.Or(kind, "OS") + " packages of " + cmp.Or(distro, "an image with no os-release")}
}

// isNamed reports whether an advisory's ecosystem, such as Debian:12, names this very system.
func (s *system) isNamed(ecosystem string) bool {
	name, release, _ := strings.Cut(ecosystem, ":")
	return name == s.ecosystem && (s.releases == nil || release != "" && s.releases.MatchString(release))
}

// isWithin also takes an ecosystem with no release, which means all of them.
func (s *system) isWithin(ecosystem string) bool {
	return ecosystem == s.ecosystem || s.isNamed(ecosystem) || ecosystem == "Kubernetes" && s.ecosystem == goEcosystem
}

// note counts an advisory for one of the ecosystem's releases.
func (s *system) note(ecosystem string, published time.Time) {
	s.lastInEcosystem = latest(s.lastInEcosystem, published)
	if s.isNamed(ecosystem) {
		s.hasData = true
		s.lastAdvised = latest(s.lastAdvised, published)
	}
}

// gap says why the system's packages cannot be called clean, if there is a reason.
func (s *system) gap() string {
	switch {
	case s.ecosystem == "":
		return "OSV has no ecosystem for the " + s.name + "."
	case !s.hasData:
		return "The data has no advisory for " + s.name + "."
	case !s.lastAdvised.IsZero() && s.lastInEcosystem.Sub(s.lastAdvised) > maxSilence:
		return "The data has no advisory for " + s.name + " since " + s.lastAdvised.Format(time.DateOnly) + ", so its support may have ended."
	}
	return ""
}
