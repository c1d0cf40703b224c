package sbom

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

// Match is a package or a Go module that a subject holds.
type Match struct {
	// Type is that of its package URL: golang, deb, rpm or apk.
	Type, Name, Version, PURL string
	// Files are the programs that hold a module.
	Files []string
}

// Find returns the packages with a name or built from a source package of that name,
// and the modules with that path, in any major version. Letter case makes no difference.
func (s Subject) Find(name string) (matches []Match) {
	packages := s.Packages
	if strings.HasPrefix(s.PURL, "pkg:rpm/") {
		packages = []Listed{{Name: s.Name, Version: s.Version, PURL: s.PURL}}
	}
	for _, p := range packages {
		source, _, _ := strings.Cut(p.Source, " ")
		if strings.EqualFold(name, p.Name) || source != "" && strings.EqualFold(name, source) {
			kind, _, _ := strings.Cut(strings.TrimPrefix(p.PURL, "pkg:"), "/")
			matches = append(matches, Match{Type: kind, Name: p.Name, Version: p.Version, PURL: p.PURL})
		}
	}
	programs := map[Module][]string{}
	for _, f := range s.Files {
		for _, m := range f.Modules {
			unsuffixed, _, _ := module.SplitPathVersion(m.Path)
			if strings.EqualFold(name, m.Path) || strings.EqualFold(name, unsuffixed) {
				programs[m] = append(programs[m], f.Path)
			}
		}
	}
	for m, files := range programs {
		matches = append(matches, Match{Type: "golang", Name: m.Path, Version: m.Version, PURL: m.purl(), Files: files})
	}
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Or(cmp.Compare(a.PURL, b.PURL), cmp.Compare(a.Version, b.Version)) })
	return matches
}

// Gaps says why the subject may hold a package or a module that Find does not return.
func (s Subject) Gaps() (gaps []string) {
	if strings.HasPrefix(s.PURL, "pkg:oci/") && !s.Container {
		return []string{"An earlier caasrel wrote it, which listed no OS packages, and not always the base's programs."}
	}
	for line := range strings.Lines(s.Comment) {
		if line != onlyPrograms {
			gaps = append(gaps, strings.TrimSpace(line))
		}
	}
	return gaps
}
