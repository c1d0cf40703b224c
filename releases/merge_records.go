package releases

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// agreement holds each fact that a part has stated, and collects an error for each that differs.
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

// agree adds a fact, and reports whether it is new.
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

// joinRecords takes parts in their order. An image that needs a new index has no digest yet.
func (to Destination) joinRecords(parts []*Release, order distOrder, name string) (*Record, error) {
	whole := &Record{Version: FormatVersion, Name: name, DryRun: parts[0].DryRun, Commit: commonCommit(parts)}
	if to.Key != nil {
		whole.Key = store.Digest(to.Key.PEM)
	}
	a := &agreement{facts: map[string]statedFact{}}
	components := map[string]*Component{}
	for _, part := range parts {
		a.by = part.Path
		whole.join(a, part.Record, name == "")
		// A part of RPMs alone names no registry.
		if to.Registry == nil && (part.Registry != "" || len(part.Images()) > 0) && agree(a, "the registry", part.Registry) {
			whole.Registry = part.Registry
		}
		for _, c := range part.Components {
			if components[c.Name] == nil {
				components[c.Name] = &Component{
					Name: c.Name, Package: c.Package, Epoch: c.Epoch, Version: c.Version, Release: c.Release, Tag: c.Tag,
					Upstream: c.Upstream, Counter: c.Counter, Changelog: c.Changelog, Fixes: c.Fixes,
					Inputs: map[string]string{}, Sources: map[string]string{}, RPMs: []RPM{}, Images: []Image{},
				}
			}
			components[c.Name].join(a, c)
		}
		// What follows from a first difference would only bury it.
		if len(a.errs) > 0 {
			return nil, a.errs[0]
		}
	}
	if to.Registry != nil {
		whole.Registry = to.Registry.Address()
	}
	for _, name := range slices.Sorted(maps.Keys(components)) {
		order.arrange(components[name])
		whole.Components = append(whole.Components, *components[name])
	}
	whole.addEarlierRPMKeys(parts)
	whole.SetLacks(lacksOf(parts))
	return whole, nil
}

// commonCommit returns nil unless all parts come from one commit.
func commonCommit(parts []*Release) *Commit {
	var common Commit
	for i, part := range parts {
		if part.Commit == nil || i > 0 && part.Commit.ID != common.ID {
			return nil
		}
		clean := part.Commit.Clean && (i == 0 || common.Clean)
		common = *part.Commit
		common.Clean = clean
	}
	return &common
}

// join adds what a part states of the whole release.
func (r *Record) join(a *agreement, part *Record, takeName bool) {
	r.RPMsApart = r.RPMsApart || part.RPMsApart
	agree(a, "dryRun", part.DryRun)
	if agree(a, "the digest of the values", part.Values) {
		r.Values = part.Values
	}
	if takeName && part.Name != "" && agree(a, "the name", part.Name) {
		r.Name = part.Name
	}
	rpms := part.RPMs()
	if len(rpms) == 0 {
		return
	}
	agree(a, "the use of `build --dist`", rpms[0].Dist != "")
	key := "none"
	if part.RPMKey != "" {
		key = store.Digest([]byte(part.RPMKey))
	}
	if agree(a, "the RPM key", key) {
		r.RPMKey = part.RPMKey
	}
}

func (r *Record) addEarlierRPMKeys(parts []*Release) {
	var earlier []string
	for _, part := range parts {
		earlier = append(earlier, part.EarlierRPMKeys...)
	}
	for _, rpm := range r.AllRPMs() {
		r.AddKeyOf(rpm, earlier)
	}
}

// join adds what another part has of the component. A part that only embeds one
// of its images has no builds or RPMs for it.
func (c *Component) join(a *agreement, other Component) {
	of := " of " + c.Name
	agree(a, "the version"+of, other.Version+"-"+cmp.Or(other.Counter, other.Release))
	agree(a, "the epoch"+of, other.Epoch)
	agree(a, "the package"+of, other.Package)
	agree(a, "the tag"+of, other.Tag)
	agree(a, "the digest of the changelog"+of, store.KeyOf("changelog", other.Changelog))
	agree(a, "the digest of the fixes"+of, store.KeyOf("fixes", other.Fixes))
	for _, source := range slices.Sorted(maps.Keys(other.Sources)) {
		agree(a, "the digest of "+source, other.Sources[source])
	}
	maps.Copy(c.Sources, other.Sources)
	for _, build := range other.builds() {
		agree(a, "the "+build.variant()+" release"+of, build.Release)
		agree(a, "the digest of the "+build.variant()+" inputs"+of, cmp.Or(build.InputsV2, build.Inputs))
		i := slices.IndexFunc(c.Builds, func(b Build) bool { return b.variant() == build.variant() })
		if i < 0 {
			c.Builds = append(c.Builds, build)
		} else if len(build.RPMs) > 0 {
			c.Builds[i] = build
		}
	}
	for _, rpm := range other.RPMs {
		// Where architectures differ in a noarch package, both stay, and publishing refuses them.
		agree(a, "the digest of "+rpm.File+" from "+strings.Join(slices.Sorted(maps.Keys(other.Inputs)), ","), rpm.Digest)
		if !slices.ContainsFunc(c.RPMs, func(known RPM) bool { return known.File == rpm.File && known.Digest == rpm.Digest }) {
			c.RPMs = append(c.RPMs, rpm)
		}
	}
	for _, rpm := range other.SourceRPMs {
		agree(a, "the digest of "+rpm.File, rpm.Digest)
		c.AddSourceRPM(rpm)
	}
	for _, image := range other.Images {
		c.joinImage(a, image)
	}
}

func (c *Component) joinImage(a *agreement, image Image) {
	isNew := agree(a, "the tag of the image "+image.Name, image.Tag)
	for _, p := range image.Platforms {
		agree(a, "the image "+image.Name+" for "+p.Platform, p.Digest)
	}
	i := slices.IndexFunc(c.Images, func(known Image) bool { return known.Name == image.Name })
	if isNew || i < 0 {
		c.Images = append(c.Images, image)
		return
	}
	known := c.Images[i]
	platforms := slices.Concat(known.Platforms, image.Platforms)
	slices.SortStableFunc(platforms, func(a, b Platform) int { return strings.Compare(a.Arch(), b.Arch()) })
	platforms = slices.CompactFunc(platforms, func(a, b Platform) bool { return a.Platform == b.Platform })
	switch {
	case len(platforms) == len(known.Platforms) && (known.Digest != "" || len(platforms) > len(image.Platforms)):
	case len(platforms) == len(image.Platforms):
		c.Images[i] = image
	default:
		c.Images[i].Platforms = platforms
		c.Images[i].Digest = ""
	}
}
