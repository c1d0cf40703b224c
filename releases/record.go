// Package releases has the record of a release, and all that works from it with
// no workspace.
package releases

import (
	"encoding/json"
	"maps"
	"os"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/internal/yum"
)

// FormatVersion is the newest format of records and bundles.
const FormatVersion = 1

// The layout of an output folder.
const (
	RecordName      = "release.json"
	SignatureSuffix = ".sig"
	RPMDir          = "rpms"
	LayoutDir       = "oci"
	RenderedDir     = "rendered"
	PublicKeyName   = "cosign.pub"
	RepoName        = yum.RepoName
)

// Record names everything in a release. It holds no time and no path of the
// machine, so that equal builds give equal records. A field that is added later
// must be omitted when empty, or the signatures of promoted records will break.
type Record struct {
	Version int    `json:"version"`
	Name    string `json:"name,omitempty"`
	DryRun  bool   `json:"dryRun"`
	// Registry is empty if the images are in the layout beside the record.
	Registry string `json:"registry"`
	// BuiltFor is set on a promoted record, to the Registry that the signed original had.
	BuiltFor *string `json:"builtFor,omitempty"`
	// Key is the digest of the cosign public key, and empty if nothing is signed.
	Key string `json:"key,omitempty"`
	// RPMKey is the OpenPGP public key that the RPMs are signed with.
	RPMKey string `json:"rpmKey,omitempty"`
	// Values is the digest of the template values, on which parts must agree.
	Values     string      `json:"values,omitempty"`
	Components []Component `json:"components"`
}

// Component is one component's part of a release.
type Component struct {
	Name    string `json:"name"`
	Package string `json:"package"`
	Epoch   int    `json:"epoch"`
	Version string `json:"version"`
	Release string `json:"release"`
	Tag     string `json:"tag"`
	// Inputs has, for each architecture, the digest of all that the spec is given.
	Inputs map[string]string `json:"inputs"`
	// Sources maps each URL and base image to its digest.
	Sources map[string]string `json:"sources"`
	RPMs    []RPM             `json:"rpms"`
	Images  []Image           `json:"images"`
	// Changelog starts with the newest entry.
	Changelog []Change `json:"changelog,omitempty"`
	// Defaults has the text of each role's defaults as they ship, by COMPONENT/PATH.
	Defaults map[string]string `json:"defaults,omitempty"`
}

// Change is an entry of a changelog. Date is YYYY-MM-DD.
type Change struct {
	Date   string `json:"date"`
	Author string `json:"author"`
	Text   string `json:"text"`
}

// File is a file of the output folder.
type File struct {
	File string `json:"file"`
	store.Blob
}

// RPM is a package. File is its path from the output folder.
type RPM struct {
	Name string `json:"name"`
	Arch string `json:"arch"`
	File string `json:"file"`
	store.Blob
	// SignedBy is the fingerprint of the key that signed it.
	SignedBy string `json:"signedBy,omitempty"`
	SBOM     *File  `json:"sbom,omitempty"`
}

// Image is an image or an index.
type Image struct {
	Name   string `json:"name"`
	Tag    string `json:"tag"`
	Digest string `json:"digest"`
	// Reference is REGISTRY/NAME:TAG@DIGEST, or empty if there is no registry.
	Reference string     `json:"reference,omitempty"`
	Size      int64      `json:"size"`
	Platforms []Platform `json:"platforms"`
	// Signature is the tag that holds its cosign signatures.
	Signature string `json:"signature,omitempty"`
	// Attestations are the predicate types attested of the digest, and of each platform's.
	Attestations []string `json:"attestations,omitempty"`
}

// Platform is one image of an index, or the image itself.
type Platform struct {
	Platform string `json:"platform"`
	Digest   string `json:"digest"`
}

// Locate sets the image's reference for a registry.
func (i *Image) Locate(registry string) {
	i.Reference = ""
	if registry != "" {
		i.Reference = registry + "/" + i.Name + ":" + i.Tag + "@" + i.Digest
	}
}

// Images returns every image of the release.
func (r *Record) Images() (all []Image) {
	for _, c := range r.Components {
		all = append(all, c.Images...)
	}
	return all
}

// RPMs returns every package of the release.
func (r *Record) RPMs() (all []RPM) {
	for _, c := range r.Components {
		all = append(all, c.RPMs...)
	}
	return all
}

func (r *Record) encode() []byte {
	data, _ := json.MarshalIndent(r, "", "  ") // Strings and numbers cannot fail.
	return append(data, '\n')
}

// mayReplace refuses to give a release's name to other content. A record that
// only lacks parts of this one may be completed.
func (r *Record) mayReplace(path string) error {
	var old Record
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &old) != nil {
		return nil
	}
	for _, c := range old.Components {
		if !slices.ContainsFunc(r.Components, func(d Component) bool {
			return c.Name == d.Name && c.Version == d.Version && c.Release == d.Release && maps.Equal(c.Inputs, d.Inputs)
		}) {
			return problem.In(path, "release %s is recorded already, with another %s", r.Name, c.Name).Hint("choose another --name, or remove that record")
		}
	}
	return nil
}
