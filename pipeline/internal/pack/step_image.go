package pack

import (
	"context"
	"io"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

func (p *Plan) image(name string) (*graph.Node[*Image], error) {
	c, declared, err := p.workspace().FindImage(name)
	if err != nil {
		return nil, err
	}
	node, err := shown(p, "image "+name, func() (graph.Work[*Image], error) {
		variants, err := p.request.Release.Variants(c)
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
			if image.Artifact, err = oci.Combine(artifacts); err != nil {
				return nil, err
			}
			return image, p.compareWithPublished(ctx, image)
		}, nil
	})
	if err != nil {
		return nil, err
	}
	p.images = appendOnce(p.images, node)
	return node, nil
}

// compareWithPublished lets the published digest stand where the content is the
// same, so that a new compressor changes nothing that holds the digest.
func (p *Plan) compareWithPublished(ctx context.Context, image *Image) error {
	if p.request.Published == nil {
		return nil
	}
	published, err := p.request.Published(ctx, image.Name, image.Tag, image.Digest)
	switch {
	case err != nil || published == nil:
	case published.SameContent(image.Artifact):
		image.Artifact = published
	default:
		image.Taken = true
	}
	return err
}

func (p *Plan) platform(v read.Variant, name string) (graph.Work[Platform], error) {
	_, declared, err := v.Workspace.FindImage(name)
	if err != nil {
		return nil, err
	}
	items, err := read.ForImage(v.Workspace, v.Component, declared)
	if err != nil {
		return nil, err
	}
	contents, err := p.files(items)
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
		platform = Platform{Sources: map[string]string{}, Local: map[string]string{}, FromArchive: declared.Archive != ""}
		if recipe.Base, err = base(ctx); err != nil {
			return platform, err
		}
		if declared.Base != "" {
			platform.Sources[declared.Base] = p.request.Sources.Pin(declared.Base)
		}
		if recipe.Base != nil {
			platform.BaseLayers = len(recipe.Base.Layers)
		}
		files, err := contents(ctx)
		if err != nil {
			return platform, err
		}
		for i, item := range items {
			platform.Files = append(platform.Files, oci.File{
				Path: item.Name, Mode: int64(item.Mode & 0o7777), UID: item.UID, GID: item.GID, Link: item.Link, Dir: item.Mode.IsDir(), Content: files[i],
			})
			if item.URL != "" {
				platform.Sources[redact.WithoutSecrets(item.URL)] = files[i].Digest
			} else if item.Mode.IsRegular() {
				platform.Local["file:"+item.From(v.Workspace)] = files[i].Digest
			}
		}
		recipe.Files = platform.Files
		platform.Artifact, err = oci.Assemble(ctx, p.request.Cache, recipe)
		return platform, err
	}, err
}

// base plans what an image starts from. The work returns nil for scratch.
func (p *Plan) base(v read.Variant, declared *workspace.Image, recipe oci.Recipe) (graph.Work[*oci.Artifact], error) {
	if declared.Archive != "" {
		run, err := p.runSpec(v)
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
			return p.request.Cache.Make(store.KeyOf("docker archive", image.Digest, tag, codec), func(w io.Writer) error {
				return codec.Stream(ctx, w, func(w io.Writer) error { return image.WriteArchive(ctx, w, tag) })
			})
		}, err
	})
}
