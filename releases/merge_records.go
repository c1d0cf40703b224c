package releases

import (
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// agreement holds each fact that a part has stated, and notes those that differ.
type agreement struct {
	facts map[string]statedFact
	// by is the part that is being read.
	by   string
	errs []error
}

type statedFact struct {
	value any
	by    string
}

// agree notes a fact, and reports whether it is new.
func agree[T comparable](a *agreement, what string, value T) bool {
	first, known := a.facts[what]
	if !known {
		a.facts[what] = statedFact{value, a.by}
	} else if first.value != any(value) {
		a.errs = append(a.errs, problem.In(a.by, "%s is %#v, but %#v in %s", what, value, first.value, first.by).
			Hint("build every part from the same commit, with the same flags, values and keys"))
	}
	return !known
}

func joinRecords(parts []*Release, name string) (*Record, error) {
	whole, a := &Record{Version: FormatVersion, Name: name}, &agreement{facts: map[string]statedFact{}}
	components := map[string]*Component{}
	for _, part := range parts {
		a.by, whole.Key, whole.DryRun = part.Path, part.Key, part.DryRun
		whole.Commit = part.Commit
		whole.RPMsApart = part.RPMsApart
		agree(a, "dryRun", part.DryRun)
		if agree(a, "the digest of the values", part.Values) {
			whole.Values = part.Values
		}
		if name == "" && part.Name != "" && agree(a, "the name", part.Name) {
			whole.Name = part.Name
		}
		// A part of RPMs alone names no registry, and one of images alone no RPM key.
		if (part.Registry != "" || len(part.Images()) > 0) && agree(a, "the registry", part.Registry) {
			whole.Registry = part.Registry
		}
		if rpms := part.RPMs(); len(rpms) > 0 && agree(a, "the RPM key", rpms[0].SignedBy) {
			whole.RPMKey = part.RPMKey
		}
		for _, c := range part.Components {
			if components[c.Name] == nil {
				first := c
				first.Inputs, first.Sources, first.Defaults = map[string]string{}, map[string]string{}, map[string]string{}
				first.RPMs, first.Images, first.Builds = []RPM{}, []Image{}, nil
				components[c.Name] = &first
			}
			components[c.Name].join(a, c)
		}
		// What follows from a first difference would only bury it.
		if len(a.errs) > 0 {
			return nil, a.errs[0]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(components)) {
		whole.Components = append(whole.Components, *components[name])
	}
	return whole, nil
}

// join adds what another part has of the component. A part that only embeds one
// of its images has no inputs, defaults or RPMs for it.
func (c *Component) join(a *agreement, other Component) {
	of := " of " + c.Name
	agree(a, "the version"+of, other.Version+"-"+other.Release)
	agree(a, "the epoch"+of, other.Epoch)
	agree(a, "the package"+of, other.Package)
	agree(a, "the tag"+of, other.Tag)
	if arches := slices.Sorted(maps.Keys(other.Inputs)); len(arches) > 0 {
		agree(a, "the list of architectures"+of, strings.Join(arches, ","))
		for _, arch := range arches {
			agree(a, "the digest of the "+arch+" inputs"+of, other.Inputs[arch])
		}
	}
	agree(a, "the digest of the changelog"+of, store.KeyOf("changelog", other.Changelog))
	for _, source := range slices.Sorted(maps.Keys(other.Sources)) {
		agree(a, "the digest of "+source, other.Sources[source])
	}
	for _, file := range slices.Sorted(maps.Keys(other.Defaults)) {
		agree(a, "the digest of "+file, store.Digest([]byte(other.Defaults[file])))
	}
	for _, build := range other.Builds {
		i := slices.IndexFunc(c.Builds, func(b Build) bool { return b.Dist == build.Dist && b.Arch == build.Arch })
		if i < 0 {
			c.Builds = append(c.Builds, build)
		} else if len(build.RPMs) > 0 {
			c.Builds[i] = build
		}
	}
	if len(other.Builds) > 0 {
		c.Rendered = other.Rendered
	}
	maps.Copy(c.Inputs, other.Inputs)
	maps.Copy(c.Sources, other.Sources)
	maps.Copy(c.Defaults, other.Defaults)
	for _, rpm := range other.RPMs {
		if agree(a, "the digest of "+rpm.File, rpm.Digest) {
			c.RPMs = append(c.RPMs, rpm)
		}
	}
	for _, image := range other.Images {
		if agree(a, "the image "+image.Name, image.Tag+"@"+image.Digest) {
			c.Images = append(c.Images, image)
		}
	}
	slices.SortFunc(c.Images, func(a, b Image) int { return strings.Compare(a.Name, b.Name) })
}
