package publish

import (
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec/workspace"
)

// addImage adds an image to the draft, if images are wanted.
func (p preparation) addImage(entry *releases.Component, image *pack.Image) {
	if !p.Wanted.Images {
		return
	}
	found := p.found.Images[image.Name]
	p.addSources(entry, found.Remotes())
	if match := found.Match; match != nil {
		described := match.Entry
		if len(described.Platforms) == 0 {
			described = p.describeImage(image, found)
		}
		entry.Images = append(entry.Images, p.reuseImage(match.Store, described, match.Artifact))
		p.reused[image.Digest()] = image.Reused
		return
	}
	entry.Images = append(entry.Images, p.describeImage(image, found))
	p.draft.Images[image.Name] = releases.DraftImage{
		Name: image.Name, Tag: image.Tag, Artifact: image.Artifact,
		Attestations: func(digest string) []images.Attestation { return p.attestations(image, digest) },
	}
	p.addBases(image)
}

func (p preparation) reuseImage(from *images.Store, entry releases.Image, artifact *images.Artifact) releases.Image {
	entry.Locate(p.draft.Record.Registry)
	p.reused[entry.Digest] = true
	p.draft.Images[entry.Name] = releases.DraftImage{
		Name: entry.Name, Tag: entry.Tag, Artifact: artifact, From: from,
		Attestations: func(digest string) []images.Attestation { return earlierAttestations(from, entry, digest, p.keys) },
	}
	return entry
}

func (p preparation) describeImage(image *pack.Image, found *published.Image) releases.Image {
	entry := releases.Image{Name: image.Name, Tag: image.Tag, Digest: image.Digest(), Size: image.Size(), Embeds: p.embedded(found.Embeds())}
	entry.Locate(p.draft.Record.Registry)
	if p.keys.cosign != nil || image.Reused {
		entry.Signature = images.SignatureTag(image.Digest())
		entry.Attestations = sbom.Attested()
	}
	for _, artifact := range image.Images() {
		platform := releases.Platform{Platform: artifact.Platform().String(), Digest: artifact.Digest()}
		for _, inputs := range found.Platforms {
			if inputs.Arch == platform.Arch() {
				platform.Inputs = inputs.Digest
			}
		}
		made := image.Platforms[slices.IndexFunc(image.Platforms, func(made pack.Platform) bool { return made.SameContent(artifact) })]
		platform.BaseLayers = made.BaseLayers
		platform.Archive = made.FromArchive
		platform.Files = made.Placed
		entry.Platforms = append(entry.Platforms, platform)
	}
	return entry
}

// addBases has the registry keep the manifests of an image's bases.
func (p preparation) addBases(image *pack.Image) {
	for _, platform := range image.Platforms {
		for source, digest := range platform.Sources {
			whole, cached := p.Cache.Get(digest)
			if workspace.IsURL(source) || !cached || p.DryRun {
				continue
			}
			i := slices.IndexFunc(p.draft.Bases, func(base releases.Base) bool { return base.Digest == digest })
			if i < 0 {
				i = len(p.draft.Bases)
				p.draft.Bases = append(p.draft.Bases, releases.Base{Digest: digest, Image: image.Name, Documents: []images.Blob{oci.FromCache(p.Cache, "", whole)}})
			}
			base := &p.draft.Bases[i]
			base.Documents = append(base.Documents, oci.InMemory("", platform.Base.Manifest), oci.InMemory("", platform.Base.RawConfig))
		}
	}
}
