package read

import (
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/releases/rpmchunk"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Reused is what a build takes from published releases, and so does not make.
type Reused struct {
	// Images has each image by name.
	Images map[string]*PublishedImage
	// RPMs has the packages of each variant.
	RPMs map[Variant][]PublishedRPM
	// AfterInstall has what the records say of those variants under that name.
	AfterInstall map[Variant][]string
	// Taken are components that come whole from another release, whatever the workspace has.
	Taken []Variant
}

// PublishedImage is an image whose layers are read from where it is published.
type PublishedImage struct {
	Component *workspace.Component
	Tag       string
	*oci.Artifact
	// Layouts has one entry for each of the artifact's images.
	Layouts []Layout
}

// Layout says where the layers and files of an image for one platform come from.
type Layout struct {
	// BaseLayers is how many of the layers come from the base or the archive.
	BaseLayers int
	// FromArchive is set if the spec made those layers.
	FromArchive bool
	// Placed are its own files that are large, or came from a URL.
	Placed []oci.Placed
}

// PublishedRPM is a package whose chunks are read from where it is published.
type PublishedRPM struct {
	FileName string
	Chunks   rpmchunk.RPM
}
