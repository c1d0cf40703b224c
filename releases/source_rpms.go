package releases

import (
	"context"
	"slices"
	"strings"
)

// SourceArch is the Arch of a source RPM's entry.
const SourceArch = "src"

// AllRPMs returns the component's binary packages, and then its source RPMs.
func (c Component) AllRPMs() []RPM { return slices.Concat(c.RPMs, c.SourceRPMs) }

// AllRPMs returns every package of the release, source RPMs too.
func (r *Record) AllRPMs() (all []RPM) {
	for _, c := range r.Components {
		all = append(all, c.AllRPMs()...)
	}
	return all
}

// AddSourceRPM adds an entry in sorted order, unless there is one for that file.
func (c *Component) AddSourceRPM(rpm RPM) {
	i, found := slices.BinarySearchFunc(c.SourceRPMs, rpm, func(a, b RPM) int { return strings.Compare(a.File, b.File) })
	if !found {
		c.SourceRPMs = slices.Insert(c.SourceRPMs, i, rpm)
	}
}

// SourceMatch is a published source RPM, with the release that lists it.
type SourceMatch struct {
	Release *Release
	RPM     RPM
}

// FindSourceRPM returns the published source RPMs of that name whose component has a build with the same inputs.
func (h *History) FindSourceRPM(ctx context.Context, fileName string, inputs Build) (found []SourceMatch, err error) {
	h.init()
	if h.Registry != nil {
		entry, err := h.index.listing(ctx, rpmTag(fileName))
		if ignoreLost(err) != nil {
			return nil, err
		}
		if entry != nil && entry.release != nil {
			found = entry.release.sourceRPMs(fileName, inputs)
		}
	}
	folder, err := h.folder()
	if err != nil {
		return nil, err
	}
	for _, r := range folder.records {
		for _, match := range r.sourceRPMs(fileName, inputs) {
			if folder.guardsRPM(ctx, r, match.RPM) {
				found = append(found, match)
			}
		}
	}
	return found, nil
}

func (r *Release) sourceRPMs(fileName string, inputs Build) (found []SourceMatch) {
	for _, c := range r.Components {
		sameInputs := slices.ContainsFunc(c.Builds, inputs.hasInputsOf)
		for _, rpm := range c.SourceRPMs {
			if sameInputs && rpm.FileName() == fileName {
				found = append(found, SourceMatch{r, rpm})
			}
		}
	}
	return found
}
