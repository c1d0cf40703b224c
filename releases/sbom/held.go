package sbom

import (
	"cmp"
	"slices"
	"strings"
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

// Held returns the subject's packages and modules, in the order of their package URLs, and then
// those of the images that it carries. An RPM holds itself.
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
	for _, f := range s.Files {
		for _, image := range f.Images {
			for _, held := range image.Held() {
				held.Image = image.Name
				all = append(all, held)
			}
		}
	}
	return all
}
