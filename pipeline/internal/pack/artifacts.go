package pack

import (
	"slices"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Artifacts are what a plan made. All of it is in the cache, and nothing is published.
type Artifacts struct {
	Wanted   Wanted
	Images   []*Image
	Builds   []*Build
	Rendered []*Rendered
	// Carried are the images that specs were given as archives.
	Carried []store.File

	runs []specRun
}

// KeepFor caches what the specs made, for a build that finds the release with this digest among Request.Unreused.
func (a *Artifacts) KeepFor(cache *store.Store, release string) {
	for _, run := range a.runs {
		run.KeepFor(cache, release)
	}
}

// Build is one variant of a component.
type Build struct {
	read.Variant
	// RPMs is empty if they are not wanted, or are reused. Variants may share a noarch package.
	RPMs []rpmbuild.Built
	// SourceRPM is nil if it is not wanted. Variants may share it.
	SourceRPM *rpmbuild.Source
	// Reused are the packages that were not made here.
	Reused []read.PublishedRPM
	// Environment is zero if its scripts did not run.
	Environment sbom.Environment
	// AfterInstall is as in rpmbuild.Result.
	AfterInstall []string
	// Sources has the large files that the spec was given, by digest.
	Sources map[string]store.File
}

// Image is an image of the release, for all architectures.
type Image struct {
	Component *workspace.Component
	Name, Tag string
	*oci.Artifact
	// Platforms has what went into each of the artifact's images.
	Platforms []Platform
	// Reused is set if it was not made here. Its platforms then have no Files, Sources or Local.
	Reused bool
}

// Platform is an image for one architecture, as it was assembled here. Its manifest need not be the published one.
type Platform struct {
	*oci.Artifact
	Files []oci.File
	// Sources maps the base and each URL to its digest.
	Sources map[string]string
	// Local maps each file from the workspace, as file:PATH, and each part of a build root to its digest.
	Local map[string]string
	// Packages were unpacked into the image. Its SBOM lists them beside the base's.
	Packages []sbom.Package
	// Environment is zero unless the image takes something from its spec's scripts.
	Environment sbom.Environment
	// Base is nil for scratch.
	Base *oci.Artifact
	read.Layout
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
		digests[image.Name] = image.Digest()
	}
	return digests
}

// HasRPMs reports whether a component's packages are among the artifacts.
func (a *Artifacts) HasRPMs(component string) bool {
	return a.Wanted.RPMs && slices.ContainsFunc(a.Builds, func(b *Build) bool { return b.Name == component })
}
