package sbom

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// Join returns the predicate of a type for an index with a digest, from those of its images, in their order.
func Join(predicateType, digest string, ofImages []json.RawMessage) (json.RawMessage, error) {
	switch predicateType {
	case SPDXType:
		return joinSPDX(digest, ofImages)
	case ProvenanceType:
		return joinProvenance(ofImages)
	}
	return nil, fmt.Errorf("attestations of the type %s cannot be joined", predicateType)
}

func joinProvenance(predicates []json.RawMessage) (json.RawMessage, error) {
	var asked Parameters
	sources := map[string]string{}
	for _, predicate := range predicates {
		var p struct {
			BuildDefinition struct {
				ExternalParameters   Parameters
				ResolvedDependencies []dependency
			}
		}
		if err := json.Unmarshal(predicate, &p); err != nil {
			return nil, err
		}
		earlier := asked.Platforms
		asked = p.BuildDefinition.ExternalParameters
		asked.Platforms = append(earlier, asked.Platforms...)
		for _, d := range p.BuildDefinition.ResolvedDependencies {
			sources[d.URI] = "sha256:" + d.Digest["sha256"]
		}
	}
	return Provenance(asked, sources)
}

func joinSPDX(digest string, documents []json.RawMessage) (json.RawMessage, error) {
	whole := Subject{Digest: digest}
	var created time.Time
	for i, raw := range documents {
		var doc document
		if err := json.Unmarshal(raw, &doc); err != nil {
			return nil, err
		}
		if len(doc.Packages) == 0 || len(doc.Packages[0].ExternalRefs) == 0 {
			return nil, errors.New("an image's SBOM describes no package")
		}
		part := doc.subject()
		if i == 0 {
			name, _, _ := strings.Cut(part.PURL, "@")
			whole.Name = part.Name
			whole.Version = part.Version
			whole.PURL = name + "@" + url.QueryEscape(digest)
			created = doc.CreationInfo.Created
		}
		whole.Parts = append(whole.Parts, part)
	}
	return SPDX(whole, created)
}

// document is what SPDX writes of a subject with no parts.
type document struct {
	CreationInfo struct{ Created time.Time }
	Packages     []struct {
		SPDXID, Name, VersionInfo, Comment string
		Checksums                          checksums
		ExternalRefs                       []struct{ ReferenceLocator string }
	}
	Files []struct {
		SPDXID, FileName string
		Checksums        checksums
	}
	Relationships []struct{ SPDXElementID, RelatedSPDXElement string }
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
		PURL: first.ExternalRefs[0].ReferenceLocator, Comment: first.Comment,
	}
	modules := map[string]Module{}
	for _, p := range doc.Packages[1:] {
		modules[p.SPDXID] = Module{Path: p.Name, Version: p.VersionInfo}
	}
	contained := map[string][]Module{}
	for _, r := range doc.Relationships {
		if module, ok := modules[r.RelatedSPDXElement]; ok {
			contained[r.SPDXElementID] = append(contained[r.SPDXElementID], module)
		}
	}
	for _, f := range doc.Files {
		file := File{Path: strings.TrimPrefix(f.FileName, ".")}
		file.Digest = "sha256:" + f.Checksums.by("SHA256")
		file.SHA1 = f.Checksums.by("SHA1")
		file.Modules = contained[f.SPDXID]
		s.Files = append(s.Files, file)
	}
	return s
}
