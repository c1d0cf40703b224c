package rpmbuild

import (
	"path"
	"strings"

	"github.com/caasrel/caasrel/spec"
)

// pkgconfigDependencies gives what rpm's pkgconfigdeps.sh does with pkgconf.
func pkgconfigDependencies(f *inspected) ([]spec.Dependency, error) {
	module, isModule := strings.CutSuffix(path.Base(f.Path), ".pc")
	if !isModule {
		return nil, nil
	}
	list := named(spec.Requires, "/usr/bin/pkg-config")
	fields := pkgconfigFields(f.text())
	if fields["name"] == nil || fields["description"] == nil || fields["version"] == nil {
		return list, nil // pkgconf refuses such a file.
	}
	if version := strings.Fields(fields["version"][len(fields["version"])-1]); len(version) > 0 {
		module += " = " + version[0]
	}
	provides, err := pkgconfigModules(spec.Provides, append(fields["provides"], module))
	if err != nil {
		return nil, err
	}
	requires, err := pkgconfigModules(spec.Requires, append(fields["requires"], fields["requires.private"]...))
	return append(append(list, provides...), requires...), err
}

var (
	pkgconfigLine     = lazily(`^([\w.]+)\s*([:=])\s*(.*)$`)
	pkgconfigVariable = lazily(`\$\{[^}]*\}`)
	pkgconfigModule   = lazily(`([^\s,]+)(?:\s+([<>=!]+)\s*([^\s,]+))?`)
)

// pkgconfigFields returns each field's values by its name in lower case, with the variables expanded.
func pkgconfigFields(text string) map[string][]string {
	fields := map[string][]string{}
	variables := map[string]string{}
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", "")) {
		line, _, _ = strings.Cut(line, "#")
		m := pkgconfigLine().FindStringSubmatch(strings.TrimSpace(line))
		if m == nil {
			continue
		}
		value := pkgconfigVariable().ReplaceAllStringFunc(m[3], func(use string) string { return variables[use] })
		// Variables that double each other would fill the memory.
		value = value[:min(len(value), len(text))]
		if name := m[1]; m[2] == "=" {
			variables["${"+name+"}"] = strings.Trim(value, `"'`)
		} else {
			fields[strings.ToLower(name)] = append(fields[strings.ToLower(name)], value)
		}
	}
	return fields
}

// pkgconfigModules turns lists such as "zlib >= 1.2, expat" into dependencies.
func pkgconfigModules(relation spec.Relation, lists []string) ([]spec.Dependency, error) {
	return spec.ParseDependencies(relation, pkgconfigModule().ReplaceAllString(strings.Join(lists, ","), "pkgconfig($1) $2 $3"))
}
