package sources

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
	"github.com/caasrel/caasrel/spec/workspace"
)

// ErrNoUpstream is in the chain of the error for a component that does not say
// where its versions are listed.
var ErrNoUpstream = errors.New("does not say where its versions are listed")

// ErrNoMatch is in the chain of the error for a constraint that allows no
// listed version, or only ones below the component's.
var ErrNoMatch = errors.New("nothing matches")

const versionPattern = `(\d+\.\d+(?:\.\d+)?(?:-[0-9A-Za-z]+(?:[.-][0-9A-Za-z]+)*)?)`

// Newer returns the upstream versions above a component's that its constraint
// allows, oldest first. A prerelease counts only if the constraint names one.
func (f *Fetcher) Newer(ctx context.Context, c *workspace.Component) ([]string, error) {
	upstream := c.Manifest.Upstream
	constraint, err := rpmver.ParseConstraint(cmp.Or(upstream.Constraint, "*"), upstream.Pos)
	if err != nil {
		return nil, err
	}
	listed, err := f.listed(ctx, c)
	if err != nil {
		return nil, problem.Locate(err, cmp.Or(upstream.Pos, c.Upstream.Pos))
	}
	current, err := semver.NewVersion(c.Semver())
	if err != nil {
		return nil, c.Upstream.Pos.Errorf("%s is no semantic version, so it cannot be compared", c.Upstream.Text).Hint("pass the new version itself to `caasrel bump --upstream`")
	}
	var newer []*semver.Version
	matched := false
	for _, text := range listed {
		v, err := semver.NewVersion(text)
		if err != nil || !constraint.Check(v) {
			continue
		}
		matched = true
		if v.GreaterThan(current) {
			newer = append(newer, v)
		}
	}
	if upstream.Constraint != "" && len(newer) == 0 && (!matched || !constraint.Check(current)) {
		return nil, upstream.Pos.Errorf("%w the constraint %s at or above %s", ErrNoMatch, upstream.Constraint, c.Semver()).
			Hint("change upstream.constraint, or name an upstream that lists that line")
	}
	// Of 1.2 and 1.2.0, the longer is the tag that does not move.
	slices.SortFunc(newer, func(a, b *semver.Version) int { return cmp.Or(a.Compare(b), len(b.Original())-len(a.Original())) })
	versions := []string{}
	for _, v := range slices.CompactFunc(newer, (*semver.Version).Equal) {
		versions = append(versions, v.Original())
	}
	return versions, nil
}

// listed prefers an image's tags, which show every line, to a URL, which may name only the newest version.
func (f *Fetcher) listed(ctx context.Context, c *workspace.Component) ([]string, error) {
	upstream := c.Manifest.Upstream
	if upstream.URL == "" {
		return f.tagged(ctx, c)
	}
	if upstream.Image != "" {
		versions, err := f.tagged(ctx, c)
		if err == nil || ctx.Err() != nil {
			return versions, err
		}
		progress.Notef(ctx, "%s: asking %s, which may list fewer versions, because: %v", c.Name, redact.URLs(upstream.URL), err)
	}
	return f.listedAt(ctx, c, upstream.URL)
}

func (f *Fetcher) tagged(ctx context.Context, c *workspace.Component) (versions []string, err error) {
	reference := c.Manifest.Upstream.Image
	pattern := "v?" + versionPattern
	for _, image := range c.Manifest.Images {
		tag := image.Base[strings.LastIndexByte(image.Base, ':')+1:]
		if before, after, ok := strings.Cut(tag, c.Semver()); ok && reference == "" {
			reference = image.Base
			pattern = regexp.QuoteMeta(before) + versionPattern + regexp.QuoteMeta(after)
		}
	}
	if reference == "" {
		return nil, problem.New("%s %w", c.Name, ErrNoUpstream).Hint("set upstream.image or upstream.url in its %s", workspace.ManifestName)
	}
	store, name, _, err := f.Locate(reference)
	if err != nil {
		return nil, err
	}
	tags, err := store.Tags(ctx, name)
	if errors.Is(err, images.ErrMissing) || err == nil && len(tags) == 0 {
		return nil, problem.New("%s has no tags", store.Repository(name)).Hint("check the image's name and the mirrors")
	}
	whole := regexp.MustCompile("^" + pattern + "$")
	for _, tag := range tags {
		if m := whole.FindStringSubmatch(tag); m != nil {
			versions = append(versions, m[1])
		}
	}
	return versions, err
}

func (f *Fetcher) listedAt(ctx context.Context, c *workspace.Component, address string) (versions []string, err error) {
	text, err := f.Text(ctx, address)
	if err != nil {
		return nil, err
	}
	products := []string{strings.ToLower(c.Name), strings.ToLower(c.Package())}
	for _, s := range c.Spec.Sources {
		if o, ok := parseOffer(c.UpstreamForm(s.FileName())); ok && o.version == c.Semver() {
			products = append(products, o.product)
		}
	}
	offers := offersOf(offersIn(text, address), products, c.Semver())
	if len(offers) == 0 {
		return nil, problem.New("%s lists no version of %s", redact.URLs(address), c.Name).
			Hint("name a URL with a version such as v1.2.3 on each line, JSON of releases or tags, or links such as %s-1.2.3.tar.gz", c.Name)
	}
	for _, o := range offers {
		if !o.withheld {
			versions = append(versions, o.version)
		}
	}
	return versions, nil
}

// TagDigest returns the digest that an image's tag has now. A reference with no tag stands for its own digest.
func (f *Fetcher) TagDigest(ctx context.Context, reference string) (string, error) {
	tagged, digest, hasDigest := strings.Cut(reference, "@")
	if hasDigest && !strings.Contains(path.Base(tagged), ":") {
		return digest, nil
	}
	store, name, tag, err := f.Locate(tagged)
	if err != nil {
		return "", err
	}
	if digest, err = store.Resolve(ctx, name, tag); digest == "" && err == nil {
		return "", problem.New("%s does not exist", store.Reference(name, tag)).Hint("choose another tag")
	}
	return digest, err
}
