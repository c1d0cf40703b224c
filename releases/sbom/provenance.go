package sbom

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/internal/store"
)

// ProvenanceType is the predicate type that cosign calls slsaprovenance1.
const ProvenanceType = "https://slsa.dev/provenance/v1"

const home = "https://github.com/caasrel/caasrel"

// Parameters are what a build of an image was asked for.
type Parameters struct {
	Component string   `json:"component"`
	Version   string   `json:"version"`
	Image     string   `json:"image"`
	Platforms []string `json:"platforms"`
}

type dependency struct {
	URI    string    `json:"uri"`
	Digest digestSet `json:"digest"`
}

type digestSet struct {
	SHA256 string `json:"sha256"`
}

// Provenance returns a SLSA v1 predicate. sources maps URIs to digests.
func Provenance(asked Parameters, sources map[string]string) (json.RawMessage, error) {
	var p struct {
		BuildDefinition struct {
			BuildType            string       `json:"buildType"`
			ExternalParameters   Parameters   `json:"externalParameters"`
			ResolvedDependencies []dependency `json:"resolvedDependencies,omitempty"`
		} `json:"buildDefinition"`
		RunDetails struct {
			Builder struct {
				ID string `json:"id"`
			} `json:"builder"`
		} `json:"runDetails"`
	}
	definition := &p.BuildDefinition
	definition.BuildType, definition.ExternalParameters, p.RunDetails.Builder.ID = home+"/image/v1", asked, home
	definition.ResolvedDependencies = make([]dependency, 0, len(sources))
	for _, uri := range slices.Sorted(maps.Keys(sources)) {
		definition.ResolvedDependencies = append(definition.ResolvedDependencies, dependency{uri, digestSet{store.Hex(sources[uri])}})
	}
	return json.Marshal(p)
}

// ParametersOf returns what a provenance says was asked for, and nothing for any other text.
func ParametersOf(provenance json.RawMessage) Parameters {
	var p struct {
		BuildDefinition struct {
			ExternalParameters Parameters `json:"externalParameters"`
		} `json:"buildDefinition"`
	}
	if json.Unmarshal(provenance, &p) != nil {
		return Parameters{}
	}
	return p.BuildDefinition.ExternalParameters
}
