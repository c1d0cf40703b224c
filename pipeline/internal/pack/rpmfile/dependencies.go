package rpmfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmsense"
)

func compareDependencies(a, b spec.Dependency) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Version, b.Version), cmp.Compare(a.Flags, b.Flags))
}

func (tags entries) addRelation(at relationTags, list []spec.Dependency) {
	tags[at.name] = texts(list, func(d spec.Dependency) string { return d.Name })
	tags[at.version] = texts(list, func(d spec.Dependency) string { return d.Version })
	tags[at.flags] = numbers(list, func(d spec.Dependency) uint32 { return d.Flags })
}

func (tags entries) addDependencies(pkg Package) {
	all := slices.Concat(pkg.Dependencies, pkg.Generated, interpreters(pkg))
	all = append(all, features(pkg, all)...)
	slices.SortFunc(all, compareDependencies)
	for relation, at := range relations {
		list := slices.DeleteFunc(slices.Clone(all), func(d spec.Dependency) bool { return d.Relation != relation })
		if len(list) > 0 {
			tags.addRelation(at, slices.Compact(list))
		}
	}
}

// interpreters returns what the scriptlets need in order to run.
func interpreters(pkg Package) []spec.Dependency {
	var list []spec.Dependency
	add := func(s *spec.Script, flags uint32) {
		if s.Interpreter[0] == "<lua>" {
			list = append(list, feature("BuiltinLuaScripts", "4.2.2-1"))
		} else {
			list = append(list, spec.Dependency{Name: s.Interpreter[0], Flags: rpmsense.Interp | flags})
		}
		if len(s.Interpreter) > 1 {
			list = append(list, feature("ScriptletInterpreterArgs", "4.0.3-1"))
		}
	}
	for name, s := range pkg.Scriptlets {
		add(s, rpmsense.ScriptFlags[name])
	}
	for _, t := range pkg.Triggers {
		add(&t.Script, 0)
	}
	return list
}

func feature(name, since string) spec.Dependency {
	return spec.Dependency{Name: "rpmlib(" + name + ")", Version: since, Flags: rpmsense.ScriptFlags["rpmlib"] | rpmsense.Less | rpmsense.Equal}
}

// features returns what rpm itself must support, so that an older one refuses
// the package instead of misreading it.
func features(pkg Package, dependencies []spec.Dependency) []spec.Dependency {
	anyDependency := func(test func(spec.Dependency) bool) bool { return slices.ContainsFunc(dependencies, test) }
	needed := map[spec.Dependency]bool{
		feature("CompressedFileNames", "3.0.4-1"):  true,
		feature("FileDigests", "4.6.0-1"):          true,
		feature("PayloadFilesHavePrefix", "4.0-1"): !pkg.isSource(),
		feature("PayloadIsZstd", "5.4.18-1"):       pkg.Codec.Format == compress.Zstd,
		feature("PayloadIsXz", "5.2-1"):            pkg.Codec.Format == compress.XZ,
		feature("FileCaps", "4.6.1-1"):             pkg.hasCaps(),
		feature("RichDependencies", "4.12.0-1"):    anyDependency(func(d spec.Dependency) bool { return d.Name[0] == '(' }),
		feature("TildeInVersions", "4.10.0-1"):     anyDependency(func(d spec.Dependency) bool { return strings.Contains(d.Version, "~") }),
		feature("CaretInVersions", "4.15.0-1"):     anyDependency(func(d spec.Dependency) bool { return strings.Contains(d.Version, "^") }),
	}
	maps.DeleteFunc(needed, func(_ spec.Dependency, on bool) bool { return !on })
	return slices.Collect(maps.Keys(needed))
}
