package pipeline

import (
	"context"
	"io"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Image is an image of the release, for all architectures.
type Image struct {
	Component *workspace.Component
	Name, Tag string
	*images.Artifact
	// Parts has what went into each of the artifact's images.
	Parts []ImagePart
	// taken is set if the registry has other content under the tag.
	taken bool
}

// ImagePart is an image for one architecture, as it was assembled here.
type ImagePart struct {
	*images.Artifact
	Files []oci.File
	// Sources maps the base and each URL to its digest.
	Sources map[string]string

	// local maps each file from the workspace, as file:PATH, to its digest.
	local      map[string]string
	baseLayers int
	// published is the digest under which it is released.
	published string
}

func (p *Plan) image(name string) (*graph.Node[*Image], error) {
	c, declared, err := p.Workspace().FindImage(name)
	if err != nil {
		return nil, err
	}
	node, err := shown(p, "image "+name, func() (graph.Work[*Image], error) {
		variants, err := p.variants(c)
		parts := make([]graph.Work[ImagePart], len(variants))
		for i := 0; i < len(variants) && err == nil; i++ {
			parts[i], err = p.imagePart(variants[i], name)
		}
		return func(ctx context.Context) (*Image, error) {
			image := &Image{Component: c, Name: name, Tag: declared.Tag}
			var artifacts []*images.Artifact
			for _, assemble := range parts {
				part, err := assemble(ctx)
				if err != nil {
					return nil, problem.Locate(err, declared.Pos)
				}
				image.Parts, artifacts = append(image.Parts, part), append(artifacts, part.Artifact)
			}
			var err error
			if image.Artifact, err = oci.Combine(artifacts); err != nil {
				return nil, err
			}
			return image, p.compareWithPublished(ctx, image)
		}, err
	})
	return remember(&p.images, node, err)
}

// compareWithPublished lets the published digest stand where the content is the
// same, so that a new compressor changes nothing that holds the digest.
func (p *Plan) compareWithPublished(ctx context.Context, image *Image) error {
	if p.Registry == nil {
		return nil
	}
	digest, err := p.Registry.Resolve(ctx, image.Name, image.Tag)
	if err != nil || digest == "" || digest == image.Digest {
		return err
	}
	published, err := p.Registry.Get(ctx, image.Name, digest)
	if err != nil {
		return err
	}
	if image.taken = !published.SameContent(image.Artifact); !image.taken {
		image.Artifact = published
	}
	return nil
}

func (p *Plan) imagePart(v variant, name string) (graph.Work[ImagePart], error) {
	_, declared, err := v.w.FindImage(name)
	if err != nil {
		return nil, err
	}
	items, err := read.ForImage(v.w, v.Component, declared)
	if err != nil {
		return nil, err
	}
	contents, err := p.files(items)
	if err != nil {
		return nil, err
	}
	recipe := oci.Recipe{Arch: v.arch().Go, Codec: oci.Gzip, Settings: oci.Settings{
		User: declared.User, WorkDir: declared.WorkDir, Entrypoint: declared.Entrypoint, Cmd: declared.Cmd,
		Env: declared.Env, Labels: declared.Labels, Ports: declared.Ports,
	}}
	if v.w.Config.Compression == "zstd" {
		recipe.Codec = oci.Zstd
	}
	base, err := p.base(v, declared, recipe)
	return func(ctx context.Context) (part ImagePart, err error) {
		part.Sources, part.local = map[string]string{}, map[string]string{}
		if recipe.Base, err = base(ctx); err != nil {
			return part, err
		} else if declared.Base != "" {
			part.Sources[declared.Base] = p.Sources.Lock.Digest(declared.Base)
		}
		if recipe.Base != nil {
			part.baseLayers = len(recipe.Base.Layers)
		}
		files, err := contents(ctx)
		if err != nil {
			return part, err
		}
		for i, item := range items {
			part.Files = append(part.Files, oci.File{
				Path: item.Name, Mode: int64(item.Mode & 0o7777), UID: item.UID, GID: item.GID, Link: item.Link, Dir: item.Mode.IsDir(), Content: files[i],
			})
			if item.URL != "" {
				part.Sources[redact.WithoutSecrets(item.URL)] = files[i].Digest
			} else if item.Mode.IsRegular() {
				part.local["file:"+item.From(v.w)] = files[i].Digest
			}
		}
		recipe.Files = part.Files
		part.Artifact, err = oci.Assemble(ctx, p.Cache, recipe)
		return part, err
	}, err
}

// base plans what an image starts from. The work returns nil for scratch.
func (p *Plan) base(v variant, declared *workspace.Image, recipe oci.Recipe) (graph.Work[*images.Artifact], error) {
	if declared.Archive != "" {
		built, err := p.runSpec(v)
		return func(ctx context.Context) (*images.Artifact, error) {
			archive, _ := p.Cache.Get(built.Value().Kept[declared.Archive].Digest)
			return oci.FromArchive(ctx, p.Cache, archive, recipe.Arch, recipe.Codec)
		}, err
	}
	return func(ctx context.Context) (*images.Artifact, error) {
		if declared.Base == "" {
			return nil, nil
		}
		return p.Sources.Base(ctx, declared.Base, recipe.Arch)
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
			tag, codec := whole.Name+":"+whole.Tag, compress.ForName(item.Name)
			return p.Cache.Make(store.KeyOf("docker archive", image.Digest, tag, codec), func(w io.Writer) error {
				return codec.Stream(ctx, w, func(w io.Writer) error { return image.WriteArchive(ctx, w, tag) })
			})
		}, err
	})
}
