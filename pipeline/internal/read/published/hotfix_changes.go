package published

import (
	"context"
	"errors"
	"slices"

	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// refuseChanged fails if a component that the hotfix takes from its release is no longer the same
// in the workspace. The record would name a commit whose change it does not ship.
func (f *finder) refuseChanged(ctx context.Context, taken []releases.Component) error {
	var errs []error
	for _, c := range f.Hasher.Release.Workspace().Components {
		i := slices.IndexFunc(taken, func(entry releases.Component) bool { return entry.Name == c.Name })
		if i < 0 {
			continue
		}
		what, err := f.changeOf(ctx, c, taken[i])
		if err != nil {
			return err
		}
		if what != "" {
			errs = append(errs, c.Spec.Main().Pos.Errorf("the hotfix would leave out a change of %s: %s not as in %s", c.Name, what, f.From.Path).
				Hint("name %s too, with a version of its own; or start from the release's commit, with its macros and values", c.Name))
		}
	}
	return errors.Join(errs...)
}

// changeOf says what differs between a component and its entry, and returns "" if nothing does.
func (f *finder) changeOf(ctx context.Context, c *workspace.Component, entry releases.Component) (string, error) {
	// A part of a hotfix may be for architectures that the component lacks.
	variants, _ := f.Hasher.Release.Variants(c)
	if len(variants) == 0 {
		return "", nil
	}
	var remotes []string
	for _, v := range variants {
		inputs, err := f.Hasher.Inputs(ctx, v)
		if err != nil {
			return "", err
		}
		same, err := f.releasedFrom(ctx, inputs, entry)
		if !same || err != nil {
			return "its spec, files or values are", err
		}
		remotes = append(remotes, inputs.URLs...)
	}
	for _, released := range entry.Images {
		if !slices.ContainsFunc(c.Manifest.Images, func(image workspace.Image) bool { return image.Name == released.Name && image.Tag == released.Tag }) {
			return "its images are", nil
		}
		image, err := f.describeImage(ctx, released.Name)
		if err != nil || image.contradicts(released) {
			return "the image " + released.Name + " is", err
		}
		remotes = append(remotes, image.Remotes()...)
	}
	if !releases.SourcesAgree(f.pins(remotes), entry.Sources) {
		return "its sources in " + workspace.LockName + " are", nil
	}
	return "", nil
}

// releasedFrom reports whether the entry's build of a variant, if it has one, had these inputs.
func (f *finder) releasedFrom(ctx context.Context, inputs *read.Inputs, entry releases.Component) (bool, error) {
	build, found := entry.BuildFor(inputs.Dist, inputs.Arch().Go)
	if !found {
		return true, nil
	}
	same, err := f.sameInputs(inputs, build)
	if same || err != nil || !inputs.HasLegacyForm() {
		return same, err
	}
	legacy, err := inputs.LegacyForm(ctx)
	if err != nil {
		return false, err
	}
	return f.sameInputs(legacy, build)
}

func (f *finder) sameInputs(inputs *read.Inputs, build releases.Build) (bool, error) {
	if build.InputsV2 != "" {
		digest, err := inputs.DigestV2()
		return digest == build.InputsV2, err
	}
	digests := map[string]string{}
	for _, image := range f.From.Images() {
		digests[image.Name] = image.Digest
	}
	digest, err := inputs.DigestV1(digests)
	return digest == build.Inputs, err
}
