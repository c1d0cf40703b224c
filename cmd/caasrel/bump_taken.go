package main

import (
	"cmp"
	"context"
	"time"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/bump"
	"github.com/caasrel/caasrel/spec/workspace"
)

// registryPatience is short, because a bump must work with no network.
const registryPatience = 2 * time.Second

// warnOfTaken warns of each new version that the registry has already.
func (a *app) warnOfTaken(ctx context.Context, w *workspace.Workspace, address string, changes []bump.Change) {
	address = cmp.Or(address, a.getenv("CAASREL_REGISTRY"), w.Config.Registry)
	if address == "" || len(changes) == 0 {
		return
	}
	registry, err := images.Registry(address, a.options.Network)
	if err != nil {
		a.notef("warning: the new versions were not looked up: %v", err)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, registryPatience)
	defer cancel()
	taken, err := releases.ListVersions(ctx, registry)
	if err != nil {
		a.notef("warning: %s could not be asked whether the new versions are taken; build will check", registry.Address())
		return
	}
	for _, change := range changes {
		if c, err := w.Find(change.Name); err == nil && taken.Has(c.Package(), change.New) {
			a.notef("warning: %s %s is already published in %s\n  hint: on an older line, undo this bump and pass --hotfix; else bump again, or choose with --release",
				change.Name, change.New, registry.Address())
		}
	}
}
