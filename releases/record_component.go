package releases

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/internal/yum"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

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
	// Upstream and Counter are the version and the release as templates see them.
	Upstream string `json:"upstream,omitempty"`
	Counter  string `json:"counter,omitempty"`
	// Builds is empty for a component that is here only for an image that another embeds.
	Builds []Build `json:"builds,omitempty"`
	// Rendered lists the output of its templates.
	Rendered []File `json:"rendered,omitempty"`
	// SourceRPMs are sorted by file, and have SourceArch as their Arch.
	SourceRPMs []RPM `json:"sourceRpms,omitempty"`
	// Fixes are those of this version and of all before it, the newest first.
	Fixes []Fix `json:"fixes,omitempty"`
}

// Build is one version of a component, for one distribution and architecture.
type Build struct {
	Dist string `json:"dist,omitempty"`
	Arch string `json:"arch"`
	// Release has the distribution's suffix.
	Release string `json:"release"`
	// Inputs and InputsV2 are digests of all that the spec is given, by two recipes.
	// The first holds the digests of images, and so can be known only after they are made.
	Inputs   string `json:"inputs"`
	InputsV2 string `json:"inputs2,omitempty"`
	// Embeds has the digest of each image that the RPMs name or carry.
	Embeds map[string]string `json:"embeds,omitempty"`
	// RPMs are file names. There are none if only images were built.
	RPMs []string `json:"rpms,omitempty"`
	// NamedInputs has a short digest of each input, also of those that the two digests leave
	// out, such as variables. Records of 716c138 and before have none.
	NamedInputs map[string]string `json:"namedInputs,omitempty"`
	// Environment is zero if no script ran, or if the record does not say how.
	Environment sbom.Environment `json:"environment,omitzero"`
	// AfterInstall names the optional steps after %install that shaped the RPMs, such as the generator
	// pkgconfig. A source RPM that is made later has rpmbuild take the same.
	AfterInstall []string `json:"afterInstall,omitempty"`
}

// ChangedInputs names the inputs in which two builds differ, as far as both name theirs.
func (b Build) ChangedInputs(other Build) (names []string) {
	if len(b.NamedInputs) == 0 || len(other.NamedInputs) == 0 {
		return nil
	}
	for _, inputs := range []map[string]string{b.NamedInputs, other.NamedInputs} {
		for name := range inputs {
			if b.NamedInputs[name] != other.NamedInputs[name] {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// hasInputsOf compares two builds that both have InputsV2.
func (b Build) hasInputsOf(other Build) bool {
	return b.InputsV2 == other.InputsV2 && len(b.ChangedInputs(other)) == 0
}

// EVR returns [EPOCH:]VERSION-RELEASE.
func (c Component) EVR() string {
	return rpmver.EVR{Epoch: strings.TrimLeft(strconv.Itoa(c.Epoch), "0"), Version: c.Version, Release: c.Release}.String()
}

// Embeds returns, for each of its builds and images, the digests of the images that it embeds.
func (c Component) Embeds() (all []map[string]string) {
	for _, build := range c.Builds {
		all = append(all, build.Embeds)
	}
	for _, image := range c.Images {
		all = append(all, image.Embeds)
	}
	return all
}

// BuildFor returns its build for a distribution and an architecture.
func (c Component) BuildFor(dist, arch string) (Build, bool) {
	for _, build := range c.builds() {
		if build.Dist == dist && build.Arch == arch {
			return build, true
		}
	}
	return Build{}, false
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
	// Dist is the distribution, if the release names any.
	Dist string `json:"dist,omitempty"`
	// Chunks make the file when joined. With none, the file is its only chunk.
	Chunks []Chunk `json:"pieces,omitempty"`
	// Debug is set for a debuginfo or debugsource package. Those have a repository of their own.
	Debug bool `json:"debug,omitempty"`
	// Epoch is set for a subpackage whose epoch is not its component's.
	Epoch string `json:"epoch,omitempty"`
}

// Chunk is a part of an RPM that a registry keeps as one blob.
type Chunk struct {
	store.Blob
	// Large is set if it is one large file's content, which later versions may share.
	Large bool `json:"large,omitempty"`
}

// FileName returns NAME-VERSION-RELEASE.ARCH.rpm.
func (r RPM) FileName() string { return path.Base(r.File) }

// repository returns the name of the package's folder among those of the distributions.
func (r RPM) repository() string {
	if r.Debug {
		return r.Dist + yum.DebugSuffix
	}
	return r.Dist
}

// InDist returns the entry as it lies in the folder of a distribution, which may be "".
func (r RPM) InDist(dist string) RPM {
	r.Dist = dist
	dir := RPMDir
	if r.Arch == SourceArch {
		dir = SourceRPMDir
	}
	r.File = path.Join(dir, r.repository(), r.FileName())
	if r.SBOM != nil {
		r.SBOM = &File{r.File + ".spdx.json", r.SBOM.Blob}
	}
	return r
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
	// Embeds has the digest of each other image that its files name.
	Embeds map[string]string `json:"embeds,omitempty"`
}

// Platform is one image of an index, or the image itself.
type Platform struct {
	Platform string `json:"platform"`
	Digest   string `json:"digest"`
	// Inputs is the digest of all that it is made from.
	Inputs string `json:"inputs,omitempty"`
	// BaseLayers is how many layers come from the base, or from an archive if Archive is set.
	BaseLayers int  `json:"baseLayers,omitempty"`
	Archive    bool `json:"archive,omitempty"`
	// Files are those of its own files that are large or came from a URL.
	Files []oci.Placed `json:"files,omitempty"`
}

// Arch returns the platform's architecture, by Go's name.
func (p Platform) Arch() string {
	_, rest, _ := strings.Cut(p.Platform, "/")
	arch, _, _ := strings.Cut(rest, "/")
	return arch
}

// Digests returns the digest of every manifest, the image's own first.
func (i *Image) Digests() []string {
	digests := []string{i.Digest}
	for _, platform := range i.Platforms {
		digests = append(digests, platform.Digest)
	}
	return digests
}

// Locate sets the image's reference for a registry.
func (i *Image) Locate(registry string) {
	i.Reference = ""
	if registry != "" {
		i.Reference = registry + "/" + i.Name + ":" + i.Tag + "@" + i.Digest
	}
}
