package releases

import (
	"cmp"
	"path"
	"strings"

	"github.com/caasrel/caasrel/releases/internal/yum"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Fix names an advisory that a component has fixed. Its versions are [EPOCH:]VERSION-RELEASE
// with no dist suffix, or with %{?dist} where that does not come last.
type Fix struct {
	ID string `json:"id"`
	// Version made the fix, and Replaces, if it is known, was the one before.
	Version  string `json:"version"`
	Replaces string `json:"replaces,omitempty"`
	// Date is YYYY-MM-DD.
	Date string `json:"date"`
	Text string `json:"text,omitempty"`
	// Packages has the version that made the fix, for each subpackage where that is not Version.
	Packages map[string]string `json:"packages,omitempty"`
}

// madeBy reports whether the component's own version made a fix.
func (f Fix) madeBy(c Component) bool {
	made := rpmver.Parse(f.Version)
	own := rpmver.Parse(c.EVR())
	head, tail, _ := strings.Cut(made.Release, rpmver.DistMark)
	rest, hasHead := strings.CutPrefix(own.Release, head)
	suffix, hasTail := strings.CutSuffix(rest, tail)
	made.Release = own.Release
	// What counts on, as in 4.1 or 4.el9.1, is no dist suffix.
	isDist := suffix == "" || suffix == "."+yum.DistOf(suffix)
	return hasHead && hasTail && isDist && made.Compare(own) == 0
}

// fixesOf returns what one of the component's packages has fixed.
func (c Component) fixesOf(rpm RPM) (fixes []yum.Fix) {
	if rpm.Debug {
		return nil
	}
	for _, f := range c.Fixes {
		fix := yum.Fix{ID: f.ID, Date: f.Date, Text: f.Text, Since: cmp.Or(f.Packages[rpm.Name], f.Version), Dist: rpm.Dist, IsFirst: f.madeBy(c)}
		if f.Packages[rpm.Name] == "" {
			fix.Replaces = f.Replaces
		}
		fixes = append(fixes, fix)
	}
	return fixes
}

// yumPackages returns what the record says of each package in one of RPMDirs, by its file name.
func (r *Record) yumPackages(dir string) map[string]yum.Package {
	packages := map[string]yum.Package{}
	for _, c := range r.Components {
		for _, rpm := range c.RPMs {
			if path.Dir(rpm.File) == dir {
				packages[rpm.FileName()] = yum.Package{Digest: rpm.Digest, SignedBy: rpm.SignedBy, Fixes: c.fixesOf(rpm)}
			}
		}
	}
	return packages
}

// fixesByDigest has all that some releases say of the fixes of each RPM.
type fixesByDigest map[string][]yum.Fix

func (known fixesByDigest) add(r *Record) {
	for _, c := range r.Components {
		for _, rpm := range c.RPMs {
			known[rpm.Digest] = append(known[rpm.Digest], c.fixesOf(rpm)...)
		}
	}
}
