package sbom

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

// Held is a package or a Go module that a subject holds.
type Held struct {
	// Type is that of its package URL: golang, deb, rpm or apk.
	Type, Name, Version, PURL string
	// Source and SourceVersion are those of an OS package's source package.
	Source, SourceVersion string
	// Files are the programs that hold a module.
	Files []string
	// Image names the image that holds it, if the subject carries that as an archive.
	Image string
}

// Held returns the subject's packages and modules, in the order of their package URLs. An RPM holds itself.
func (s Subject) Held() (all []Held) {
	packages := s.Packages
	if strings.HasPrefix(s.PURL, "pkg:rpm/") {
		packages = []Listed{{Name: s.Name, Version: s.Version, PURL: s.PURL}}
	}
	for _, p := range packages {
		kind, _, _ := strings.Cut(strings.TrimPrefix(p.PURL, "pkg:"), "/")
		source, sourceVersion, _ := strings.Cut(p.Source, " ")
		all = append(all, Held{Type: kind, Name: p.Name, Version: p.Version, PURL: p.PURL, Source: source, SourceVersion: sourceVersion})
	}
	programs := map[Module][]string{}
	for _, f := range s.Files {
		for _, m := range f.Modules {
			programs[m] = append(programs[m], f.Path)
		}
	}
	for m, files := range programs {
		all = append(all, Held{Type: Golang, Name: m.Path, Version: m.Version, PURL: m.purl(), Files: files})
	}
	slices.SortFunc(all, func(a, b Held) int { return cmp.Or(cmp.Compare(a.PURL, b.PURL), cmp.Compare(a.Version, b.Version)) })
	return all
}

// Find returns the packages with a name or built from a source package of that name,
// and the modules with that path, in any major version. Letter case makes no difference.
func (s Subject) Find(name string) []Held {
	return slices.DeleteFunc(s.Held(), func(h Held) bool {
		other := h.Source
		if h.Type == Golang {
			other, _, _ = module.SplitPathVersion(h.Name)
		}
		return !strings.EqualFold(name, h.Name) && (other == "" || !strings.EqualFold(name, other))
	})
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
