package sbom

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/internal/store"
)

// ProvenanceType is the predicate type that cosign calls slsaprovenance1.
const ProvenanceType = "https://slsa.dev/provenance/v1"

const projectURL = "https://github.com/caasrel/caasrel"

// Parameters say which image a build was asked to make.
type Parameters struct {
	Component string   `json:"component"`
	Version   string   `json:"version"`
	Image     string   `json:"image"`
	Platforms []string `json:"platforms"`
}

// Environment says how a spec's code was confined.
type Environment struct {
	// Sandbox is namespaces, landlock or none.
	Sandbox string `json:"sandbox"`
	Network bool   `json:"network"`
	// NoCheck is set if --nocheck skipped the spec's %check.
	NoCheck bool `json:"nocheck,omitempty"`
	// BuildRoot is the image whose rpmbuild ran the code, as REFERENCE@DIGEST.
	BuildRoot string `json:"buildRoot,omitempty"`
}

// Join returns what holds for an index of two platforms: the weaker sandbox, and the network if either had it.
func (e Environment) Join(other Environment) Environment {
	weakness := []string{"", "namespaces", "landlock", "none"}
	if slices.Index(weakness, other.Sandbox) > slices.Index(weakness, e.Sandbox) {
		e.Sandbox = other.Sandbox
	}
	e.Network = e.Network || other.Network
	e.NoCheck = e.NoCheck || other.NoCheck
	e.BuildRoot = cmp.Or(e.BuildRoot, other.BuildRoot)
	return e
}

type dependency struct {
	URI    string    `json:"uri"`
	Digest digestSet `json:"digest"`
}

type digestSet struct {
	SHA256 string `json:"sha256"`
}

// provenance is the part of SLSA v1 that caasrel fills in.
type provenance struct {
	BuildDefinition struct {
		BuildType            string       `json:"buildType"`
		ExternalParameters   Parameters   `json:"externalParameters"`
		InternalParameters   Environment  `json:"internalParameters,omitzero"`
		ResolvedDependencies []dependency `json:"resolvedDependencies,omitempty"`
	} `json:"buildDefinition"`
	RunDetails struct {
		Builder struct {
			ID string `json:"id"`
		} `json:"builder"`
	} `json:"runDetails"`
}

// Provenance returns a SLSA v1 predicate. environment is zero if no spec's code ran, and
// sources maps URIs to digests.
func Provenance(asked Parameters, environment Environment, sources map[string]string) (json.RawMessage, error) {
	var p provenance
	p.RunDetails.Builder.ID = projectURL
	definition := &p.BuildDefinition
	definition.BuildType = projectURL + "/image/v1"
	definition.ExternalParameters = asked
	definition.InternalParameters = environment
	for _, uri := range slices.Sorted(maps.Keys(sources)) {
		definition.ResolvedDependencies = append(definition.ResolvedDependencies, dependency{uri, digestSet{store.Hex(sources[uri])}})
	}
	return json.Marshal(p)
}

// ParametersOf returns the parameters in a provenance, and none for any other text.
func ParametersOf(predicate json.RawMessage) Parameters {
	var p provenance
	if json.Unmarshal(predicate, &p) != nil {
		return Parameters{}
	}
	return p.BuildDefinition.ExternalParameters
}
