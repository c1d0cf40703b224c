package publish

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/url"
	"path"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/sbom"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// attested are the claims that every signed image gets.
var attested = []string{sbom.SPDXType, sbom.ProvenanceType}

// publishedPlatform is a platform with the digest that it has in the registry,
// which may differ from that of the equal one made here.
type publishedPlatform struct {
	pack.Platform
	digest string
}

// earlierAttestations returns the claims that a trusted key has made about a published image, for the signing key to repeat.
func earlierAttestations(place *images.Place, entry releases.Image, digest string, k keys) (all []images.Attestation) {
	for _, claim := range entry.Attestations {
		all = append(all, images.Attestation{Type: claim, Predicate: func(ctx context.Context) (json.RawMessage, error) {
			return place.Predicate(ctx, entry.Name, digest, claim, k.trusted...)
		}})
	}
	return all
}

// attestations returns the claims about an index, or about one of its images.
func (t *Target) attestations(image *pack.Image, digest string) []images.Attestation {
	var platforms []publishedPlatform
	for _, published := range image.Images() {
		i := slices.IndexFunc(image.Platforms, func(p pack.Platform) bool { return p.SameContent(published) })
		if digest == image.Digest || digest == published.Digest {
			platforms = append(platforms, publishedPlatform{image.Platforms[i], published.Digest})
		}
	}
	return []images.Attestation{
		{Type: sbom.SPDXType, Predicate: func(ctx context.Context) (json.RawMessage, error) { return t.imageSBOM(ctx, image, digest, platforms) }},
		{Type: sbom.ProvenanceType, Predicate: func(context.Context) (json.RawMessage, error) { return provenance(image, platforms) }},
	}
}

func provenance(image *pack.Image, platforms []publishedPlatform) (json.RawMessage, error) {
	asked := sbom.Parameters{Component: image.Component.Name, Version: image.Component.Version(), Image: image.Name}
	sources := map[string]string{}
	for _, platform := range platforms {
		asked.Platforms = append(asked.Platforms, platform.Artifact.Platform().String())
		maps.Copy(sources, platform.Sources)
		maps.Copy(sources, platform.Local)
	}
	return sbom.Provenance(asked, sources)
}

func (t *Target) imageSBOM(ctx context.Context, image *pack.Image, digest string, platforms []publishedPlatform) (json.RawMessage, error) {
	describe := func(digest string) sbom.Subject {
		purl := "pkg:oci/" + path.Base(image.Name) + "@" + url.QueryEscape(digest)
		return sbom.Subject{Name: image.Name, Version: image.Component.Semver(), Digest: digest, PURL: purl}
	}
	whole := describe(digest)
	for _, platform := range platforms {
		one := describe(platform.digest)
		if err := t.listFiles(ctx, platform.Platform, &one); err != nil {
			return nil, err
		}
		if platform.digest == digest {
			whole = one
		} else {
			whole.Parts = append(whole.Parts, one)
		}
	}
	return sbom.SPDX(whole, t.Read.BuildTime(image.Component))
}

// listFiles lists an image's files. A base layer that never had to be pulled is
// not pulled for this; the document says so.
func (t *Target) listFiles(ctx context.Context, platform pack.Platform, into *sbom.Subject) error {
	for _, layer := range platform.Layers[:platform.BaseLayers] {
		if _, ok := t.Cache.Get(layer.Digest.String()); !ok && layer.Home != "" {
			into.Comment += "The files of the base layer " + layer.Digest.String() + " are not listed.\n"
			continue
		}
		kept, err := layer.Keep(ctx, t.Cache)
		if err != nil {
			return err
		}
		files, err := sbom.InspectLayer(ctx, t.Cache, t.Scratch, kept)
		if err != nil {
			return problem.New("the base layer %s cannot be read: %w", layer.Digest, err).Hint("check the base image")
		}
		into.Files = sbom.Overlay(into.Files, files)
	}
	own := slices.DeleteFunc(slices.Clone(platform.Files), func(f oci.File) bool { return f.Content.Digest == "" })
	files, err := parallel.Map(ctx, own, func(_ context.Context, f oci.File) (sbom.File, error) {
		facts, err := sbom.Inspect(t.Cache, f.Content)
		return sbom.File{Path: f.Path, Blob: f.Content.Blob, Facts: facts}, err
	})
	into.Files = sbom.Overlay(into.Files, files)
	return err
}

// rpmSBOM returns the SBOM of the RPM file that has a digest.
func (t *Target) rpmSBOM(c *workspace.Component, rpm rpmbuild.Built, digest string) (store.File, error) {
	return t.Cache.Make(store.KeyOf("rpm sbom", digest), func(w io.Writer) error {
		version := rpm.Version + "-" + rpm.Release
		purl := "pkg:rpm/" + url.QueryEscape(rpm.Name) + "@" + url.QueryEscape(version) + "?arch=" + rpm.Arch
		subject := sbom.Subject{Name: rpm.Name, Version: version, Digest: digest, PURL: purl, Files: rpm.Files}
		document, err := sbom.SPDX(subject, t.Read.BuildTime(c))
		if err != nil {
			return err
		}
		_, err = w.Write(document)
		return err
	})
}
