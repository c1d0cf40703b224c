package read

import (
	"slices"

	"github.com/caasrel/caasrel/spec/workspace"
)

// ImageVariant is an image as read for one architecture.
type ImageVariant struct {
	Variant
	Image *workspace.Image
}

// Platforms returns an image for each architecture that it is built for.
func (r *Release) Platforms(name string) (platforms []ImageVariant, err error) {
	c, _, err := r.Workspace().FindImage(name)
	if err != nil {
		return nil, err
	}
	variants, err := r.ImageVariants(c)
	if err != nil {
		return nil, err
	}
	for _, v := range variants {
		_, image, err := v.Workspace.FindImage(name)
		if err != nil {
			return nil, err
		}
		platforms = append(platforms, ImageVariant{v, image})
	}
	return platforms, nil
}

// Bases returns the images that `from` leads to, for the same architecture. The nearest comes first.
func (r *Release) Bases(of ImageVariant) (bases []ImageVariant, err error) {
	lineage, err := of.Workspace.Lineage(of.Image)
	if err != nil {
		return nil, err
	}
	for _, image := range lineage[1:] {
		c, _, err := r.Workspace().FindImage(image.Name)
		if err != nil {
			return nil, err
		}
		if !r.Includes(c) {
			return nil, otherDists(c)
		}
		platforms, _ := r.Platforms(image.Name) // Its spec may allow none of the architectures.
		i := slices.IndexFunc(platforms, func(base ImageVariant) bool { return base.Arch() == of.Arch() })
		if i < 0 {
			return nil, of.LacksBase(image.Name)
		}
		bases = append(bases, platforms[i])
	}
	return bases, nil
}

// LacksBase is the error for an image of the release that does not exist for this one's architecture.
func (v ImageVariant) LacksBase(name string) error {
	return v.Image.Pos.Errorf("image %s is built from %s, which is not built for %s", v.Image.Name, name, v.Arch().Go).
		Hint("give both specs the same ExclusiveArch, or leave that architecture out of --arch")
}

// WithBases adds the components that have the images which those of some others are built from.
func (r *Release) WithBases(components []*workspace.Component) []*workspace.Component {
	all := slices.Clone(components)
	for i := 0; i < len(all); i++ {
		for _, image := range all[i].Manifest.Images {
			if image.From == "" {
				continue
			}
			if c, _, err := r.Workspace().FindImage(image.From); err == nil && !slices.Contains(all, c) {
				all = append(all, c)
			}
		}
	}
	return all
}
