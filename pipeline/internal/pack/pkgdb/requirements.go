package pkgdb

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"pault.ag/go/debian/dependency"
	"pault.ag/go/debian/version"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec/rpm/rpmset"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Requirement is something that a package of an image requires.
type Requirement struct{ Package, Text string }

// HasDatabaseAbove reports whether any of Base's databases is not from one of its lowest layers.
func HasDatabaseAbove(r Request, layers int) bool {
	names := append(r.Base.Files(dpkgStatusD), dpkgStatus, apkDB{r}.file(), (&rpmDB{Request: r}).find())
	return slices.ContainsFunc(names, func(name string) bool {
		file, ok := r.Base.Stat(name)
		return ok && !file.Dir && file.Layer >= layers
	})
}

// Unmet returns the requirements in Base's databases that neither its packages nor its files meet.
func Unmet(ctx context.Context, r Request) (unmet []Requirement, err error) {
	for _, kind := range []struct {
		database
		unmet func([]record) ([]Requirement, error)
	}{{&rpmDB{Request: r}, r.unmetOfRPMs}, {dpkgDB{r}, unmetOfDebs}, {apkDB{r}, r.unmetOfAPKs}} {
		records, err := kind.read(ctx)
		if err != nil {
			return nil, problem.New("its database of packages cannot be read: %w", err).Hint("check the base image")
		}
		more, err := kind.unmet(records)
		if err != nil {
			return nil, err
		}
		unmet = append(unmet, more...)
	}
	return unmet, nil
}

// notAtRunTime has the flags of a requirement that is optional, or only for rpm or a scriptlet, which never run.
const notAtRunTime = 1<<5 | 1<<7 | 1<<8 | 1<<9 | 1<<10 | 1<<11 | 1<<12 | 1<<13 | 1<<19 | 1<<20 | 1<<21 | 1<<24

func (r Request) unmetOfRPMs(records []record) ([]Requirement, error) {
	var packages []*rpmset.Package
	for _, installed := range records {
		if installed.arch == "" {
			continue // It is an imported key.
		}
		header, err := sbom.ParseRPMHeader(installed.stored)
		if err != nil {
			return nil, err
		}
		p, err := rpmset.FromHeader(header)
		if err != nil {
			return nil, err
		}
		p.Requires = slices.DeleteFunc(p.Requires, func(d rpmset.Dependency) bool { return d.Flags&notAtRunTime != 0 })
		packages = append(packages, p)
	}
	return r.unmetAmong(packages), nil
}

// unmetAmong lets a file of the image stand for a path or a library that no package offers.
func (r Request) unmetAmong(packages []*rpmset.Package) (unmet []Requirement) {
	if len(packages) == 0 {
		return nil
	}
	libraries := map[string]bool{}
	r.Base.Walk(func(f oci.Stat) {
		if name := path.Base(f.Path); strings.Contains(name, ".so") {
			libraries[name] = true
		}
	})
	inImage := func(name string) rpmset.Truth {
		stem, _, _ := strings.Cut(strings.TrimPrefix(name, "so:"), "(")
		_, exists := r.Base.Stat(name)
		// Accounts are looked up when the owners of files are numbered.
		isGiven := stem != name && slices.Contains([]string{"rtld", "user", "group"}, stem)
		if path.IsAbs(name) && exists || libraries[stem] || isGiven {
			return rpmset.Yes
		}
		return rpmset.No
	}
	set := rpmset.NewSet(packages)
	for _, p := range packages {
		for _, d := range p.Requires {
			if !set.Meets(d, inImage) {
				unmet = append(unmet, Requirement{p.Name, d.String()})
			}
		}
	}
	return unmet
}

// apkVersion rewrites a version so that rpm orders it as apk does.
var apkVersion = strings.NewReplacer("_alpha", "~alpha", "_beta", "~beta", "_pre", "~pre", "_rc", "~rc")

var apkDependency = regexp.MustCompile(`^([^<>=~]*)([<>=~]*)(.*)$`)

func apkDependencies(list string) (all []rpmset.Dependency) {
	for word := range strings.FieldsSeq(list) {
		if parts := apkDependency.FindStringSubmatch(word); word[0] != '!' {
			all = append(all, rpmset.Compared(parts[1], parts[2], apkVersion.Replace(parts[3])))
		}
	}
	return all
}

func (r Request) unmetOfAPKs(records []record) ([]Requirement, error) {
	var packages []*rpmset.Package
	for _, installed := range records {
		p := &rpmset.Package{Name: installed.name}
		for line := range strings.Lines(string(installed.stored)) {
			switch key, value, _ := strings.Cut(strings.TrimSpace(line), ":"); key {
			case "V":
				p.EVR = rpmver.Parse(apkVersion.Replace(value))
			case "D":
				p.Requires = apkDependencies(value)
			case "p":
				p.Provides = apkDependencies(value)
			}
		}
		packages = append(packages, p)
	}
	return r.unmetAmong(packages), nil
}

func unmetOfDebs(records []record) (unmet []Requirement, err error) {
	records = slices.DeleteFunc(records, func(r record) bool {
		status := field(string(r.stored), "Status")
		return strings.HasSuffix(status, "config-files") || strings.HasSuffix(status, "not-installed")
	})
	// offered has the versions of each name. A virtual package may have an empty one.
	offered := map[string][]string{}
	for _, r := range records {
		offered[r.name] = append(offered[r.name], field(string(r.stored), "Version"))
		provided, err := r.relations("Provides")
		if err != nil {
			return nil, err
		}
		for _, relation := range provided {
			for _, p := range relation.Possibilities {
				number := ""
				if p.Version != nil {
					number = p.Version.Number
				}
				offered[p.Name] = append(offered[p.Name], number)
			}
		}
	}
	isOffered := func(p dependency.Possibility) bool {
		return slices.ContainsFunc(offered[p.Name], func(number string) bool {
			parsed, err := version.Parse(number)
			return p.Version == nil || err == nil && p.Version.SatisfiedBy(parsed)
		})
	}
	for _, r := range records {
		required, err := r.relations("Pre-Depends", "Depends")
		if err != nil {
			return nil, err
		}
		for _, relation := range required {
			if !slices.ContainsFunc(relation.Possibilities, isOffered) {
				unmet = append(unmet, Requirement{r.name, relation.String()})
			}
		}
	}
	return unmet, nil
}

// relations reads fields of a deb's stanza.
func (r record) relations(names ...string) (all []dependency.Relation, err error) {
	for _, name := range names {
		parsed, err := dependency.Parse(strings.Join(strings.Fields(field(string(r.stored), name)), " "))
		if err != nil {
			return nil, problem.New("the %s of %s cannot be read: %w", name, r.name, err).Hint("correct that package")
		}
		all = append(all, parsed.Relations...)
	}
	return all, nil
}
