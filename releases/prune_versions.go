package releases

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// partLife is how long a part for an older line may wait for the job that names its release.
const partLife = 7 * 24 * time.Hour

// version has no distribution's suffix, where the record shows it.
func (c Component) version() rpmver.EVR {
	return rpmver.EVR{Epoch: strconv.Itoa(c.Epoch), Version: c.Version, Release: cmp.Or(c.Counter, c.Release)}
}

// namedVersions are the versions of one component in trusted releases with a name, and in the kept ones.
type namedVersions struct{ all, kept []rpmver.EVR }

func hasVersion(versions []rpmver.EVR, version rpmver.EVR) bool {
	return slices.ContainsFunc(versions, func(other rpmver.EVR) bool { return other.Compare(version) == 0 })
}

// whyAwaited says why a version may be on its way into a release. It returns "" if it is not.
func (named namedVersions) whyAwaited(version rpmver.EVR, isRecent bool) string {
	i, found := slices.BinarySearchFunc(named.all, version, rpmver.EVR.Compare)
	switch {
	case found:
		return ""
	case i == len(named.all):
		return "it is newer than what any named release has"
	case isRecent && i > 0 && hasVersion(named.kept, named.all[i-1]):
		return "it follows a kept version and was pushed within a week, so it may be a part of a hotfix"
	}
	return ""
}

// isRecent reports whether a job has published the record within partLife, as its lease shows.
func (pub *publication) isRecent() bool {
	return slices.ContainsFunc(pub.manifest.Tags, func(tag string) bool {
		l, ok := parseLease(leasePrefix, tag)
		return ok && time.Since(l.made) < partLife
	})
}

// versionsByComponent returns them in rising order.
func (p *pruner) versionsByComponent() map[string]namedVersions {
	byComponent := map[string]namedVersions{}
	for _, pub := range p.publications {
		for _, c := range pub.Components {
			named := byComponent[c.Name]
			if pub.named && pub.trusted {
				named.all = append(named.all, c.version())
			}
			if pub.kept {
				named.kept = append(named.kept, c.version())
			}
			byComponent[c.Name] = named
		}
	}
	for _, named := range byComponent {
		slices.SortFunc(named.all, rpmver.EVR.Compare)
	}
	return byComponent
}

// spareVersions spares each version that a kept release has, whatever it was built for, and each that may still get into a release.
func (p *pruner) spareVersions() {
	byComponent := p.versionsByComponent()
	for _, pub := range p.publications {
		for _, c := range pub.Components {
			named := byComponent[c.Name]
			if why := named.whyAwaited(c.version(), pub.isRecent()); why != "" && pub.trusted {
				pub.pending = true
				pub.spare(c)
				p.leave(c.Name+" "+c.EVR(), why)
			}
			if hasVersion(named.kept, c.version()) {
				pub.spare(c)
			}
		}
	}
}
