package releases

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases/sbom"
)

// heldImages has each index and image that the parts hold, by NAME@DIGEST.
type heldImages map[string]DraftImage

func (h heldImages) add(part *Draft) {
	for _, image := range part.Images {
		for _, artifact := range append([]*images.Artifact{image.Artifact}, image.Children...) {
			h[image.Name+"@"+artifact.Digest()] = DraftImage{Name: image.Name, Tag: image.Tag, Artifact: artifact, From: image.From, predicates: image.predicates}
		}
	}
}

// joinImages adds the record's images to the draft, and makes the indexes that no part has.
func (to Destination) joinImages(ctx context.Context, whole *Draft, held heldImages) error {
	for _, c := range whole.Record.Components {
		for i := range c.Images {
			entry := &c.Images[i]
			image, found := held[entry.Name+"@"+entry.Digest]
			if entry.Digest == "" {
				index, err := held.combine(entry)
				if err != nil {
					return err
				}
				image = DraftImage{Name: entry.Name, Tag: entry.Tag, Artifact: index}
			} else if !found {
				continue // It stays in its registry.
			}
			joined := *entry
			image.Attestations = func(digest string) []images.Attestation { return held.attestations(joined, digest, to.Trusted) }
			if err := to.keepUnversioned(ctx, whole.Record, entry, &image); err != nil {
				return err
			}
			entry.Locate(whole.Record.Registry)
			whole.Images[entry.Name] = image
		}
	}
	return nil
}

// combine makes the index of an entry's platforms, and completes the entry.
func (h heldImages) combine(entry *Image) (*images.Artifact, error) {
	var platforms []*images.Artifact
	for _, p := range entry.Platforms {
		image, found := h[entry.Name+"@"+p.Digest]
		if !found {
			return nil, pushedAlone(*entry)
		}
		platforms = append(platforms, image.Artifact)
	}
	index, err := oci.CombineAs(entry.Tag, platforms)
	if err != nil {
		return nil, err
	}
	entry.standFor(index)
	return index, nil
}

// standFor gives an entry the digests of an artifact that has its platforms.
func (i *Image) standFor(artifact *images.Artifact) {
	i.Digest = artifact.Digest()
	i.Size = artifact.Size()
	if i.Signature != "" {
		i.Signature = images.SignatureTag(i.Digest)
	}
	i.Platforms = slices.Clone(i.Platforms)
	for at, platform := range artifact.Images() {
		i.Platforms[at].Digest = platform.Digest()
	}
}

func pushedAlone(image Image) error {
	return problem.New("%s:%s was pushed without the other parts' architectures", image.Name, image.Tag).
		Hint("bump its component, make each part with `build --no-push`, and merge with --registry")
}

// attestations repeats what trusted keys have attested in the parts. A new index gets its images' predicates, joined.
func (h heldImages) attestations(entry Image, digest string, trusted []*images.PublicKey) (all []images.Attestation) {
	for _, predicateType := range entry.Attestations {
		read := func(ctx context.Context, digest string) (json.RawMessage, error) {
			return h[entry.Name+"@"+digest].predicate(ctx, digest, predicateType, trusted)
		}
		all = append(all, images.Attestation{Type: predicateType, Predicate: func(ctx context.Context) (json.RawMessage, error) {
			if _, found := h[entry.Name+"@"+digest]; found {
				return read(ctx, digest)
			}
			var predicates []json.RawMessage
			for _, p := range entry.Platforms {
				predicate, err := read(ctx, p.Digest)
				if err != nil {
					return nil, err
				}
				predicates = append(predicates, predicate)
			}
			return sbom.Join(predicateType, digest, predicates)
		}})
	}
	return all
}

const (
	rpmsInTwoSteps = "merge in two steps: run `build --image --no-push` on each builder and `merge --registry`; " +
		"then run `build --rpm` on each, which reuses the published index, and merge those with the first merge's folder"
	imagesInTwoSteps = "first run `build --image --no-push` for the embedded image's component on each builder, and `merge --registry`; " +
		"later builds reuse that index. Images of one component that embed each other need one build for all architectures"
)

// refuseStaleEmbeds fails if a part names an image by a digest that the release does not give it.
func refuseStaleEmbeds(whole *Record, parts []*Release) error {
	digests := map[string]string{}
	for _, image := range whole.Images() {
		digests[image.Name] = image.Digest
	}
	check := func(part *Release, who string, embeds map[string]string, hint string) error {
		for _, name := range slices.Sorted(maps.Keys(embeds)) {
			if digests[name] == "" {
				digests[name] = embeds[name]
			}
			if digests[name] != embeds[name] {
				return problem.In(part.Path, "%s embeds the image %s as %s, but the merged release has it as %s", who, name, embeds[name], digests[name]).Hint("%s", hint)
			}
		}
		return nil
	}
	for _, part := range parts {
		for _, c := range part.Components {
			for _, image := range c.Images {
				if err := check(part, "the image "+image.Name, image.Embeds, imagesInTwoSteps); err != nil {
					return err
				}
			}
			for _, build := range c.Builds {
				if err := check(part, "an RPM of "+c.Name, build.Embeds, rpmsInTwoSteps); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
