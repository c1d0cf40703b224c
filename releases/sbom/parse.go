package sbom

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/safefile"
)

// Parse reads the SPDX document of an RPM or of one image, and the time of its creation.
func Parse(raw []byte) (Subject, time.Time, error) {
	var doc document
	if err := json.Unmarshal(raw, &doc); err != nil {
		return Subject{}, time.Time{}, err
	}
	if len(doc.Packages) == 0 || len(doc.Packages[0].ExternalRefs) == 0 {
		return Subject{}, time.Time{}, errors.New("the SBOM describes no package")
	}
	return doc.index().subject(doc.Packages[0]), doc.CreationInfo.Created, nil
}

// IsOwn reports whether the file at path is an SBOM that caasrel made.
func IsOwn(path string) bool {
	return bytes.Contains(safefile.Head(path), []byte(`"Tool: caasrel"`))
}

// document has only the fields that Parse needs.
type document struct {
	CreationInfo  struct{ Created time.Time }
	Packages      []documentPackage
	Files         []documentFile
	Relationships []struct{ SPDXElementID, RelatedSPDXElement string }
}

type documentPackage struct {
	SPDXID, Name, VersionInfo, Comment string
	PrimaryPackagePurpose, SourceInfo  string
	Checksums                          checksums
	ExternalRefs                       []struct{ ReferenceLocator string }
}

func (p documentPackage) purl() string {
	if len(p.ExternalRefs) == 0 {
		return ""
	}
	return p.ExternalRefs[0].ReferenceLocator
}

type documentFile struct {
	SPDXID, FileName string
	Checksums        checksums
}

type checksums []struct{ Algorithm, ChecksumValue string }

func (all checksums) by(algorithm string) string {
	for _, sum := range all {
		if sum.Algorithm == algorithm {
			return sum.ChecksumValue
		}
	}
	return ""
}

// elements has a document's packages and files, and what each contains, by SPDX id.
type elements struct {
	packages  map[string]documentPackage
	files     map[string]documentFile
	contained map[string][]string
}

func (doc document) index() elements {
	e := elements{map[string]documentPackage{}, make(map[string]documentFile, len(doc.Files)), map[string][]string{}}
	for _, f := range doc.Files {
		e.files[f.SPDXID] = f
	}
	for _, p := range doc.Packages {
		if p.PrimaryPackagePurpose == filePurpose {
			e.files[p.SPDXID] = documentFile{SPDXID: p.SPDXID, FileName: p.Name, Checksums: p.Checksums}
		} else {
			e.packages[p.SPDXID] = p
		}
	}
	for _, r := range doc.Relationships {
		e.contained[r.SPDXElementID] = append(e.contained[r.SPDXElementID], r.RelatedSPDXElement)
	}
	return e
}

// take returns what an element contains, and only once, so that a circle ends.
func (e elements) take(id string) []string {
	contained := e.contained[id]
	delete(e.contained, id)
	return contained
}

func (e elements) subject(p documentPackage) Subject {
	s := Subject{
		Name: p.Name, Version: p.VersionInfo, Digest: "sha256:" + p.Checksums.by("SHA256"), PURL: p.purl(), Comment: p.Comment,
		Container: p.PrimaryPackagePurpose == containerPurpose, Installer: p.PrimaryPackagePurpose == installPurpose,
	}
	e.fill(&s, p.SPDXID)
	slices.SortStableFunc(s.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return s
}

// fill adds what an RPM, an image or its distribution contains.
func (e elements) fill(s *Subject, parent string) {
	for _, id := range e.take(parent) {
		f, isFile := e.files[id]
		p := e.packages[id]
		source, installed := strings.CutPrefix(p.SourceInfo, sourcePrefix)
		switch {
		case isFile:
			s.Files = append(s.Files, e.file(f))
		case p.PrimaryPackagePurpose == systemPurpose:
			s.System = Listed{Name: p.Name, Version: p.VersionInfo}
			e.fill(s, id)
		case installed:
			s.Packages = append(s.Packages, Listed{Name: p.Name, Version: p.VersionInfo, PURL: p.purl(), Source: source})
		}
	}
}

func (e elements) file(f documentFile) File {
	file := File{Path: strings.TrimPrefix(f.FileName, ".")}
	file.Digest = "sha256:" + f.Checksums.by("SHA256")
	file.SHA1 = f.Checksums.by("SHA1")
	for _, id := range e.take(f.SPDXID) {
		if p, ok := e.packages[id]; p.PrimaryPackagePurpose == containerPurpose {
			file.Images = append(file.Images, e.subject(p))
		} else if ok {
			file.Modules = append(file.Modules, Module{Path: p.Name, Version: p.VersionInfo})
		}
	}
	return file
}
