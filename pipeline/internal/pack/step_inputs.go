package pack

import (
	"context"

	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/read"
)

// fingerprint plans the sum of what a spec is given. Remote files are not
// fetched for it: a build of images alone does not need them.
func (p *Plan) fingerprint(v read.Variant) (*graph.Node[Fingerprint], error) {
	return graph.Add(&p.graph, "inputs "+v.Name+p.archSuffix(v), func() (graph.Work[Fingerprint], error) {
		given, err := read.ForRPM(v.Workspace, v.Component)
		if err != nil {
			return nil, err
		}
		var local, remote []read.Item
		carried := map[string]*graph.Node[*Image]{}
		for _, item := range given.All() {
			switch {
			case item.URL != "":
				remote = append(remote, item)
			case item.Image != "":
				if carried[item.Image], err = p.image(item.Image); err != nil {
					return nil, err
				}
			default:
				local = append(local, item)
			}
		}
		contents, err := p.files(local)
		return func(ctx context.Context) (Fingerprint, error) {
			var result Fingerprint
			files, err := contents(ctx)
			if err != nil {
				return result, err
			}
			sum, err := read.NewFingerprint(ctx, v.Workspace, v.Component)
			if err != nil {
				return result, err
			}
			for i, item := range local {
				sum.Add(v.Workspace, item, files[i].Digest)
			}
			for _, item := range remote {
				sum.Add(v.Workspace, item, "")
				result.URLs = append(result.URLs, redact.WithoutSecrets(item.URL))
			}
			for name, image := range carried {
				sum.Add(v.Workspace, read.Item{Image: name}, image.Value().Digest)
			}
			result.Digest = sum.Digest()
			return result, nil
		}, err
	})
}
