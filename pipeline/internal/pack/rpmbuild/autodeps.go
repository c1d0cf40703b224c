package rpmbuild

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmsense"
)

// configFlag marks the dependency config().
const configFlag uint32 = 1 << 28

var (
	relationWords = map[spec.Relation]string{spec.Requires: "requires", spec.Provides: "provides"}
	// foundFlags mark a dependency as generated.
	foundFlags = map[spec.Relation]uint32{spec.Requires: 1 << 14, spec.Provides: 1 << 15}
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// generator finds the dependencies that a spec does not spell out.
type generator struct {
	*build
	pkg rpmfile.Package
	generatorSettings
	binariesAllowed bool

	mu    sync.Mutex
	found []spec.Dependency
	// used has the names of the kinds that gave a dependency.
	used map[string]bool
}

func (b *build) newGenerator(pkg rpmfile.Package) (*generator, error) {
	settings, err := readGeneratorSettings(b.Spec, pkg)
	return &generator{
		build: b, pkg: pkg, generatorSettings: settings, used: map[string]bool{},
		binariesAllowed: pkg.Arch != "noarch" || b.Spec.Macro("_binaries_in_noarch_packages_terminate_build") == "0",
	}, err
}

// inspect gathers the dependencies of one file. Several calls may run at once.
func (g *generator) inspect(file *listed) error {
	f := &inspected{listed: file, text: func() string { return g.textOf(g.root() + file.Path) }}
	if f.Content.Digest != "" {
		f.head = f.Content.Head(256)
	}
	if f.isELF() && f.Flags&rpmfile.Doc == 0 {
		g.mu.Lock()
		g.binaries = append(g.binaries, binary{f.Path, f.Content.Path, g.pkg.Files.Pos})
		g.mu.Unlock()
	}
	if !g.on[spec.Requires] && !g.on[spec.Provides] || strings.Contains(f.Path, g.docDir) {
		return nil
	}
	if f.isELF() && !g.binariesAllowed && f.Flags&rpmfile.Doc == 0 {
		return problem.New("%s is a binary, in a noarch package", f.Path).Hint("remove `BuildArch: noarch`")
	}
	for _, kind := range g.kinds {
		if !kind.covers(f) {
			continue
		}
		if err := g.apply(kind, f); err != nil {
			return err
		}
	}
	return nil
}

func (g *generator) apply(kind steeredKind, f *inspected) error {
	wanted := func(relation spec.Relation) bool {
		return kind.on[relation] && !matches(g.skipPath[relation], f.Path)
	}
	for _, relation := range []spec.Relation{spec.Requires, spec.Provides} {
		if wanted(relation) && kind.replaced[relation] {
			return refuseReplaced(g.Spec, kind.macro(relation))
		}
	}
	if !wanted(spec.Requires) && !wanted(spec.Provides) {
		return nil
	}
	list, err := kind.find(f)
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		return problem.New("%s gives a dependency that rpm refuses: %s", f.Path, refusal.Cause()).Hint("correct that file")
	}
	if err != nil {
		return err
	}
	list = slices.DeleteFunc(list, func(d spec.Dependency) bool {
		return !wanted(d.Relation) || matches(g.skipName[d.Relation], d.String())
	})
	if kind.partial {
		return g.refuseUndeclared(kind, f, list)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, d := range list {
		d.Flags |= foundFlags[d.Relation]
		g.found = append(g.found, d)
		g.used[kind.name] = true
	}
	return nil
}

// refuseUndeclared stops at a dependency that only rpmbuild can generate, unless the spec spells it out.
func (g *generator) refuseUndeclared(kind steeredKind, f *inspected, list []spec.Dependency) error {
	var lost, switches []string
	for _, d := range list {
		if !slices.ContainsFunc(g.pkg.Dependencies, func(own spec.Dependency) bool { return own.Relation == d.Relation && own.Name == d.Name }) {
			lost = append(lost, relationWords[d.Relation]+" "+d.Name)
			switches = append(switches, "`%global "+kind.macro(d.Relation)+" %{nil}`")
		}
	}
	if lost == nil {
		return nil
	}
	return problem.New("rpmbuild would generate dependencies for %s, which caasrel does not: %s", f.Path, strings.Join(lost[:min(len(lost), 5)], ", ")).
		Hint("%s; or write them yourself, and add %s", rootHint, strings.Join(slices.Compact(switches), " and "))
}

// dependencies returns all that was found, and what a package provides by existing and by having configuration.
func (g *generator) dependencies() []spec.Dependency {
	versioned := map[string]bool{}
	for _, d := range g.found {
		if d.Relation == spec.Requires && d.Version != "" {
			versioned[d.Name] = true
		}
	}
	list := slices.DeleteFunc(g.found, func(d spec.Dependency) bool {
		return d.Relation == spec.Requires && d.Version == "" && versioned[d.Name]
	})
	own := spec.Dependency{Relation: spec.Provides, Name: g.pkg.Name, Flags: rpmsense.Equal, Version: g.pkg.EVR().String()}
	list = append(list, own)
	if g.pkg.Arch != "noarch" {
		withISA := own
		withISA.Name += "(" + g.Arch.ISA + ")"
		list = append(list, withISA)
	}
	if slices.ContainsFunc(g.pkg.Contents, func(f *rpmfile.File) bool { return f.Flags&rpmfile.Config != 0 }) {
		for relation, on := range g.on {
			if on {
				list = append(list, spec.Dependency{Relation: relation, Name: "config(" + own.Name + ")", Flags: rpmsense.Equal | configFlag, Version: own.Version})
			}
		}
	}
	return list
}

// optionalSteps names the kinds that gave a dependency, but for those that every source RPM leaves on.
func (g *generator) optionalSteps() (names []string) {
	for name := range g.used {
		if slices.Contains(optionalGenerators, name) {
			names = append(names, name)
		}
	}
	return names
}
