package published

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// describeImages lists the wanted images, and those that anything wanted embeds or is built from.
func (f *finder) describeImages(ctx context.Context, found *Found) error {
	w := f.Hasher.Release.Workspace()
	var pending []string
	for _, build := range found.Builds {
		pending = append(pending, build.Embeds...)
	}
	for _, c := range f.Components {
		templates, err := w.Templates(c)
		if err != nil {
			return err
		}
		for _, t := range templates {
			pending = append(pending, t.Images...)
		}
		for _, image := range c.Manifest.Images {
			if f.Images {
				pending = append(pending, image.Name)
			}
		}
	}
	for {
		slices.Sort(pending)
		pending = slices.DeleteFunc(slices.Compact(pending), func(name string) bool { return found.Images[name] != nil || found.taken.Images[name] != nil })
		if len(pending) == 0 {
			return nil
		}
		described, err := parallel.Map(ctx, pending, f.describeImage)
		if err != nil {
			return err
		}
		pending = nil
		for _, image := range described {
			found.Images[image.Name] = image
			pending = append(pending, image.Needs()...)
		}
	}
}

func (f *finder) describeImage(ctx context.Context, name string) (*Image, error) {
	return f.images.Get(name, func() (*Image, error) { return f.readImage(ctx, name) })
}

func (f *finder) readImage(ctx context.Context, name string) (*Image, error) {
	c, declared, err := f.Hasher.Release.Workspace().FindImage(name)
	if err != nil {
		return nil, err
	}
	variants, err := f.Hasher.Release.Platforms(name)
	if err != nil {
		return nil, err
	}
	image := &Image{Component: c, Name: name, Tag: declared.Tag}
	for _, v := range variants {
		inputs := &read.Inputs{Variant: v.Variant}
		if declared.RunsSpec() {
			build, err := f.describeBuild(ctx, v.Variant)
			if err != nil {
				return nil, err
			}
			inputs = build.Inputs
			image.builds = append(image.builds, build.Entry())
		}
		base, err := f.baseInputs(ctx, v)
		if err != nil {
			return nil, err
		}
		platform, err := f.Hasher.Image(ctx, inputs, name, base)
		if err != nil {
			return nil, err
		}
		image.Platforms = append(image.Platforms, platform)
	}
	return image, nil
}

// Embeds names the other images whose digests it holds.
func (image *Image) Embeds() (names []string) {
	for _, platform := range image.Platforms {
		names = append(names, platform.Embeds...)
	}
	return names
}

// Remotes returns its bases and URLs.
func (image *Image) Remotes() (remotes []string) {
	for _, platform := range image.Platforms {
		remotes = append(remotes, platform.Remotes...)
	}
	return remotes
}

// hasInputs reports whether a published image has each wanted platform, made from
// the same inputs. It may have more: then all of it is reused.
func (image *Image) hasInputs(entry releases.Image) bool {
	for _, wanted := range image.Platforms {
		if !slices.ContainsFunc(entry.Platforms, func(p releases.Platform) bool { return p.Inputs == wanted.Digest && p.Arch() == wanted.Arch }) {
			return false
		}
	}
	return true
}

// contradicts reports whether a published image states other inputs for a wanted platform.
func (image *Image) contradicts(entry releases.Image) bool {
	for _, wanted := range image.Platforms {
		for _, p := range entry.Platforms {
			if p.Arch() == wanted.Arch && p.Inputs != "" && p.Inputs != wanted.Digest {
				return true
			}
		}
	}
	return false
}

// scriptsDiffer reports whether the scripts behind a published image were given something else, which its own digest of inputs leaves out.
func (image *Image) scriptsDiffer(published releases.Component) bool {
	for _, ours := range image.builds {
		for _, theirs := range published.Builds {
			if ours.Dist == theirs.Dist && ours.Arch == theirs.Arch && len(ours.ChangedInputs(theirs)) > 0 {
				return true
			}
		}
	}
	return false
}

// findImage leaves an image with other inputs to be built, and compared with what is published.
func (f *finder) findImage(ctx context.Context, image *Image) (err error) {
	if image.Listing, err = f.History.FindImage(ctx, image.Name, image.Tag); err != nil {
		return err
	}
	for _, r := range image.Listing {
		c, entry, _ := r.Image(image.Name)
		image.Changed = image.contradicts(entry) || image.scriptsDiffer(c)
		if image.Changed || !image.hasInputs(entry) || !releases.SourcesAgree(f.pins(image.Remotes()), c.Sources) {
			continue
		}
		trusted, err := f.trusts(r)
		if err != nil {
			return err
		}
		image.Untrusted = !trusted
		if !trusted {
			image.unreused = append(image.unreused, r)
			continue
		}
		match, err := f.openWhole(ctx, r.Store(), image.Component, entry)
		if IsLost(err) {
			image.Lost = err
			image.unreused = append(image.unreused, r)
			continue // It was cleaned up, and a build may make the same again.
		}
		if err != nil {
			return err
		}
		image.Match = match
		return f.adopt(image.Remotes(), c.Sources)
	}
	return f.findUnlistedArchive(ctx, image)
}

// IsLost reports whether an error is about a part of an image that its store no longer has.
func IsLost(err error) bool {
	return errors.Is(err, images.ErrMissing) || errors.Is(err, images.ErrUnattested)
}

// openWhole is open, and probes the image if the request asks for that.
func (f *finder) openWhole(ctx context.Context, store *images.Store, c *workspace.Component, entry releases.Image) (*ImageMatch, error) {
	match, err := f.open(ctx, store, c, entry)
	if err != nil || !f.Probe {
		return match, err
	}
	return match, f.probe(ctx, match)
}

// probe asks for a published image's layers and attestations.
func (f *finder) probe(ctx context.Context, match *ImageMatch) error {
	if err := match.Store.ProbeLayers(ctx, match.Entry.Name, match.Artifact); err != nil {
		return err
	}
	trusted, err := f.Trusted()
	if err != nil {
		return err
	}
	for _, digest := range match.Digests() {
		for _, predicateType := range match.Entry.Attestations {
			if err := match.Store.VerifyAttestation(ctx, match.Entry.Name, digest, predicateType, trusted...); err != nil {
				return err
			}
		}
	}
	return nil
}

// Reuses reports whether any image or RPM is taken from where it is published.
func (found *Found) Reuses() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(found.Images)), func(image *Image) bool { return image.Match != nil }) ||
		slices.ContainsFunc(found.Builds, func(b *Build) bool { return b.Match != nil })
}

// open reads a published image's manifests. Its layers stay where they are.
func (f *finder) open(ctx context.Context, store *images.Store, c *workspace.Component, entry releases.Image) (*ImageMatch, error) {
	artifact, err := store.Get(ctx, entry.Name, entry.Digest)
	if err != nil {
		return nil, err
	}
	image := &read.PublishedImage{Component: c, Tag: entry.Tag, Artifact: artifact}
	for _, platform := range artifact.Images() {
		// Where nothing is known of the layers, all are read as an archive's.
		layout := read.Layout{BaseLayers: len(platform.Layers), FromArchive: true}
		for _, p := range entry.Platforms {
			if p.Digest == platform.Digest() && p.Inputs != "" {
				layout = read.Layout{BaseLayers: p.BaseLayers, FromArchive: p.Archive, Placed: p.Files}
			}
		}
		for i, layer := range platform.Layers {
			platform.Layers[i] = layer.Cached(f.Hasher.Cache)
		}
		image.Layouts = append(image.Layouts, layout)
	}
	return &ImageMatch{Entry: entry, Store: store, PublishedImage: image}, nil
}
