// Package published finds what of a release is published already, so that a
// build can take it from there.
package published

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Request says what is wanted, and where to look.
type Request struct {
	Hasher read.Hasher
	// Components are wanted, with their RPMs if RPMs is set, and their images if Images is.
	Components   []*workspace.Component
	RPMs, Images bool
	History      *releases.History
	// Trusted returns the keys whose signatures count. It is called only if something is published.
	Trusted func() ([]*images.PublicKey, error)
	// DryRun lets the record of another dry run count.
	DryRun bool
	// Probe reuses an image only if its layers and attestations are all there.
	Probe bool
	// Ignore finds nothing, and refuses nothing.
	Ignore  bool
	Sources *sources.Fetcher
	// From, if set, gives all components that are not wanted.
	From *releases.Release
	// Missing is called as soon as an artifact turns out not to be published, and perhaps again.
	Missing func()
}

// Found has the inputs of all that a build needs, and the published results of those that have one.
type Found struct {
	Builds []*Build
	// Images has each image by name: those of the components, and those that they embed or are built from.
	Images map[string]*Image
	// Taken are the entries of the components that come from Request.From.
	Taken []releases.Component

	taken read.Reused
}

// Build is one variant of a wanted component.
type Build struct {
	*read.Inputs
	// Digest is the v2 digest of the inputs.
	Digest string
	// Match is nil unless the RPMs are published with these inputs, under a trusted signature.
	Match *releases.Match
	// Untrusted is set if they are published with these inputs, under no such signature.
	Untrusted bool
	// Lost is set if they are published with these inputs, in a registry or folder that lacks their files.
	Lost  bool
	rpms  []read.PublishedRPM
	named map[string]string
	// unreused are the releases behind Untrusted and Lost.
	unreused []*releases.Release
}

// Image is an image of the release.
type Image struct {
	Component *workspace.Component
	Name, Tag string
	Platforms []read.ImageInputs
	// Match is nil unless it is published with these inputs, under a trusted signature.
	Match     *ImageMatch
	Untrusted bool
	// Changed is set if its tag is published from other inputs.
	Changed bool
	// Listing are the releases that guard its tag, the registry's first.
	Listing []*releases.Release
	// Lost says what is gone, if it is published with these inputs under a trusted signature, and is no longer whole.
	Lost error
	// builds are the runs of its spec that it takes something from.
	builds []releases.Build
	// unreused are the releases that have it with these inputs, but untrusted or lost.
	unreused []*releases.Release
}

// ImageMatch is a published image, with its entry and the store that has it.
type ImageMatch struct {
	Entry releases.Image
	Store *images.Store
	*read.PublishedImage
}

type finder struct {
	Request
	inputs once.Map[read.Variant, *read.Inputs]
	images once.Map[string, *Image]
}

// Find looks every wanted artifact up. It fails with releases.Conflicts if a
// version is published with other inputs.
func Find(ctx context.Context, req Request) (*Found, error) {
	f := &finder{Request: req}
	found := &Found{Images: map[string]*Image{}}
	if err := f.take(ctx, found); err != nil {
		return nil, err
	}
	var variants []read.Variant
	for _, c := range req.Components {
		more, err := req.Hasher.Release.Variants(c)
		if err != nil {
			return nil, err
		}
		variants = append(variants, more...)
	}
	// The registry is asked while the inputs are hashed.
	readAhead := sync.OnceValue(func() error { return f.readAhead(ctx, variants) })
	if !req.Ignore {
		go readAhead() //nolint:errcheck // The next call has its result.
	}
	var err error
	if found.Builds, err = parallel.Map(ctx, variants, f.describeBuild); err != nil {
		return nil, err
	}
	if req.Ignore {
		return found, f.describeImages(ctx, found)
	}
	// The registry is asked for the builds while the images' files are hashed.
	var buildsErr error
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := readAhead(); err != nil {
			return err
		}
		buildsErr = f.findBuilds(running, found)
		return nil
	})
	group.Go(func() error {
		if err := f.describeImages(running, found); err != nil {
			return err
		}
		if err := readAhead(); err != nil {
			return err
		}
		return parallel.Each(running, slices.Collect(maps.Values(found.Images)), func(ctx context.Context, image *Image) error {
			err := f.findImage(ctx, image)
			if err == nil && image.Match == nil {
				f.Missing()
			}
			return err
		})
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if buildsErr != nil {
		return nil, buildsErr
	}
	return found, nil
}

// readAhead asks for every build and image at once.
func (f *finder) readAhead(ctx context.Context, variants []read.Variant) error {
	wanted := releases.Wanted{Images: map[string]string{}}
	for _, v := range variants {
		wanted.Builds = append(wanted.Builds, f.query(&Build{Inputs: &read.Inputs{Variant: v}}))
	}
	for _, c := range f.Components {
		for _, image := range c.Manifest.Images {
			if f.Images {
				wanted.Images[image.Name] = image.Tag
			}
		}
	}
	return f.History.ReadAhead(ctx, wanted, func(r *releases.Release) bool {
		trusted, _ := f.trusts(r) // Whoever reuses from it reports a key that cannot be read.
		return trusted
	})
}

func (f *finder) inputsOf(ctx context.Context, v read.Variant) (*read.Inputs, error) {
	return f.inputs.Get(v, func() (*read.Inputs, error) {
		inputs, err := f.Hasher.Inputs(ctx, v)
		if err != nil {
			return nil, err
		}
		return f.asPublished(ctx, inputs)
	})
}

// trusts reports whether a release vouches for what it lists.
func (f *finder) trusts(r *releases.Release) (bool, error) {
	if r.DryRun && !f.DryRun {
		return false, nil
	}
	keys, err := f.Trusted()
	return r.Trusted(keys...), err
}

// pins returns what the lock has for some sources.
func (f *finder) pins(remotes []string) map[string]string {
	pins := map[string]string{}
	for _, remote := range remotes {
		if digest := f.Sources.Pin(remote); digest != "" {
			pins[remote] = digest
		}
	}
	return pins
}

// adopt pins the sources that the lock lacks to what the published result was made from.
func (f *finder) adopt(remotes []string, published map[string]string) error {
	for _, remote := range remotes {
		if err := f.Sources.Adopt(remote, published[remote]); err != nil {
			return err
		}
	}
	return nil
}

// Reused returns all that need not be made. With rebuild, that is only what is taken from another release.
func (found *Found) Reused(rebuild bool) read.Reused {
	reused := read.Reused{Images: map[string]*read.PublishedImage{}, RPMs: map[read.Variant][]read.PublishedRPM{}, Taken: found.taken.Taken}
	maps.Copy(reused.Images, found.taken.Images)
	maps.Copy(reused.RPMs, found.taken.RPMs)
	if rebuild {
		return reused
	}
	for name, image := range found.Images {
		if image.Match != nil {
			reused.Images[name] = image.Match.PublishedImage
		}
	}
	reused.AfterInstall = map[read.Variant][]string{}
	for _, build := range found.Builds {
		if build.Match != nil {
			reused.RPMs[build.Variant] = build.rpms
			reused.AfterInstall[build.Variant] = build.Match.Build.AfterInstall
		}
	}
	return reused
}

// Unreused returns, by component, the digests of the releases that have a part of it with the same inputs, but cannot be reused.
func (found *Found) Unreused() map[string][]string {
	digests := map[string][]string{}
	add := func(component string, unreused []*releases.Release) {
		for _, r := range unreused {
			digests[component] = append(digests[component], r.ArtifactsDigest())
		}
	}
	for _, build := range found.Builds {
		add(build.Name, build.unreused)
	}
	for _, image := range found.Images {
		add(image.Component.Name, image.unreused)
	}
	return digests
}

// AllReused reports whether nothing that is wanted has to be made.
func (found *Found) AllReused(rpms bool) bool {
	for _, image := range found.Images {
		if image.Match == nil {
			return false
		}
	}
	return !rpms || !slices.ContainsFunc(found.Builds, func(b *Build) bool { return b.Match == nil && len(b.RPMNames()) > 0 })
}

// Runs reports whether a variant's spec has to run, for its RPMs if those are wanted, or for an image.
func (found *Found) Runs(v read.Variant, rpms bool) bool {
	for _, declared := range v.Manifest.Images {
		if image := found.Images[declared.Name]; image != nil && image.Match == nil && declared.RunsSpec() {
			return true
		}
	}
	return rpms && slices.ContainsFunc(found.Builds, func(b *Build) bool { return b.Variant == v && b.Match == nil })
}

// Untrusted reports whether a part of a component is published with the same inputs, but under no trusted signature.
func (found *Found) Untrusted(component string) bool {
	for _, image := range found.Images {
		if image.Component.Name == component && image.Untrusted {
			return true
		}
	}
	return slices.ContainsFunc(found.Builds, func(b *Build) bool { return b.Name == component && b.Untrusted })
}

// Lost reports whether a component was built only because its published RPMs could not be had.
func (found *Found) Lost(component string) bool {
	return slices.ContainsFunc(found.Builds, func(b *Build) bool { return b.Name == component && b.Lost && b.Match == nil })
}
