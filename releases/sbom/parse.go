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
	return doc.subject(), doc.CreationInfo.Created, nil
}

// IsOwn reports whether the file at path is an SBOM that caasrel made.
func IsOwn(path string) bool {
	return bytes.Contains(safefile.Head(path), []byte(`"Tool: caasrel"`))
}

// document has only the fields that Parse needs.
type document struct {
	CreationInfo struct{ Created time.Time }
	Packages     []struct {
		SPDXID, Name, VersionInfo, Comment string
		PrimaryPackagePurpose, SourceInfo  string
		Checksums                          checksums
		ExternalRefs                       []struct{ ReferenceLocator string }
	}
	Files         []documentFile
	Relationships []struct{ SPDXElementID, RelatedSPDXElement string }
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

func (doc document) subject() Subject {
	first := doc.Packages[0]
	s := Subject{
		Name: first.Name, Version: first.VersionInfo, Digest: "sha256:" + first.Checksums.by("SHA256"),
		PURL: first.ExternalRefs[0].ReferenceLocator, Comment: first.Comment, Container: first.PrimaryPackagePurpose == containerPurpose,
	}
	modules := map[string]Module{}
	files := doc.Files
	for _, p := range doc.Packages[1:] {
		source, installed := strings.CutPrefix(p.SourceInfo, sourcePrefix)
		switch {
		case p.PrimaryPackagePurpose == systemPurpose:
			s.System = Listed{Name: p.Name, Version: p.VersionInfo}
		case p.PrimaryPackagePurpose == filePurpose:
			files = append(files, documentFile{SPDXID: p.SPDXID, FileName: p.Name, Checksums: p.Checksums})
		case installed && len(p.ExternalRefs) > 0:
			s.Packages = append(s.Packages, Listed{Name: p.Name, Version: p.VersionInfo, PURL: p.ExternalRefs[0].ReferenceLocator, Source: source})
		default:
			modules[p.SPDXID] = Module{Path: p.Name, Version: p.VersionInfo}
		}
	}
	contained := map[string][]Module{}
	for _, r := range doc.Relationships {
		if module, ok := modules[r.RelatedSPDXElement]; ok {
			contained[r.SPDXElementID] = append(contained[r.SPDXElementID], module)
		}
	}
	for _, f := range files {
		file := File{Path: strings.TrimPrefix(f.FileName, ".")}
		file.Digest = "sha256:" + f.Checksums.by("SHA256")
		file.SHA1 = f.Checksums.by("SHA1")
		file.Modules = contained[f.SPDXID]
		s.Files = append(s.Files, file)
	}
	slices.SortStableFunc(s.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return s
}
