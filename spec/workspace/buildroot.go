package workspace

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/spec"
)

// BuildRoot is a distribution's own tools, as an image.
type BuildRoot struct {
	Pos   spec.Pos
	Image string                       `yaml:"image,required" doc:"An image that has rpm-build and dnf. It is locked and mirrored like a base."`
	Repos map[string]map[string]string `yaml:"repos" doc:"Repositories besides the image's own, by ID, each with the keys of a .repo file."`
}

// RootLock is what a build root said of one spec, as the lock keeps it.
type RootLock struct {
	// Image is the digest of the root that was asked, and Arch its architecture, by Go's name.
	Image string `yaml:"image" json:"image"`
	Arch  string `yaml:"arch" json:"arch"`
	// These four are set only where the root reads the spec otherwise than caasrel does.
	Version    string            `yaml:"version,omitempty" json:"version,omitempty"`
	Release    string            `yaml:"release,omitempty" json:"release,omitempty"`
	DistPrefix string            `yaml:"distPrefix,omitempty" json:"distPrefix,omitempty"`
	Sources    map[string]string `yaml:"sources,omitempty" json:"sources,omitempty"`
	// BuildRequires has the generated ones too.
	BuildRequires []string `yaml:"buildRequires,omitempty" json:"buildRequires,omitempty"`
	// ForComponents is what the components among those need in turn.
	ForComponents []string `yaml:"forComponents,omitempty" json:"forComponents,omitempty"`
	// RPMs are the URLs that dnf chose. The lock's files have their digests.
	RPMs []string `yaml:"rpms,omitempty" json:"rpms,omitempty"`
}

// RootLocks has them by the spec's path from the workspace, and then by a target such as el9.x86_64 or el9.noarch.
type RootLocks map[string]map[string]RootLock

// Root is the build root of one component, for the distribution that its workspace was read for.
type Root struct {
	BuildRoot
	// Lock is zero until the root has been asked.
	Lock RootLock
}

// Locks are the parts of the lock that build roots have filled in. All readings of a workspace share them.
type Locks struct {
	RootLocks    RootLocks
	InstallLocks InstallLocks
}

func (w *Workspace) readLocks() (*Locks, error) {
	locks := &Locks{RootLocks{}, InstallLocks{}}
	path := w.Path(LockName)
	if len(w.Config.BuildRoots) == 0 || !paths.Exists(path) {
		return locks, nil
	}
	top, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	if section := yamlfile.Get(top, "buildRoots"); section != nil {
		err = yamlfile.Decode(path, section, &locks.RootLocks)
	}
	if section := yamlfile.Get(top, "installs"); section != nil && err == nil {
		err = yamlfile.Decode(path, section, &locks.InstallLocks)
	}
	return locks, err
}

// SpecName returns the path of a spec as RootLocks has it.
func (w *Workspace) SpecName(path string) string {
	name, _ := filepath.Rel(w.Root, path)
	return filepath.ToSlash(name)
}

// rootLock returns the lock's entry for a spec. With no distribution, the first one's gives the version.
func (w *Workspace) rootLock(path string) RootLock {
	targets := w.RootLocks[w.SpecName(path)]
	if dist := w.Options.Dist; dist != "" {
		if lock, ok := targets[dist+".noarch"]; ok {
			return lock
		}
		return targets[dist+"."+w.Options.Spec.Arch.RPM]
	}
	for _, target := range slices.Sorted(maps.Keys(targets)) {
		lock := targets[target]
		dist, _, _ := strings.Cut(target, ".")
		return RootLock{Version: lock.Version, Release: strings.Replace(lock.Release, "."+dist, "", 1), Sources: lock.Sources}
	}
	return RootLock{}
}

// RootTarget returns the target under which RootLocks has a component's entry.
func (w *Workspace) RootTarget(c *Component) string {
	if c.IsNoarch() {
		return w.Options.Dist + ".noarch"
	}
	return w.Options.Dist + "." + w.Options.Spec.Arch.RPM
}

// SetRootLock changes a component's entry, in every reading of the workspace. Refresh then applies it.
func (w *Workspace) SetRootLock(c *Component, lock RootLock) {
	name := w.SpecName(c.Spec.Path)
	if w.RootLocks[name] == nil {
		w.RootLocks[name] = map[string]RootLock{}
	}
	targets := w.RootLocks[name]
	forAll := w.Options.Dist + ".noarch"
	if !c.IsNoarch() {
		delete(targets, forAll)
		targets[w.RootTarget(c)] = lock
		return
	}
	maps.DeleteFunc(targets, func(target string, _ RootLock) bool { return strings.HasPrefix(target, w.Options.Dist+".") })
	targets[forAll] = lock
}

// Refresh reads a component again, in place.
func (w *Workspace) Refresh(c *Component) error {
	again, err := w.Reread(c, w.Options.Spec.Overlay)
	if err == nil {
		*c = *again
	}
	return err
}

// RootSources returns the image and the RPMs of the component's build root, if it has one.
func (c *Component) RootSources() []string {
	if c.Root == nil {
		return nil
	}
	return append([]string{c.Root.Image}, c.Root.Lock.RPMs...)
}

// IsNoarch reports whether one run of the spec serves every architecture.
func (c *Component) IsNoarch() bool { return c.Spec.Main().Tag("buildarch") == "noarch" }

// HasFiles reports whether the spec makes a package. In a build root, a macro may print its %files.
func (c *Component) HasFiles() bool {
	listed := slices.ContainsFunc(c.Spec.Packages, func(pkg *spec.Package) bool { return pkg.Files != nil })
	return listed || c.Root != nil && len(c.Manifest.Images) == 0
}

// parseSpec reads a component's spec, and decides whether a build root builds it.
func (w *Workspace) parseSpec(c *Component, path string, opts spec.Options) error {
	whole, err := spec.Parse(path, opts)
	c.Spec = whole
	wanted := err != nil || len(whole.Lua) > 0 || hasBuildRequires(whole)
	asked := c.Manifest.BuildRoot != nil && *c.Manifest.BuildRoot
	if c.Manifest.BuildRoot != nil {
		wanted = asked
	}
	root, hasRoot := w.Config.BuildRoots[w.Options.Dist]
	if asked && !hasRoot && err == nil {
		whole.Unsupported = c.Manifest.Pos.Errorf("`buildRoot` is true, but there is no build root for %s", cmp.Or(w.Options.Dist, "a build with no distribution")).
			Hint("name a distribution under `dists`, and its image under `buildRoots` in %s", ConfigName)
	}
	c.WantsRoot = wanted && len(w.Config.BuildRoots) > 0
	fault := err
	if err == nil {
		fault = whole.Unsupported
	}
	if !c.WantsRoot || !hasRoot && fault == nil {
		if err != nil {
			return err
		}
		return w.countRelease(c, opts)
	}
	lock := w.rootLock(path)
	opts.Outline = &spec.Outline{Version: lock.Version, Release: lock.Release, Sources: lock.Sources}
	if lock.DistPrefix != "" {
		opts.Defines = append(slices.Clip(opts.Defines), "dist "+lock.DistPrefix+"."+w.Options.Dist)
	}
	if c.Spec, err = spec.Parse(path, opts); err != nil {
		return err
	}
	if err := w.countRelease(c, opts); err != nil {
		return err
	}
	c.Spec.Unsupported = fault
	if hasRoot {
		c.Root = &Root{BuildRoot: root, Lock: lock}
		c.Spec.Unsupported = nil
	}
	return nil
}

// hasBuildRequires counts those too that caasrel cannot read.
func hasBuildRequires(s *spec.Spec) bool {
	return s.Has("generate_buildrequires") || slices.ContainsFunc(s.Lines, func(l spec.SectionLine) bool {
		return l.Section == "package" && strings.HasPrefix(strings.ToLower(strings.TrimSpace(l.Text)), "buildrequires")
	})
}

// Macros returns the macro files and the definitions that every spec gets, the weakest first.
func (w *Workspace) Macros() (files, defines []string) {
	opts := w.specOptions()
	return opts.MacroFiles, opts.Defines
}
