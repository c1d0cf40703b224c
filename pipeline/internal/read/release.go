package read

import (
	"context"
	"strconv"
	"time"

	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Request says what to read.
type Request struct {
	Workspace *workspace.Workspace
	// Arches are further architectures, after the workspace's own.
	Arches []spec.Arch
	// SourceDateEpoch is the variable of that name, and may be empty.
	SourceDateEpoch string
}

// Release is the description of a release.
type Release struct {
	// Workspaces are one workspace, read for each architecture.
	Workspaces []*workspace.Workspace
	epoch      time.Time
}

// Sources gets remote files and base images. Later stages reach the network
// through nothing else.
type Sources interface {
	File(ctx context.Context, url string) (store.File, error)
	Base(ctx context.Context, reference, arch string) (*oci.Artifact, error)
	// Pin returns the digest that the lock has for a URL or a base image, or "".
	Pin(source string) string
	// AtHand reports whether a source can be had without going to its origin.
	AtHand(source string) bool
}

// Run reads the workspace for each architecture.
func Run(req Request) (*Release, error) {
	release := &Release{Workspaces: []*workspace.Workspace{req.Workspace}}
	for _, arch := range req.Arches {
		if arch == req.Workspace.Options.Spec.Arch {
			continue
		}
		other, err := req.Workspace.With(func(o *workspace.Options) { o.Spec.Arch = arch })
		if err != nil {
			return nil, err
		}
		release.Workspaces = append(release.Workspaces, other)
	}
	if req.SourceDateEpoch != "" {
		seconds, err := strconv.ParseUint(req.SourceDateEpoch, 10, 32)
		if err != nil {
			return nil, problem.Usage("SOURCE_DATE_EPOCH is %q", req.SourceDateEpoch).Hint("set it to seconds since 1970, or unset it")
		}
		release.epoch = time.Unix(int64(seconds), 0)
	}
	return release, nil
}

// Workspace returns the workspace as read for the first architecture.
func (r *Release) Workspace() *workspace.Workspace { return r.Workspaces[0] }

// Variant is a component as read for one architecture.
type Variant struct {
	Workspace *workspace.Workspace
	*workspace.Component
}

// Arch returns the architecture that the variant was read for.
func (v Variant) Arch() spec.Arch { return v.Workspace.Options.Spec.Arch }

// Variants returns a component for each architecture that its spec allows.
func (r *Release) Variants(c *workspace.Component) ([]Variant, error) {
	var all []Variant
	for _, w := range r.Workspaces {
		same, err := w.Find(c.Name)
		if err != nil {
			return nil, err
		}
		v := Variant{w, same}
		if same.Spec.BuildsFor(v.Arch()) {
			all = append(all, v)
			continue
		}
		for _, name := range []string{"exclusivearch", "buildarch"} {
			if err := same.Spec.Main().Tags[name].CheckDefined(); err != nil {
				return nil, err
			}
		}
	}
	if len(all) == 0 {
		return nil, c.Spec.Main().Pos.Errorf("%s cannot be built for %s", c.Name, r.Workspace().Options.Spec.Arch.RPM).
			Hint("pass an --arch that its BuildArch, ExclusiveArch and ExcludeArch allow")
	}
	return all, nil
}

// BuildTime is SOURCE_DATE_EPOCH, else the newest changelog entry, else a fixed date.
func (r *Release) BuildTime(c *workspace.Component) time.Time {
	if !r.epoch.IsZero() {
		return r.epoch.UTC()
	}
	var newest time.Time
	for _, entry := range c.Spec.Changelog.Entries {
		if entry.Time.After(newest) {
			newest = entry.Time
		}
	}
	if newest.IsZero() {
		return time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	return newest.UTC()
}
