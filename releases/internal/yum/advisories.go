package yum

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Fix says that a package has had the fix for an advisory since some version.
type Fix struct {
	ID, Date, Text string
	// Since is that version, and Replaces, if it is known, the one before it on the same line of
	// releases. Neither has a dist suffix, but they may have rpmver.DistMark.
	Since, Replaces string
	// Dist is the package's distribution, if the release names one.
	Dist string
	// IsFirst is set if the package is itself that version.
	IsFirst bool
}

// fixed is a Fix, with a package that has it.
type fixed struct {
	Fix
	in described
}

func (p described) evr() rpmver.EVR {
	return rpmver.EVR{Epoch: p.primary.Version.Epoch, Version: p.primary.Version.Version, Release: p.primary.Version.Release}
}

// withDist parses a version of the fix. With no mark it gets no suffix, and so sorts below
// the same version for any distribution, and above all earlier ones.
func (f fixed) withDist(version string) rpmver.EVR {
	suffix := distTag.FindString(f.in.evr().Release)
	if suffix == "" && f.Dist != "" {
		suffix = "." + f.Dist
	}
	return rpmver.WithDist(version, suffix)
}

// first returns the lowest version that has the fix.
func (f fixed) first() rpmver.EVR {
	if since := f.withDist(f.Since); !f.IsFirst && since.Compare(f.in.evr()) < 0 {
		return since
	}
	return f.in.evr()
}

func (f fixed) isFor(p described) bool {
	return f.in.primary.Name == p.primary.Name && f.in.primary.Arch == p.primary.Arch
}

// fixesIn returns, by advisory, the first fixed versions of the packages. dnf flags a host that is below
// any of them, and takes a later version if the repository lacks that one.
func fixesIn(packages []described) map[string][]fixed {
	byID := map[string][]fixed{}
	for _, p := range packages {
		for _, fix := range p.fixes {
			byID[fix.ID] = append(byID[fix.ID], fixed{fix, p})
		}
	}
	for id, all := range byID {
		slices.SortStableFunc(all, compareFixed)
		var kept []fixed
		for _, f := range all {
			if n := len(kept); n == 0 || !f.isFor(kept[n-1].in) || !kept[n-1].covers(f, packages) {
				kept = append(kept, f)
			}
		}
		byID[id] = kept
	}
	return byID
}

// compareFixed puts first, of two that name one version, the package that is this version.
func compareFixed(a, b fixed) int {
	return cmp.Or(
		strings.Compare(a.in.primary.Name, b.in.primary.Name), strings.Compare(a.in.primary.Arch, b.in.primary.Arch),
		rpmver.WithDist(a.Since, "").Compare(rpmver.WithDist(b.Since, "")), a.in.evr().Compare(b.in.evr()),
		strings.Compare(a.Date, b.Date), strings.Compare(a.Text, b.Text), strings.Compare(a.Replaces, b.Replaces),
	)
}

// covers reports whether a later fix of the same package need not be listed, since all versions between
// the two are fixed. So it is with a hotfix 4.1 and a 5: to list that too would flag the hosts that have 4.1.
func (f fixed) covers(later fixed, packages []described) bool {
	since := rpmver.WithDist(f.Since, "")
	if since.Compare(rpmver.WithDist(later.Since, "")) == 0 {
		return true
	}
	if later.Replaces == "" || rpmver.WithDist(later.Replaces, "").Compare(since) >= 0 {
		return false
	}
	return !slices.ContainsFunc(packages, func(p described) bool { return f.isLackedBy(p) && p.evr().Compare(later.first()) < 0 })
}

// isLackedBy reports whether p is a later version of the package, and does not name the advisory.
func (f fixed) isLackedBy(p described) bool {
	return f.isFor(p) && p.evr().Compare(f.first()) > 0 && !slices.ContainsFunc(p.fixes, func(own Fix) bool { return own.ID == f.ID })
}

// warnOfLostFixes tells of a fix that the newest package lacks, as when a hotfix has not reached the main line.
func warnOfLostFixes(ctx context.Context, packages []described) {
	newest := map[[2]string]described{}
	for _, p := range packages {
		key := [2]string{p.primary.Name, p.primary.Arch}
		if other, known := newest[key]; !known || p.evr().Compare(other.evr()) > 0 {
			newest[key] = p
		}
	}
	lost := map[string][]string{}
	for id, all := range fixesIn(packages) {
		for _, f := range all {
			if p := newest[[2]string{f.in.primary.Name, f.in.primary.Arch}]; f.isLackedBy(p) {
				lost[p.name()] = append(lost[p.name()], id)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lost)) {
		ids := strings.Join(slices.Compact(slices.Sorted(slices.Values(lost[name]))), ", ")
		progress.Notef(ctx, "warning: %s does not name the fix for %s, but dnf takes it for fixed, since an older version has that\n"+
			"  hint: fix it too, with `caasrel bump --fixes`; or give each line of releases a repository", name, ids)
	}
}
