package publish

import (
	"context"
	"errors"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Published returns what finishes an image. It lets a published digest stand for the same
// content, so that a new compressor or a new caasrel changes nothing that holds the digest.
func (t *Target) Published(found *published.Found) func(ctx context.Context, name, tag string, assembled []*oci.Artifact) (*oci.Artifact, error) {
	return func(ctx context.Context, name, tag string, assembled []*oci.Artifact) (*oci.Artifact, error) {
		image := found.Images[name]
		if image == nil {
			return oci.Earlier{}.Finish(tag, assembled)
		}
		if image.Match != nil {
			return rebuiltImage(image, assembled)
		}
		earlier, err := t.earlier(ctx, image)
		if err != nil {
			return nil, err
		}
		made, err := earlier.Finish(tag, assembled)
		if err != nil {
			return nil, err
		}
		if made, err = t.recompressed(ctx, image, earlier.Artifact, made); err != nil {
			return nil, err
		}
		if image.Lost != nil && len(earlier.Digests) > 0 && made.Digest() != earlier.Digests[0] {
			t.unrestored.Store(name, t.explainLoss(image, earlier, made))
		}
		return made, nil // Publishing refuses a tag with other content.
	}
}

// recompressed returns theirs if the registry has all of it, and it is ours in another compression. Otherwise it returns ours.
func (t *Target) recompressed(ctx context.Context, image *published.Image, theirs, ours *oci.Artifact) (*oci.Artifact, error) {
	registry := t.History.Registry
	if registry == nil || theirs == nil || theirs.Digest() == ours.Digest() || !theirs.SameContent(ours) {
		return ours, nil
	}
	if version := theirs.Version(); version != "" && version != image.Tag {
		return ours, nil
	}
	if whole, err := registry.HasBlobs(ctx, image.Name, theirs.UseLayersOf(ours)); !whole {
		return ours, err
	}
	if err := t.vouchFor(ctx, image.Name, theirs, ours); err != nil {
		if t.Overwrite {
			return ours, nil
		}
		return nil, problem.New("%s has this build's configuration, but not its content: %w", registry.Reference(image.Name, image.Tag), err).
			Hint("find out who pushed it; then bump the component")
	}
	return theirs, nil
}

// vouchFor fails unless a trusted key has signed an image, or all of its bytes prove to be those of ours.
func (t *Target) vouchFor(ctx context.Context, name string, theirs, ours *oci.Artifact) error {
	trusted, err := t.Trusted()
	if err != nil {
		return err
	}
	err = t.History.Registry.VerifySignature(ctx, name, theirs.Digest(), trusted...)
	if !errors.Is(err, images.ErrUnsigned) {
		return err
	}
	var remade []*oci.Artifact
	for _, platform := range theirs.Images() {
		own := ours.For(platform.Platform().Architecture)
		if own == nil {
			return errors.New("it has another platform")
		}
		isOurs := func(i int) bool { return i < len(own.Layers) && own.Layers[i].Digest == platform.Layers[i].Digest }
		if err := platform.CheckLayers(ctx, isOurs); err != nil {
			return err
		}
		if platform.Version() != theirs.Version() {
			return errors.New("its platforms state another version")
		}
		again, err := own.WithLayersOf(platform)
		if err != nil {
			return err
		}
		remade = append(remade, again)
	}
	whole, err := oci.CombineAs(theirs.Version(), remade)
	if err == nil && whole.Digest() != theirs.Digest() {
		return errors.New("its manifest says more than that of this build")
	}
	return err
}

// rebuiltImage compares an image that could have been reused with the published one.
func rebuiltImage(image *published.Image, assembled []*oci.Artifact) (*oci.Artifact, error) {
	for _, ours := range assembled {
		if theirs := image.Match.For(ours.Platform().Architecture); theirs == nil || !theirs.SameContent(ours) {
			return nil, notRepeatable(image.Component, image.Name+":"+image.Tag)
		}
	}
	return image.Match.Artifact, nil
}

// compareRebuilt compares RPMs that could have been reused with the published ones, less their signatures.
func (p preparation) compareRebuilt(ctx context.Context, build *published.Build, made []rpmbuild.Built, rpms []releases.RPM) error {
	for _, rpm := range rpms {
		theirs, err := published.Checked(p.Cache, build.Match.Release.Chunks(rpm)).HeaderDigest(ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(made, func(ours rpmbuild.Built) bool {
			return ours.FileName() == rpm.FileName() && ours.Header.Digest == theirs
		}) {
			return notRepeatable(build.Component, rpm.FileName())
		}
	}
	return nil
}

func notRepeatable(c *workspace.Component, artifact string) error {
	return c.Spec.Main().Pos.Errorf("%s was rebuilt with other bytes than are published", artifact).
		Hint("the published one stays; look for a date, a random value or a download in the spec's scripts")
}

// compareEmbedded refuses what is reused although an image that it embeds has another digest now.
func (p preparation) compareEmbedded() error {
	var conflicts releases.Conflicts
	compare := func(component string, embeds map[string]string) {
		for name, digest := range embeds {
			if now, known := p.digests[name]; known && now != digest {
				conflicts = append(conflicts, releases.EmbedsOther(component, name))
			}
		}
	}
	for _, build := range p.found.Builds {
		if build.Match != nil {
			compare(build.Name, build.Match.Build.Embeds)
		}
	}
	for _, image := range p.found.Images {
		if image.Match != nil {
			compare(image.Component.Name, image.Match.Entry.Embeds)
		}
	}
	for _, c := range p.found.Taken {
		for _, embeds := range c.Embeds() {
			for name, digest := range embeds {
				if now, known := p.digests[name]; known && now != digest {
					return problem.In(p.From.Path, "its %s embeds the image %s, which this hotfix changes", c.Name, name).Hint("bump %s, and name it too", c.Name)
				}
			}
		}
	}
	if len(conflicts) > 0 {
		return conflicts
	}
	return nil
}

// VerifyFrom refuses to take anything from a release that no trusted key has signed.
func (t *Target) VerifyFrom(ctx context.Context) error {
	if t.From == nil {
		return nil
	}
	if !t.Wanted.RPMs || !t.Wanted.Images {
		return problem.Usage("--from makes a whole release").Hint("leave out --rpm and --image, or pass both")
	}
	trusted, err := t.Trusted()
	if err != nil {
		return err
	}
	k, _ := t.openedKeys() // Trusted has reported a failure.
	if len(trusted) == 0 || k.throwaway && len(trusted) == 1 {
		return problem.Usage("there is no key to verify %s with", t.From.Path).Hint("pass the key that signed it as --key, or list its cosign.pub under signing.trust")
	}
	trust := releases.Trust{Keys: trusted, Revoked: k.revoked}
	if t.DryRun && t.From.DryRun {
		return t.From.Verify(ctx, trust, false).Err()
	}
	return t.From.VerifyForReuse(ctx, trust)
}
