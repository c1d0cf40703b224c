package pack

import (
	"slices"

	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Artifacts are what a plan made. All of it is in the cache, and nothing is published.
type Artifacts struct {
	Wanted   Wanted
	Images   []*Image
	Builds   []*Build
	Rendered []*Rendered
}

// Build is one variant of a wanted component.
type Build struct {
	read.Variant
	Fingerprint
	// RPMs is empty if they are not wanted. Variants may share a noarch package.
	RPMs []rpmbuild.Built
	// Sources has the large files that the spec was given, by digest.
	Sources map[string]store.File
}

// Fingerprint sums up what a spec is given.
type Fingerprint struct {
	Digest string
	// URLs are its remote sources, whose content the lock stands for.
	URLs []string
}

// Image is an image of the release, for all architectures.
type Image struct {
	Component *workspace.Component
	Name, Tag string
	*oci.Artifact
	// Platforms has what went into each of the artifact's images.
	Platforms []Platform
	// Taken is set if the registry has other content under the tag.
	Taken bool
}

// Platform is an image for one architecture, as it was assembled here.
type Platform struct {
	*oci.Artifact
	Files []oci.File
	// Sources maps the base and each URL to its digest.
	Sources map[string]string
	// Local maps each file from the workspace, as file:PATH, to its digest.
	Local map[string]string
	// BaseLayers is how many of the layers come from the base or the archive.
	BaseLayers int
	// FromArchive is set if the spec made those layers.
	FromArchive bool
}

// Rendered is a template's output.
type Rendered struct {
	*workspace.Template
	File store.File
}

// Digests maps each image's name to its digest.
func (a *Artifacts) Digests() map[string]string {
	digests := map[string]string{}
	for _, image := range a.Images {
		digests[image.Name] = image.Digest
	}
	return digests
}

// RPMs returns a component's packages, each once.
func (a *Artifacts) RPMs(component string) []rpmbuild.Built {
	var all []rpmbuild.Built
	for _, build := range a.Builds {
		for _, rpm := range build.RPMs {
			sameName := func(other rpmbuild.Built) bool { return other.FileName() == rpm.FileName() }
			if build.Name == component && !slices.ContainsFunc(all, sameName) {
				all = append(all, rpm)
			}
		}
	}
	return all
}
