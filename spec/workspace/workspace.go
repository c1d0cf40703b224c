// Package workspace reads a release's description: caasrel.yaml, and each
// component's spec and component.yaml. It uses no network.
package workspace

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/script"
)

// Options are what a caller adds to the files.
type Options struct {
	// Spec has the architecture, the macros and the overlay.
	Spec spec.Options
	// ValueFiles are merged over the configuration, then Set, each "path=value".
	ValueFiles, Set []string
	// Exclude lists paths that are never part of a component's folder.
	Exclude []string
	// Shell, if set, runs each %( ) in its component's sandbox, in place of Spec.Shell.
	Shell *script.Shell
	// Checkout has the folders that %( ) may read besides, where the workspace is part of a commit that was written out.
	Checkout []string
	// NoSandbox runs every spec's code on the bare machine.
	NoSandbox bool
	// Origin is set for a workspace that was extracted from a commit, and so has no history of its own.
	Origin *Origin
	// Dist is the distribution that the specs are read for, if any.
	Dist string
}

// Workspace is a set of components, read for one architecture.
type Workspace struct {
	// Root is the workspace's folder.
	Root string
	// Config is its caasrel.yaml, and empty if there is none.
	Config Config
	// Options are those that it was loaded with.
	Options Options
	// Values are the components' defaults, under the configuration's and the options'.
	Values map[string]any
	// Components are those of the release, by name. Disabled ones have a false `when`.
	Components, Disabled []*Component
	Locks

	// specs are all that were found, and copies warns of those that repeat a component.
	specs  []specFile
	copies []error
	// broken holds the errors of loose specs, which do not stop work on the others.
	broken []Gap
	// ignored is git's rule for the root, and otherRules those for submodules and for folders behind links.
	ignored    func() ignoreRule
	otherRules *once.Map[string, ignoreRule]
	// submodules has their paths, by the top of each repository.
	submodules *once.Map[string, []string]
	// walks and templates keep what was read, by folder and by component.
	walks     *once.Map[string, []Entry]
	templates *once.Map[*Component, []*Template]
	ownKeys   func() []string
	withheld  *once.Map[string, []string]
	// counts is shared by all readings of the workspace.
	counts *once.Map[countKey, commitCount]
}

// ReadConfig reads root's caasrel.yaml, which need not exist.
func ReadConfig(root string) (Config, error) {
	config := Config{Pos: problem.Pos{File: filepath.Join(root, ConfigName)}}
	if err := loadOptional(config.Pos.File, &config); err != nil {
		return config, err
	}
	for i := range config.Advisories {
		if err := config.Advisories[i].check(); err != nil {
			return config, err
		}
	}
	return config, nil
}

// Load reads the workspace at root. Zero Options read it for this machine's
// architecture. The paths in the result are absolute.
func Load(root string, opts Options) (*Workspace, error) {
	return loadWith(root, opts, &once.Map[countKey, commitCount]{}, nil)
}

func loadWith(root string, opts Options, counts *once.Map[countKey, commitCount], locks *Locks) (*Workspace, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	opts.Spec.Arch = cmp.Or(opts.Spec.Arch, spec.HostArch())
	w := &Workspace{Root: root, Options: opts, walks: &once.Map[string, []Entry]{}, templates: &once.Map[*Component, []*Template]{}}
	w.ignored = sync.OnceValue(func() ignoreRule { return w.readRule(root) })
	w.counts = counts
	w.ownKeys = sync.OnceValue(w.findOwnKeys)
	w.withheld = &once.Map[string, []string]{}
	w.submodules = &once.Map[string, []string]{}
	w.otherRules = &once.Map[string, ignoreRule]{}
	w.Config, err = ReadConfig(root)
	if err != nil {
		return nil, err
	}
	if err := w.overlayMacros(); err != nil {
		return nil, err
	}
	if w.Config.Lookaside != "" && !IsURL(w.Config.Lookaside) {
		return nil, w.Config.Pos.Errorf("`lookaside` is no URL").Hint("write it as https://HOST/repo/pkgs, and map that to a folder under `mirrors`")
	}
	if locks == nil {
		if locks, err = w.readLocks(); err != nil {
			return nil, err
		}
	}
	w.Locks = *locks
	w.specs, err = w.findSpecs()
	if err != nil {
		return nil, err
	}
	if err := w.checkSettingsNames(); err != nil {
		return nil, err
	}
	all, err := w.loadComponents()
	if err != nil {
		return nil, err
	}
	if err := w.mergeValues(all); err != nil {
		return nil, err
	}
	for _, c := range all {
		on, err := w.holds(c.Manifest.When, c.Manifest.Pos)
		if err != nil {
			return nil, err
		}
		if on {
			w.Components = append(w.Components, c)
		} else {
			w.Disabled = append(w.Disabled, c)
		}
	}
	return w, w.checkReferences()
}

func (w *Workspace) holds(condition string, at problem.Pos) (bool, error) {
	if condition == "" {
		return true, nil
	}
	return jinja.Holds(at, condition, w.Variables())
}

// Path resolves a path from the configuration.
func (w *Workspace) Path(path string) string { return paths.Resolve(w.Root, path) }

// specOptions puts the configuration's macros under the command line's.
func (w *Workspace) specOptions() spec.Options {
	opts := w.Options.Spec
	var files, defines []string
	for _, file := range w.Config.MacroFiles {
		files = append(files, w.Path(file))
	}
	for _, name := range slices.Sorted(maps.Keys(w.Config.Macros)) {
		body := w.Config.Macros[name]
		if strings.TrimSpace(body) == "" {
			body = "%{nil}"
		}
		defines = append(defines, name+" "+body)
	}
	opts.MacroFiles = append(files, opts.MacroFiles...)
	opts.Defines = append(defines, opts.Defines...)
	return opts
}

func (w *Workspace) loadComponents() ([]*Component, error) {
	var all []*Component
	byName := map[string][]*Component{}
	byPackage := map[string][]*Component{}
	for _, s := range w.specs {
		manifest, err := w.manifestFor(s)
		if err != nil {
			return nil, err
		}
		c, err := w.loadComponent(s, manifest)
		loose := filepath.Dir(filepath.Dir(s.path)) != w.Path(componentsDir) && !paths.Exists(manifest)
		if err != nil && loose && !problem.IsUsage(err) {
			w.broken = append(w.broken, Gap{s.path, err})
			continue
		}
		if err != nil {
			return nil, err
		}
		name := strings.ToLower(c.Name)
		namesakes := slices.Concat(byName[name], byPackage[c.Package()])
		var first *Component
		if i := slices.IndexFunc(namesakes, c.SharesDistWith); i >= 0 {
			first = namesakes[i]
		}
		switch {
		case first == nil:
			all = append(all, c)
			byName[name] = append(byName[name], c)
			byPackage[c.Package()] = append(byPackage[c.Package()], c)
		case w.inUsualPlace(first.Spec.Path) && !w.inUsualPlace(s.path):
			w.copies = append(w.copies, problem.In(s.path, "this spec is not part of the release, since %s is the name of %s", c.Name, first.Spec.Path).
				Hint("rename one, or list this one under `ignoreSpecs` in %s", ConfigName))
		default:
			return nil, c.Spec.Main().Pos.Errorf("%s is also the name of %s", c.Name, first.Spec.Path).
				Hint("rename one, or list it under `ignoreSpecs` in %s; or give each its own `dists` in %s", ConfigName, ManifestName)
		}
	}
	nameByDist(all)
	slices.SortFunc(all, func(a, b *Component) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

// With reads the workspace again with changed options.
func (w *Workspace) With(change func(*Options)) (*Workspace, error) {
	opts := w.Options
	change(&opts)
	next, err := loadWith(w.Root, opts, w.counts, &w.Locks)
	if err == nil {
		next.ignored = w.ignored
		next.otherRules = w.otherRules
		next.submodules = w.submodules
	}
	return next, err
}

// All returns every component, the disabled ones last.
func (w *Workspace) All() []*Component { return slices.Concat(w.Components, w.Disabled) }

// FindAll is like Find, but a name that specs for several distributions share gives them all.
func (w *Workspace) FindAll(name string) ([]*Component, error) {
	for _, nameOf := range []func(*Component) string{
		func(c *Component) string { return c.Name },
		func(c *Component) string { return SharedName(c.Name) },
		(*Component).Package,
		func(c *Component) string { return stem(c.Spec.Path) },
		func(c *Component) string { return filepath.Base(c.Spec.Path) },
	} {
		var found []*Component
		for _, c := range w.All() {
			if strings.EqualFold(nameOf(c), name) && !slices.ContainsFunc(found, c.SharesDistWith) {
				found = append(found, c)
			}
		}
		if len(found) > 0 {
			return found, nil
		}
	}
	for _, b := range w.broken {
		if strings.EqualFold(stem(b.Path), name) {
			return nil, b.Err
		}
	}
	if len(w.broken) > 0 {
		return nil, w.broken[0].Err // It may be the one that was meant.
	}
	return nil, problem.Usage("there is no component %q", name).Hint("%s", problem.Suggest(name, Names(w.All())))
}

// Select returns the named components of the release, or all of them for no names.
func (w *Workspace) Select(names []string) ([]*Component, error) {
	if len(names) == 0 {
		var errs []error
		for _, b := range w.broken {
			errs = append(errs, b.Err)
		}
		if len(errs)+len(w.Components) == 0 {
			return nil, w.noComponents()
		}
		return w.Components, errors.Join(errs...)
	}
	var chosen []*Component
	for _, name := range names {
		found, err := w.FindAll(name)
		if err != nil {
			return nil, err
		}
		c := found[0]
		found = slices.DeleteFunc(found, func(c *Component) bool { return slices.Contains(w.Disabled, c) })
		if len(found) == 0 {
			return nil, c.Manifest.Pos.Errorf("%s is not part of this release: `%s` is false", c.Name, c.Manifest.When).
				Hint("change the value with --set, or in %s", ConfigName)
		}
		for _, c := range found {
			if !slices.Contains(chosen, c) {
				chosen = append(chosen, c)
			}
		}
	}
	return chosen, nil
}

func (w *Workspace) noComponents() error {
	var none error = problem.In(w.Root, "the workspace has no components").Hint("add components/NAME/NAME.spec, or run `caasrel init`")
	if len(w.specs) > 0 || len(w.Config.IgnoreSpecs) > 0 {
		return none // Its specs were left out on purpose.
	}
	return cmp.Or(SpecsFurtherDown(w.Root), none)
}

// Names returns the components' names.
func Names(components []*Component) []string {
	names := make([]string, len(components))
	for i, c := range components {
		names[i] = c.Name
	}
	return names
}
