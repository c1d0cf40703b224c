package releases

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/images"
)

// This file reads what release 841032d stored.

// legacyAnnotation holds all that such an index tag says. Its manifest has no layers.
const legacyAnnotation = "caasrel.note"

// legacyInputs is that annotation. It has a version's inputs, and no record.
type legacyInputs struct {
	Inputs  string            `json:"inputs"`
	Sources map[string]string `json:"sources"`
}

// parseLegacyInputs returns nil if the text cannot be read.
func parseLegacyInputs(text string) (inputs *legacyInputs) {
	if json.Unmarshal([]byte(text), &inputs) != nil {
		return nil
	}
	return inputs
}

// statement returns what the annotation says of a version.
func (l *legacyInputs) statement(version name) name {
	version.build = Build{Inputs: l.Inputs}
	version.sources = l.Sources
	return version
}

// forName returns the entry of a name's index tag, if there is one. A legacy entry
// may be followed by a second, with sources that were not known when the first was written.
func (idx *index) forName(ctx context.Context, n name) ([]*indexEntry, error) {
	first, err := idx.listing(ctx, n.indexTag)
	if first == nil || err != nil {
		return nil, err
	}
	if first.legacy == nil {
		return []*indexEntry{first}, nil
	}
	second, err := idx.get(ctx, lastOf(n.indexTag+".sources"))
	if second == nil || err != nil {
		return []*indexEntry{first}, err
	}
	return []*indexEntry{first, second}, nil
}

// FindLegacyInputs returns the digest of a version's inputs if 841032d wrote its index tag, with a test of that tag's signature.
func (h *History) FindLegacyInputs(ctx context.Context, pkg, evr, arch string) (inputs string, signedBy func([]*images.PublicKey) bool, err error) {
	h.init()
	entry, err := h.index.listing(ctx, versionTag(pkg, evr, arch))
	if entry == nil || entry.legacy == nil {
		return "", nil, ignoreLost(err)
	}
	return entry.legacy.Inputs, func(keys []*images.PublicKey) bool {
		return h.Registry.VerifySignature(ctx, IndexRepository, entry.artifact.Digest(), keys...) == nil
	}, nil
}

// builds returns Builds, or derives them for a record of 841032d, which lists only Inputs.
func (c Component) builds() []Build {
	if len(c.Builds) > 0 {
		return c.Builds
	}
	var builds []Build
	for _, arch := range slices.Sorted(maps.Keys(c.Inputs)) {
		build := Build{Arch: arch, Release: c.Release, Inputs: c.Inputs[arch]}
		for _, rpm := range c.RPMs {
			if rpm.Arch == "noarch" || rpm.Arch == rpmArch(arch) {
				build.RPMs = append(build.RPMs, rpm.FileName())
			}
		}
		builds = append(builds, build)
	}
	return builds
}
