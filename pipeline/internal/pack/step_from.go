package pack

import (
	"context"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/read"
)

// from plans the image of the release that a platform is built on.
func (p *Plan) from(platform read.ImageVariant) (graph.Work[*oci.Artifact], error) {
	if _, err := p.request.Release.Bases(platform); err != nil {
		return nil, err
	}
	node, err := p.image(platform.Image.From)
	return func(context.Context) (*oci.Artifact, error) {
		base := node.Value().For(platform.Arch().Go)
		if base == nil {
			return nil, platform.LacksBase(platform.Image.From)
		}
		return base, nil
	}, err
}
