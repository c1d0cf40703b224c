package read

import (
	"context"
	"maps"
)

// HasLegacyForm reports whether release 841032d summed the inputs up otherwise:
// it counted the other specs of the folder among them.
func (g *Inputs) HasLegacyForm() bool { return len(g.siblings) > 0 }

// LegacyForm returns the inputs with those specs, as they are now.
func (g *Inputs) LegacyForm(ctx context.Context) (*Inputs, error) {
	digests, err := g.hasher.local(ctx, g.siblings)
	if err != nil {
		return nil, err
	}
	legacy := *g
	// Records that reuse such a version have its second digest without these entries.
	legacy.onlyV2 = nil
	legacy.fixed = Fingerprint{}
	for i, item := range g.siblings {
		legacy.fixed.Add(g.Workspace, item, digests[i])
	}
	maps.Copy(legacy.fixed, g.fixed)
	return &legacy, nil
}
