package pack

import (
	"context"
	"io"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

func (p *Plan) image(name string) (node *graph.Node[*Image], err error) {
	if published := p.request.Reused.Images[name]; published != nil {
		node, err = p.reusedImage(name, published)
	} else {
		node, err = p.newImage(name)
	}
	if err != nil {
		return nil, err
	}
	p.images = appendOnce(p.images, node)
	return node, nil
}

func (p *Plan) reusedImage(name string, published *read.PublishedImage) (*graph.Node[*Image], error) {
	image := &Image{Component: published.Component, Name: name, Tag: published.Tag, Artifact: published.Artifact, Reused: true}
	for i, platform := range published.Images() {
		image.Platforms = append(image.Platforms, Platform{Artifact: platform, Layout: published.Layouts[i]})
	}
	return graph.Add(&p.graph, "reuse image "+name, func() (graph.Work[*Image], error) {
		return func(context.Context) (*Image, error) { return image, nil }, nil
	})
}

func (p *Plan) newImage(name string) (*graph.Node[*Image], error) {
	c, declared, err := p.workspace().FindImage(name)
	if err != nil {
		return nil, err
	}
	return shown(p, "image "+name, func() (graph.Work[*Image], error) {
		p.NewImages = append(p.NewImages, name)
		variants, err := p.request.Release.ImageVariants(c)
		if err != nil {
			return nil, err
		}
		platforms := make([]graph.Work[Platform], len(variants))
		for i, v := range variants {
			if platforms[i], err = p.platform(v, name); err != nil {
				return nil, err
			}
		}
		return func(ctx context.Context) (*Image, error) {
			image := &Image{Component: c, Name: name, Tag: declared.Tag}
			var artifacts []*oci.Artifact
			for _, assemble := range platforms {
				platform, err := assemble(ctx)
				if err != nil {
					return nil, problem.Locate(err, declared.Pos)
				}
				image.Platforms = append(image.Platforms, platform)
				artifacts = append(artifacts, platform.Artifact)
			}
			var err error
			if p.request.Published != nil {
				image.Artifact, err = p.request.Published(ctx, name, image.Tag, artifacts)
			} else {
				image.Artifact, err = oci.Earlier{}.Finish(image.Tag, artifacts)
			}
			return image, err
		}, nil
	})
}

func (p *Plan) platform(v read.Variant, name string) (graph.Work[Platform], error) {
	_, declared, err := v.Workspace.FindImage(name)
	if err != nil {
		return nil, err
	}
	fill, err := p.imageContent(v, declared)
	if err != nil {
		return nil, err
	}
	recipe := oci.Recipe{Arch: v.Arch().Go, Codec: oci.Gzip, Settings: oci.Settings{
		User: declared.User, WorkDir: declared.WorkDir, Entrypoint: declared.Entrypoint, Cmd: declared.Cmd,
		Env: declared.Env, Labels: declared.Labels, Ports: declared.Ports,
	}}
	if v.Workspace.Config.Compression == "zstd" {
		recipe.Codec = oci.Zstd
	}
	base, err := p.base(v, declared, recipe)
	return func(ctx context.Context) (platform Platform, err error) {
		if len(declared.Install) > 0 && v.Workspace.InstallLock(declared).Dist == "" {
			return platform, problem.New("%s lacks the RPMs of image %s", workspace.LockName, name).Hint("run `caasrel lock`")
		}
		platform = Platform{Sources: map[string]string{}, Local: map[string]string{}}
		platform.FromArchive = declared.Archive != ""
		if recipe.Base, err = base(ctx); err != nil {
			return platform, err
		}
		if declared.Base != "" {
			platform.Sources[declared.Base] = p.request.Sources.Pin(declared.Base)
		}
		if recipe.Base != nil {
			platform.Base = recipe.Base
			platform.BaseLayers = len(recipe.Base.Layers)
		}
		fetched, err := fill(ctx, &platform)
		if err != nil {
			return platform, err
		}
		recipe.Files = platform.Files
		if recipe, err = p.resolve(ctx, declared, recipe); err != nil {
			return platform, err
		}
		platform.Files = recipe.Files
		platform.Placed = recipe.Placed(func(f oci.File) bool { return fetched[f.Content.Digest] })
		platform.Artifact, err = oci.Assemble(ctx, p.request.Cache, recipe)
		return platform, err
	}, err
}

// base plans what an image starts from. The work returns nil for scratch.
func (p *Plan) base(v read.Variant, declared *workspace.Image, recipe oci.Recipe) (graph.Work[*oci.Artifact], error) {
	if declared.From != "" {
		return p.from(read.ImageVariant{Variant: v, Image: declared})
	}
	if declared.Archive != "" {
		run, err := p.runSpecFor(v, declared)
		return func(ctx context.Context) (*oci.Artifact, error) {
			archive, _ := p.request.Cache.Get(run.Value().Kept[declared.Archive].Digest)
			return oci.FromArchive(ctx, p.request.Cache, archive, recipe.Arch, recipe.Codec)
		}, err
	}
	return func(ctx context.Context) (*oci.Artifact, error) {
		if declared.Base == "" {
			return nil, nil
		}
		return p.request.Sources.Base(ctx, declared.Base, recipe.Arch)
	}, nil
}

// carried plans an image as an archive that a spec takes as a source.
func (p *Plan) carried(item read.Item) (*graph.Node[store.File], error) {
	return shown(p, "archive "+item.Name+" ("+item.Arch+")", func() (graph.Work[store.File], error) {
		node, err := p.image(item.Image)
		return func(ctx context.Context) (store.File, error) {
			whole := node.Value()
			image := whole.For(item.Arch)
			if image == nil {
				return store.File{}, item.Pos.Errorf("image %s is not built for %s", whole.Name, item.Arch).Hint("allow the architecture in its spec")
			}
			tag := whole.Name + ":" + whole.Tag
			codec := compress.ForName(item.Name)
			return p.request.Cache.Make(store.KeyOf("docker archive", image.Digest(), tag, codec), func(w io.Writer) error {
				return codec.Stream(ctx, w, func(w io.Writer) error { return image.WriteArchive(ctx, w, tag) })
			})
		}, err
	})
}
