package releases

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
)

// sortOut says of each named release whether it is kept, pruned or left.
func (p *pruner) sortOut(kept []*Release) {
	for _, pub := range p.publications {
		pub.kept = slices.Contains(kept, pub.Release)
		isLeased := func(other *publication) bool { return other.leased && other.Name == pub.Name }
		pub.leased = pub.leased || pub.named && slices.ContainsFunc(p.publications, isLeased)
		switch {
		case pub.kept:
			p.result.Kept = append(p.result.Kept, pub.Name)
		case pub.leased:
			p.leave(p.title(pub), "a job is publishing it, or was killed at that within the last hour")
		case !pub.trusted && pub.Trusted(p.Trust.Keys...) || pub.Trusted(p.Trust.Revoked.Keys...):
			p.leave(p.title(pub), "a revoked key has signed it or its RPMs")
		case !pub.trusted:
			p.leave(p.title(pub), "no trusted key has signed it")
		default:
			if pub.named && !p.tags.isPruned(pub.Name) {
				p.result.Pruned = append(p.result.Pruned, pub.Name)
			}
			continue
		}
		for _, c := range pub.Components {
			pub.spare(c)
		}
	}
}

// spareBases sees that the next build of a kept release still finds the layers of its bases.
func (p *pruner) spareBases() {
	used := map[string]bool{}
	imagesOn := map[[2]string]bool{}
	for _, pub := range p.publications {
		for _, c := range pub.parts(true).Components {
			for _, digest := range c.Sources {
				used[digest] = used[digest] || pub.kept
				for _, image := range c.Images {
					imagesOn[[2]string{digest, image.Name}] = true
				}
			}
		}
	}
	for digest, kept := range used {
		base := p.markers.Manifests[p.markers.Tags[baseTag(digest)]]
		if kept && base != nil && !imagesOn[[2]string{digest, base.Annotations[imageAnnotation]}] {
			p.spareImageOn(digest, base.Annotations[imageAnnotation])
		}
	}
}

// spareImageOn spares the latest version of the image in which builds look for a base's layers.
func (p *pruner) spareImageOn(base, image string) {
	for _, pub := range slices.Backward(p.publications) {
		c, entry, listed := pub.Image(image)
		if listed && slices.Contains(slices.Collect(maps.Values(c.Sources)), base) && p.tags[imageTag(image, entry.Tag)] {
			pub.spare(c)
			p.leave(c.Name+" "+c.EVR(), "builds of kept releases take a base's layers from it")
			return
		}
	}
}

// needs is what some components use in a registry.
type needs struct {
	// tags has the index tags of build manifests and bases.
	tags tagSet
	// blobs has what they store, and files what they were made from.
	blobs, files map[string]bool
	images       map[string][]Image
}

// needsOf sums up the components that are spared, or the others.
func (p *pruner) needsOf(spared bool) (needs, error) {
	n := needs{tagSet{}, map[string]bool{}, map[string]bool{}, map[string][]Image{}}
	for _, pub := range p.publications {
		part := pub.parts(spared)
		manifests, err := part.filesDraft().buildManifests()
		if err != nil {
			return n, err
		}
		for _, manifest := range manifests {
			n.tags[buildTag(manifest)] = true
			for _, layer := range manifest.Layers {
				n.blobs[layer.Digest.String()] = true
			}
		}
		for _, c := range part.Components {
			n.addInputs(c)
		}
		for _, image := range part.Images() {
			n.images[image.Name] = append(n.images[image.Name], image)
		}
	}
	return n, nil
}

func (n needs) addInputs(c Component) {
	for _, digest := range c.Sources {
		n.files[digest] = true
		n.tags[baseTag(digest)] = true
	}
	for _, build := range c.Builds {
		roots := slices.Collect(maps.Values(c.Sources))
		if _, digest, ok := strings.Cut(build.Environment.BuildRoot, "@"); ok {
			roots = append(roots, digest)
		}
		for _, digest := range roots {
			n.tags[baseTag(RootCopyKey(digest, build.Arch))] = true
		}
	}
	for _, image := range c.Images {
		for _, platform := range image.Platforms {
			for _, f := range platform.Files {
				n.files[f.Digest] = true
			}
		}
	}
}

// holdFiles gives what is spared the build manifests that it lacks, as after 716c138. Only a kept release must be whole.
func (p *pruner) holdFiles(ctx context.Context) error {
	to := Destination{History: &History{Registry: p.registry}}
	listed := maps.Clone(p.tags)
	for _, pub := range p.publications {
		for _, c := range pub.parts(true).Components {
			one := pub.parts(true)
			one.Components = []Component{c}
			manifests, err := one.filesDraft().buildManifests()
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(manifests, func(m *images.Artifact) bool { return !listed[buildTag(m)] }) {
				continue
			}
			if err := to.putFiles(ctx, one.filesDraft()); errors.Is(err, images.ErrMissing) && !pub.kept {
				continue
			} else if err != nil {
				return err
			}
			for _, m := range manifests {
				listed[buildTag(m)] = true
			}
		}
	}
	return nil
}
