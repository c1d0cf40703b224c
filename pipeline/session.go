// Package pipeline makes a release in five stages: read, check, render, pack
// and publish. Its steps are artifacts, which the graph runs side by side.
package pipeline

import (
	"time"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Session is what every step may use.
type Session struct {
	// Workspaces are one workspace, read for each architecture.
	Workspaces []*workspace.Workspace
	Cache      *store.Store
	Sources    *sources.Fetcher
	Scratch    string
	// Env is the environment of build scripts.
	Env  []string
	Jobs int
	// Epoch is SOURCE_DATE_EPOCH, or zero.
	Epoch time.Time
	// Registry, if set, is asked what is published already.
	Registry *images.Place
}

// Workspace returns the workspace as read for the first architecture.
func (s *Session) Workspace() *workspace.Workspace { return s.Workspaces[0] }

// variant is a component as read for one architecture.
type variant struct {
	w *workspace.Workspace
	*workspace.Component
}

func (v variant) arch() spec.Arch { return v.w.Options.Spec.Arch }

// variants returns a component for each architecture that its spec allows.
func (s *Session) variants(c *workspace.Component) ([]variant, error) {
	var all []variant
	for _, w := range s.Workspaces {
		same, err := w.Find(c.Name)
		if err != nil {
			return nil, err
		}
		for _, name := range []string{"exclusivearch", "buildarch"} {
			if tag := same.Spec.Main().Tags[name]; len(tag.Undefined) > 0 && !same.Spec.BuildsFor(w.Options.Spec.Arch) {
				return nil, spec.UndefinedError(tag.Pos, tag.Undefined[0])
			}
		}
		if v := (variant{w, same}); same.Spec.BuildsFor(v.arch()) {
			all = append(all, v)
		}
	}
	if len(all) == 0 {
		return nil, c.Spec.Main().Pos.Errorf("%s cannot be built for %s", c.Name, s.Workspace().Options.Spec.Arch.RPM).
			Hint("pass an --arch that its BuildArch, ExclusiveArch and ExcludeArch allow")
	}
	return all, nil
}

// buildTime is SOURCE_DATE_EPOCH, else the newest changelog entry, else a fixed date.
func (s *Session) buildTime(c *workspace.Component) time.Time {
	newest := s.Epoch
	for _, entry := range c.Spec.Changelog.Entries {
		if s.Epoch.IsZero() && entry.Time.After(newest) {
			newest = entry.Time
		}
	}
	if newest.IsZero() {
		return time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	return newest.UTC()
}
