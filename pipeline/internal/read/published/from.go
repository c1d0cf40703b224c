package published

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/pipeline/internal/read"
)

// baseInputs returns the inputs of the image that a platform is built from, or nil if it has no `from`.
func (f *finder) baseInputs(ctx context.Context, platform read.ImageVariant) (*read.ImageInputs, error) {
	bases, err := f.Hasher.Release.Bases(platform)
	if len(bases) == 0 || err != nil {
		return nil, err
	}
	base, err := f.describeImage(ctx, platform.Image.From)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(base.Platforms, func(inputs read.ImageInputs) bool { return inputs.Arch == platform.Arch().Go })
	return &base.Platforms[i], nil
}

// Needs names the other images that must be there before it is built.
func (image *Image) Needs() []string {
	names := image.Embeds()
	for _, platform := range image.Platforms {
		if platform.From != "" {
			names = append(names, platform.From)
		}
	}
	return names
}
