package releases

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Missing is something that the whole release has, and a part of it does not.
type Missing struct {
	Component string `json:"component,omitempty"`
	// Version is [EPOCH:]VERSION-RELEASE, with no distribution's suffix.
	Version string `json:"version,omitempty"`
	// Image names one of the component's images, and RPMs stands for its packages. With neither, any build of it will do.
	Image string `json:"image,omitempty"`
	RPMs  bool   `json:"rpms,omitempty"`
	Dist  string `json:"dist,omitempty"`
	Arch  string `json:"arch,omitempty"`
	// Path is set in place of all else where no component could be read, as in an empty submodule. It starts at the workspace.
	Path string `json:"path,omitempty"`
}

func (m Missing) String() string {
	what := m.Component + " " + m.Version
	variant := Build{Dist: m.Dist, Arch: m.Arch}.variant()
	switch {
	case m.Path != "":
		return "what is in " + m.Path + ", which no build could read"
	case m.Image != "":
		return what + ": the image " + m.Image + " for " + variant
	case m.RPMs:
		return what + ": the RPMs for " + variant
	}
	return what
}

// SetLacks records what the release does not have of the whole, in an order that does not depend on how it was built.
func (r *Record) SetLacks(whole []Missing) {
	r.Lacks = slices.DeleteFunc(slices.Clone(whole), r.has)
	slices.SortFunc(r.Lacks, func(a, b Missing) int { return strings.Compare(a.String(), b.String()) })
	r.Lacks = slices.Compact(r.Lacks)
}

// has does not count a lower version, which comes from a part that an earlier commit left.
func (r *Record) has(m Missing) bool {
	i := slices.IndexFunc(r.Components, func(c Component) bool { return c.Name == m.Component })
	if i < 0 {
		return false
	}
	c := r.Components[i]
	version := rpmver.EVR{Epoch: strconv.Itoa(c.Epoch), Version: c.Version, Release: cmp.Or(c.Counter, c.Release)}
	switch {
	case version.Compare(rpmver.Parse(m.Version)) < 0:
		return false
	case m.Image != "":
		_, image, _ := r.Image(m.Image)
		return slices.ContainsFunc(image.Platforms, func(p Platform) bool { return p.Arch() == m.Arch })
	case m.RPMs:
		// A part of images alone need not name the distributions.
		return slices.ContainsFunc(c.builds(), func(b Build) bool {
			return len(b.RPMs) > 0 && (m.Dist == "" || b.Dist == m.Dist) && b.serves(m.Arch)
		})
	}
	return len(c.builds()) > 0
}

// serves reports whether the build is for an architecture, or made only noarch packages.
func (b Build) serves(arch string) bool {
	isNative := func(file string) bool { return !strings.HasSuffix(file, ".noarch.rpm") }
	return b.Arch == arch || len(b.RPMs) > 0 && !slices.ContainsFunc(b.RPMs, isNative)
}

// lacksOf returns all that the parts know the whole to have. A folder counts as read if one of them could read it.
func lacksOf(parts []*Release) (all []Missing) {
	for _, part := range parts {
		for _, m := range part.Lacks {
			couldRead := func(other *Release) bool { return !slices.Contains(other.Lacks, m) }
			if m.Path == "" || !slices.ContainsFunc(parts, couldRead) {
				all = append(all, m)
			}
		}
		// A part of 716c138 lists nothing, but shows a component that it has only for an embedded image.
		for _, c := range part.Components {
			if len(part.Lacks) == 0 && len(c.builds()) == 0 {
				all = append(all, Missing{Component: c.Name, Version: c.Version + "-" + cmp.Or(c.Counter, c.Release)})
			}
		}
	}
	return all
}

// requireWhole refuses to give a name to joined parts that lack something, unless that was asked for.
func (to Destination) requireWhole(ctx context.Context, record *Record) error {
	if len(record.Lacks) == 0 || to.Partial {
		return nil
	}
	var lines, names []string
	for _, m := range record.Lacks {
		lines = append(lines, m.String())
		names = append(names, cmp.Or(m.Component, m.Path))
	}
	if record.Name == "" {
		progress.Notef(ctx, "warning: this is not the whole release: the parts lack some or all of %s", strings.Join(slices.Compact(names), ", "))
		return nil
	}
	return problem.New("release %s would not be whole, since no part has:\n  %s", record.Name, strings.Join(lines, "\n  ")).
		Hint("build those from the same commit, and name their folders too; or pass --partial to release only these parts")
}
