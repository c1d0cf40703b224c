package publish

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/releases"
)

// Earlier returns what finds the image that a tag has stood for, unless that is known to have other inputs.
func (t *Target) Earlier(found *published.Found) func(ctx context.Context, name string) (oci.Earlier, error) {
	return func(ctx context.Context, name string) (oci.Earlier, error) {
		image := found.Images[name]
		if image == nil || image.Changed {
			return oci.Earlier{}, nil
		}
		return t.earlier(ctx, image)
	}
}

func (t *Target) earlier(ctx context.Context, image *published.Image) (oci.Earlier, error) {
	return t.tagged.Get(image.Name, func() (oci.Earlier, error) { return t.findEarlier(ctx, image) })
}

// findEarlier goes by the registry's tag, and else by the record that guards the name.
func (t *Target) findEarlier(ctx context.Context, image *published.Image) (earlier oci.Earlier, err error) {
	from := t.History.Registry
	var digest string
	var isLegacy bool
	if from != nil {
		err = parallel.Do(ctx, func(ctx context.Context) (err error) {
			digest, err = from.Resolve(ctx, image.Name, image.Tag)
			return err
		}, func(ctx context.Context) (err error) {
			isLegacy, err = t.hasLegacyIndexTag(ctx, image)
			return err
		})
		if err != nil {
			return earlier, err
		}
	}
	if digest != "" {
		earlier.Digests = []string{digest}
	}
	for _, r := range image.Listing {
		if _, entry, _ := r.Image(image.Name); digest == "" || digest == entry.Digest {
			digest = entry.Digest
			earlier.Digests = append(earlier.Digests, entry.Digests()...)
		}
	}
	if digest == "" {
		// The index tag covers component.yaml, and a wanted component has been compared with it.
		earlier.Of841032d = isLegacy && t.Wanted.Has(image.Component.Name) && !t.Overwrite
		return t.withTraces(ctx, image, earlier, isLegacy)
	}
	if from == nil {
		from = image.Listing[0].Store()
	}
	artifact, err := from.Get(ctx, image.Name, digest)
	switch {
	case err == nil:
		return oci.Earlier{Artifact: artifact, Digests: artifact.Digests()}, nil
	case t.History.Registry != nil && !published.IsLost(err): // A folder need not keep the images that it lists.
		return earlier, err
	case len(image.Listing) == 0:
		return t.withTraces(ctx, image, earlier, isLegacy)
	}
	return earlier, nil
}

// explainLoss says why an image that a clean-up has damaged did not get its digest again.
func (t *Target) explainLoss(image *published.Image, earlier oci.Earlier, made *oci.Artifact) error {
	title := image.Name + ":" + image.Tag
	refuse := func(cause, hint string) error {
		return image.Component.Release.Pos.Errorf("%s cannot be put back: %s\n%s", title, cause, image.Lost.Error()).Hint("%s", hint)
	}
	isNew := func(platform *oci.Artifact) bool { return !slices.Contains(earlier.Digests, platform.Digest()) }
	if len(image.Listing) > 0 && !slices.ContainsFunc(made.Images(), isNew) {
		_, entry, _ := image.Listing[0].Image(image.Name)
		arches := strings.Join(archesOf(entry), ",")
		return refuse("it has architectures that this build leaves out", "pass --arch "+arches)
	}
	otherwise := "promote or import a release that has it, from another registry or an export; or run `caasrel bump " + image.Component.Name + "`"
	if fixedTag(t.workspace(), image.Component, releases.Conflict{Image: title}) != nil {
		otherwise += ", and give the image another `tag:`"
	}
	if earlier.Artifact != nil && earlier.Artifact.SameContent(made) {
		return refuse("it was compressed in another way", "if `compression` has changed since, set it back for one build; or "+otherwise)
	}
	return refuse("the same inputs now give another digest, so its scripts are not repeatable, or `compression` or caasrel has changed", otherwise)
}

func archesOf(entry releases.Image) (arches []string) {
	for _, platform := range entry.Platforms {
		arches = append(arches, platform.Arch())
	}
	return arches
}

// unrestoredImages returns what explainLoss has said, or nil.
func (t *Target) unrestoredImages() error {
	byName := map[string]error{}
	for name, err := range t.unrestored.Range {
		byName[name.(string)] = err.(error)
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		errs = append(errs, byName[name])
	}
	return errors.Join(errs...)
}
