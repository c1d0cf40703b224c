package changes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/spec/workspace"
)

// LockDiff is what an update of the lock changes.
type LockDiff struct {
	Moves []sources.Move `json:"changes"`
	// NeedsBump has the components whose published versions a build would now refuse.
	NeedsBump []Repinned `json:"needsBump"`
}

// Repinned is a component that has other inputs, because the lock has.
type Repinned struct {
	Name   string   `json:"name"`
	Inputs []string `json:"inputs"`
}

// lockComparison has two locks, and the moves of their files and images by name.
type lockComparison struct {
	before, after sources.Pins
	moves         map[string]sources.Move
}

// CompareLocks takes the workspace as read for each distribution and architecture.
func CompareLocks(targets []*workspace.Workspace, before, after sources.Pins) LockDiff {
	p := lockComparison{before, after, sources.SourceMoves(sources.File, before.Files, after.Files)}
	maps.Copy(p.moves, sources.SourceMoves(sources.Base, before.Images, after.Images))
	inputs := map[string][]string{}
	for _, v := range read.Built(targets) {
		inputs[v.Name] = append(inputs[v.Name], p.ofSpec(v.Workspace, v.Component, map[string]bool{})...)
		for i := range v.Manifest.Images {
			inputs[v.Name] = append(inputs[v.Name], p.ofImage(v.Workspace, v.Component, &v.Manifest.Images[i], map[string]bool{})...)
		}
	}
	diff := LockDiff{Moves: p.list(targets), NeedsBump: []Repinned{}}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if len(inputs[name]) > 0 {
			diff.NeedsBump = append(diff.NeedsBump, Repinned{name, sortedSet(inputs[name])})
		}
	}
	return diff
}

func sortedSet(names []string) []string {
	set := append([]string{}, names...)
	slices.Sort(set)
	return slices.Compact(set)
}

// list returns every move, with the components that have its pin.
func (p lockComparison) list(targets []*workspace.Workspace) []sources.Move {
	users := map[string][]string{}
	ofSpec, ofImage := map[string][]string{}, map[string][]string{}
	roots := map[string]bool{}
	for _, v := range read.Built(targets) {
		for _, source := range v.Pinned() {
			users[source] = append(users[source], v.Name)
		}
		ofSpec[v.Workspace.SpecName(v.Spec.Path)] = []string{v.Name}
		for _, image := range v.Manifest.Images {
			ofImage[image.Name] = []string{v.Name}
		}
		for _, root := range v.Workspace.Config.BuildRoots {
			roots[root.Image] = true
		}
	}
	all := []sources.Move{}
	wasResolved, isResolved := p.before.Resolved(), p.after.Resolved()
	for name, move := range p.moves {
		if roots[name] {
			move.Kind = sources.BuildRoot
		}
		move.Components = sortedSet(users[name])
		if len(move.Components) > 0 || !wasResolved[name] && !isResolved[name] {
			all = append(all, move)
		}
	}
	addPackages := func(in string, components, was, is []string) {
		for _, move := range sources.PackageMoves(p.before, p.after, was, is) {
			move.In = in
			move.Components = sortedSet(components)
			all = append(all, move)
		}
	}
	for _, name := range keysOfBoth(p.before.BuildRoots, p.after.BuildRoots) {
		was, is := p.before.BuildRoots[name], p.after.BuildRoots[name]
		for _, target := range keysOfBoth(was, is) {
			addPackages(sources.InRoot(target), ofSpec[name], was[target].RPMs, is[target].RPMs)
		}
	}
	for _, name := range keysOfBoth(p.before.Installs, p.after.Installs) {
		was, is := p.before.Installs[name], p.after.Installs[name]
		for _, arch := range keysOfBoth(was, is) {
			addPackages(sources.InImage(name, arch), ofImage[name], was[arch].RPMs, is[arch].RPMs)
		}
	}
	slices.SortStableFunc(all, func(a, b sources.Move) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.In, b.In), cmp.Compare(a.From+a.To, b.From+b.To))
	})
	return all
}

// moved returns a source's name if it has other content. A first pin changes nothing.
func (p lockComparison) moved(source string) []string {
	if move := p.moves[source]; move.From != "" && move.To != "" {
		return []string{move.Name}
	}
	return nil
}

// ofSpec names what has moved of all that a spec is given. seen holds the images under comparison.
func (p lockComparison) ofSpec(w *workspace.Workspace, c *workspace.Component, seen map[string]bool) (names []string) {
	given, _ := read.ForRPM(w, c) // A build reports the error.
	names = p.ofItems(w, given.All(), seen)
	for _, s := range slices.Concat(c.Spec.Sources, c.Spec.Patches) {
		if c.LocalSource(s) == "" {
			names = append(names, p.moved(read.SourceName(w, c.URL(s)))...)
		}
	}
	if c.Root == nil {
		return names
	}
	name, target := w.SpecName(c.Spec.Path), w.RootTarget(c)
	was, known := p.before.BuildRoots[name][target]
	packages := sources.PackageMoves(p.before, p.after, was.RPMs, p.after.BuildRoots[name][target].RPMs)
	if known && len(packages)+len(p.moved(c.Root.Image)) > 0 {
		names = append(names, "the build root for "+w.Options.Dist)
	}
	return names
}

func (p lockComparison) ofImage(w *workspace.Workspace, c *workspace.Component, image *workspace.Image, seen map[string]bool) []string {
	names := slices.Concat(p.moved(image.Base), p.ofItems(w, imageItems(w, c, image), seen))
	arch := w.Options.Spec.Arch.RPM
	was, known := p.before.Installs[image.Name][arch]
	if known && len(sources.PackageMoves(p.before, p.after, was.RPMs, p.after.Installs[image.Name][arch].RPMs)) > 0 {
		names = append(names, "the RPMs of image "+image.Name)
	}
	if image.From != "" && p.imageMoved(w, image.From, seen) {
		names = append(names, "image "+image.From)
	}
	if image.RunsSpec() {
		names = append(names, p.ofSpec(w, c, seen)...)
	}
	return names
}

func (p lockComparison) ofItems(w *workspace.Workspace, items []read.Item, seen map[string]bool) (names []string) {
	for _, item := range items {
		if item.URL != "" && !item.Resolved {
			names = append(names, p.moved(item.PinName(w))...)
		}
	}
	for _, image := range embedded(items) {
		if p.imageMoved(w, image, seen) {
			names = append(names, "image "+image)
		}
	}
	return names
}

func (p lockComparison) imageMoved(w *workspace.Workspace, name string, seen map[string]bool) bool {
	if moved, known := seen[name]; known {
		return moved
	}
	seen[name] = false // This ends a cycle.
	c, image, err := w.FindImage(name)
	seen[name] = err == nil && len(p.ofImage(w, c, image, seen)) > 0
	return seen[name]
}
