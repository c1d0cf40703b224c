package sbom

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// Join makes the predicate of the index with a digest from those of its images, which separate jobs may have built.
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
	var environment Environment
	sources := map[string]string{}
	for _, predicate := range predicates {
		var p provenance
		if err := json.Unmarshal(predicate, &p); err != nil {
			return nil, err
		}
		environment = environment.Join(p.BuildDefinition.InternalParameters)
		earlier := asked.Platforms
		asked = p.BuildDefinition.ExternalParameters
		asked.Platforms = append(earlier, asked.Platforms...)
		for _, d := range p.BuildDefinition.ResolvedDependencies {
			sources[d.URI] = "sha256:" + d.Digest.SHA256
		}
	}
	return Provenance(asked, environment, sources)
}

func joinSPDX(digest string, documents []json.RawMessage) (json.RawMessage, error) {
	whole := Subject{Digest: digest}
	var created time.Time
	for i, raw := range documents {
		part, partCreated, err := Parse(raw)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			name, _, _ := strings.Cut(part.PURL, "@")
			whole.Name = part.Name
			whole.Version = part.Version
			whole.PURL = name + "@" + url.QueryEscape(digest)
			created = partCreated
		}
		whole.Parts = append(whole.Parts, part)
	}
	return ImageSPDX(whole, created)
}

// Attested returns the predicate types of the attestations that every signed image gets.
func Attested() []string { return []string{SPDXType, ProvenanceType} }
