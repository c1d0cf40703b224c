package read

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Request says what to read.
type Request struct {
	Workspace *workspace.Workspace
	// Arches replace the workspace's own architecture.
	Arches []spec.Arch
	// Dists replace those of the configuration.
	Dists []string
	// SourceDateEpoch is the variable of that name, and may be empty.
	SourceDateEpoch string
}

// Release is the description of a release.
type Release struct {
	// Workspaces are one workspace, read for each distribution and, within that, each architecture.
	Workspaces []*workspace.Workspace
	dists      map[*workspace.Workspace]string
	epoch      time.Time
	secrets    func() redact.Secrets
	request    Request
}

// Sources gets remote files and base images. Later stages reach the network
// through nothing else.
type Sources interface {
	File(ctx context.Context, url string) (store.File, error)
	Base(ctx context.Context, reference, arch string) (*oci.Artifact, error)
	// RootImage and RootRPM get the parts of a build root.
	RootImage(ctx context.Context, reference, arch string) (*oci.Artifact, error)
	RootRPM(ctx context.Context, url string) (store.File, error)
	// Pin returns the digest that the lock has for a URL or a base image, or "".
	Pin(source string) string
	// AtHand reports whether a source can be had without going to its origin.
	AtHand(source string) bool
}

// Run reads the workspace for each distribution and architecture.
func Run(req Request) (*Release, error) {
	dists, err := Dists(req.Workspace, req.Dists)
	if err != nil {
		return nil, err
	}
	if len(dists) == 0 {
		dists = []string{""}
	}
	if len(req.Arches) == 0 {
		req.Arches = []spec.Arch{req.Workspace.Options.Spec.Arch}
	}
	release := &Release{dists: map[*workspace.Workspace]string{}, request: req}
	release.secrets = sync.OnceValue(func() redact.Secrets { return Secrets(release.Workspaces...) })
	for _, dist := range dists {
		for _, arch := range req.Arches {
			w, err := req.readFor(dist, arch)
			if err != nil {
				return nil, err
			}
			release.Workspaces = append(release.Workspaces, w)
			release.dists[w] = dist
		}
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

func (req Request) readFor(dist string, arch spec.Arch) (*workspace.Workspace, error) {
	if dist == "" && arch == req.Workspace.Options.Spec.Arch {
		return req.Workspace, nil
	}
	return req.Workspace.With(func(o *workspace.Options) {
		o.Spec.Arch = arch
		o.Dist = dist
		o.Spec.Defines = slices.Concat(o.Spec.Defines, distMacros(dist))
	})
}

// ForDist reads the workspace for another distribution, and the same architectures.
func (r *Release) ForDist(dist string) (*Release, error) {
	req := r.request
	req.Dists = []string{dist}
	return Run(req)
}

// ForArch reads the workspace for another architecture, and the same distributions.
func (r *Release) ForArch(arch spec.Arch) (*Release, error) {
	req := r.request
	req.Arches = []spec.Arch{arch}
	return Run(req)
}

// AllTargets reads the workspace for every architecture, and for its own distributions as well as those that were asked for.
func (r *Release) AllTargets() (all []*workspace.Workspace) {
	dists, _ := Dists(r.request.Workspace, nil) // A build for them reports a wrong name.
	if len(dists) == 0 {
		dists = []string{""}
	}
	dists = slices.AppendSeq(dists, maps.Values(r.dists))
	slices.Sort(dists)
	for _, dist := range slices.Compact(dists) {
		for _, arch := range spec.Arches {
			// A spec may refuse an architecture outright.
			if w, err := r.request.readFor(dist, arch); err == nil {
				all = append(all, w)
			}
		}
	}
	return all
}

// Built returns the variants that some readings of a workspace build.
func Built(targets []*workspace.Workspace) (all []Variant) {
	for _, w := range targets {
		for _, c := range w.Components {
			if c.IsFor(w.Options.Dist) && c.Spec.BuildsFor(w.Options.Spec.Arch) {
				all = append(all, Variant{w, c, w.Options.Dist})
			}
		}
	}
	return all
}

// Workspace returns the workspace as read for the first distribution and architecture.
func (r *Release) Workspace() *workspace.Workspace { return r.Workspaces[0] }

// Variant is a component as read for one distribution and architecture.
type Variant struct {
	Workspace *workspace.Workspace
	*workspace.Component
	// Dist is empty if the release names no distribution.
	Dist string
}

// Arch returns the architecture that the variant was read for.
func (v Variant) Arch() spec.Arch { return v.Workspace.Options.Spec.Arch }

// Variants returns a component for each distribution, and each architecture that its spec allows.
func (r *Release) Variants(c *workspace.Component) ([]Variant, error) {
	if !slices.ContainsFunc(r.Workspaces, func(w *workspace.Workspace) bool { return c.IsFor(r.dists[w]) }) {
		return nil, otherDists(c)
	}
	var all []Variant
	for _, w := range r.Workspaces {
		if !c.IsFor(r.dists[w]) {
			continue
		}
		same, err := w.Find(c.Name)
		if err != nil {
			return nil, err
		}
		v := Variant{w, same, r.dists[w]}
		if same.Spec.BuildsFor(v.Arch()) {
			all = append(all, v)
			continue
		}
		for _, name := range []string{"exclusivearch", "buildarch", "exclusiveos"} {
			if err := same.Spec.Main().Tags[name].CheckDefined(); err != nil {
				return nil, err
			}
		}
	}
	if len(all) == 0 {
		return nil, c.Spec.Main().Pos.Errorf("%s cannot be built for %s", c.Name, r.Workspace().Options.Spec.Arch.RPM).
			Hint("pass an --arch that its BuildArch, ExclusiveArch and ExcludeArch allow; ExclusiveOS and ExcludeOS must allow linux")
	}
	return all, nil
}

// First returns a component as it is read for the first distribution that it is for.
func (r *Release) First(c *workspace.Component) *workspace.Component {
	for _, w := range r.Workspaces {
		if same, err := w.Find(c.Name); err == nil && c.IsFor(r.dists[w]) {
			return same
		}
	}
	return c
}

// ImageVariants returns those of the first distribution: images are made once.
func (r *Release) ImageVariants(c *workspace.Component) ([]Variant, error) {
	all, err := r.Variants(c)
	if err != nil {
		return nil, err
	}
	first := all[0].Dist
	return slices.DeleteFunc(all, func(v Variant) bool { return v.Dist != first }), nil
}

// Everywhere pairs a component with each distribution and architecture, and does not read its spec.
func (r *Release) Everywhere(c *workspace.Component) (all []Variant) {
	for _, w := range r.Workspaces {
		all = append(all, Variant{w, c, r.dists[w]})
	}
	return all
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
