package changes

import (
	"context"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/spec/workspace"
)

// changedBases names what differs in all that an image is built on: its base, and what it installs.
func (p comparison) changedBases(ctx context.Context, image *workspace.Image, seen map[string]bool) (names []string, err error) {
	if p.repinned(image.Base) {
		names = append(names, namePin(image.Base))
	}
	if p.installsOther(image) {
		names = append(names, workspace.LockName+" (the RPMs of image "+image.Name+")")
	}
	if image.From == "" {
		return names, nil
	}
	changed, err := p.imageChanged(ctx, image.From, maps.Clone(seen))
	if changed {
		names = append(names, "image "+image.From)
	}
	return names, err
}

// installsOther reports whether the lock has other RPMs for any architecture. A first entry changes nothing.
func (p comparison) installsOther(image *workspace.Image) bool {
	for arch, after := range p.now.w.InstallLocks[image.Name] {
		before, known := p.base.w.InstallLocks[image.Name][arch]
		if known && !slices.Equal(p.base.digests(before.RPMs), p.now.digests(after.RPMs)) {
			return true
		}
	}
	return false
}
