package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec/workspace"
)

// publishedPlatform is a platform with the digest that it has in the registry,
// which may differ from that of the equal one made here.
type publishedPlatform struct {
	pack.Platform
	digest string
}

// earlierAttestations returns the attestations that a trusted key has made about a published image, for the signing key to repeat.
func earlierAttestations(store *images.Store, entry releases.Image, digest string, k keySet) (all []images.Attestation) {
	for _, predicateType := range entry.Attestations {
		all = append(all, images.Attestation{Type: predicateType, Predicate: func(ctx context.Context) (json.RawMessage, error) {
			return store.Predicate(ctx, entry.Name, digest, predicateType, k.trusted...)
		}})
	}
	return all
}

// attestations returns the SBOM and provenance of an index, or about one of its images.
func (p preparation) attestations(image *pack.Image, digest string) []images.Attestation {
	var platforms []publishedPlatform
	for _, published := range image.Images() {
		i := slices.IndexFunc(image.Platforms, func(made pack.Platform) bool { return made.SameContent(published) })
		if digest == image.Digest() || digest == published.Digest() {
			platforms = append(platforms, publishedPlatform{image.Platforms[i], published.Digest()})
		}
	}
	return []images.Attestation{
		{Type: sbom.SPDXType, Predicate: func(ctx context.Context) (json.RawMessage, error) { return p.imageSBOM(ctx, image, digest, platforms) }},
		{Type: sbom.ProvenanceType, Predicate: func(context.Context) (json.RawMessage, error) { return p.provenance(image, platforms) }},
	}
}

func (p preparation) provenance(image *pack.Image, platforms []publishedPlatform) (json.RawMessage, error) {
	asked := sbom.Parameters{Component: image.Component.Name, Version: image.Component.Version(), Image: image.Name}
	sources := map[string]string{}
	var environment sbom.Environment
	for _, platform := range platforms {
		asked.Platforms = append(asked.Platforms, platform.Artifact.Platform().String())
		environment = environment.Join(platform.Environment)
		maps.Copy(sources, p.inherited(image, platform.Platform))
		maps.Copy(sources, platform.Sources)
		maps.Copy(sources, platform.Local)
	}
	return sbom.Provenance(asked, environment, sources)
}

func (p preparation) imageSBOM(ctx context.Context, image *pack.Image, digest string, platforms []publishedPlatform) (json.RawMessage, error) {
	describe := func(digest string) sbom.Subject {
		purl := "pkg:oci/" + path.Base(image.Name) + "@" + url.QueryEscape(digest)
		return sbom.Subject{Name: image.Name, Version: image.Component.Semver(), Digest: digest, PURL: purl}
	}
	whole := describe(digest)
	for _, platform := range platforms {
		one := describe(platform.digest)
		gaps, err := p.listContents(ctx, image, platform.Platform, &one)
		if err != nil {
			return nil, err
		}
		one.AddGaps(gaps...)
		for _, gap := range gaps {
			warning := fmt.Sprintf("warning: the SBOM of %s for %s is incomplete. %s", image.Name, platform.Artifact.Platform(), gap)
			if _, isRepeated := p.warned.LoadOrStore(warning, true); !isRepeated {
				progress.Notef(ctx, "%s", warning)
			}
		}
		if platform.digest == digest {
			whole = one
		} else {
			whole.Parts = append(whole.Parts, one)
		}
	}
	return sbom.ImageSPDX(whole, p.Read.BuildTime(image.Component))
}

// listContents lists an image's files and packages, and returns what it could not read.
func (p preparation) listContents(ctx context.Context, image *pack.Image, platform pack.Platform, into *sbom.Subject) (gaps []string, err error) {
	var layers []oci.Blob
	for _, layer := range platform.Layers[:platform.BaseLayers] {
		if layer.MediaType.IsDistributable() {
			layers = append(layers, layer)
		} else {
			gaps = append(gaps, "The base layer "+layer.Digest.String()+" is not listed: registries do not keep it.")
		}
	}
	base, err := parallel.Map(ctx, layers, p.inspector.Layer)
	if err != nil {
		return nil, err
	}
	own, err := parallel.Map(ctx, platform.Files, func(_ context.Context, f oci.File) (sbom.Entry, error) { return p.inspector.File(f) })
	if err != nil {
		return nil, err
	}
	programs := programsOf(image.Component)
	tree := sbom.Tree{}
	for _, layer := range base {
		tree.Add(layer)
	}
	for _, from := range p.basesOf(image, platform) {
		tree.Stamp(programsOf(from.Component))
	}
	if isOwnBase(image.Component, platform) {
		tree.Stamp(programs)
	}
	for i := range own {
		own[i].Facts = programs.Stamp(own[i].Facts)
	}
	tree.Add(own)
	into.Container = true
	unread, err := p.inspector.Describe(ctx, tree, into, platform.Packages)
	return append(gaps, unread...), err
}

// programsOf says how to know a component's own Go programs. One that follows another has that one's too.
func programsOf(c *workspace.Component) sbom.Component {
	programs := sbom.Component{Names: []string{c.Name, c.Package()}, Version: c.Semver()}
	if leader := c.Manifest.Follows; leader != "" {
		programs.Names = append(programs.Names, leader)
	}
	return programs
}

// isOwnBase reports whether the spec made the base, or the base is tagged with the component's version.
func isOwnBase(c *workspace.Component, platform pack.Platform) bool {
	for source := range platform.Sources {
		reference, _, _ := strings.Cut(path.Base(source), "@")
		_, tag, _ := strings.Cut(reference, ":")
		if !workspace.IsURL(source) && strings.HasPrefix(strings.TrimPrefix(tag, "v")+"-", c.Semver()+"-") {
			return true
		}
	}
	return platform.FromArchive
}

// unfoundImages names the images that a spec was given, unless its RPMs have as many archives.
func (p preparation) unfoundImages(build *published.Build) ([]string, error) {
	if len(build.Carried()) == 0 {
		return nil, nil
	}
	found := 0
	for _, rpm := range p.packed(build).RPMs {
		archives, err := rpm.Files(p.Cache, func(f sbom.File) bool { return f.ImageArchive })
		if err != nil {
			return nil, err
		}
		found += len(archives)
	}
	if found >= len(build.Carried()) {
		return nil, nil
	}
	return build.Carried(), nil
}

// rpmSBOM returns the SBOM of the RPM file that has a digest. Its spec may have packed the unfound images into other files.
func (t *Target) rpmSBOM(c *workspace.Component, unfound []string, rpm rpmbuild.Built, digest string) (store.File, error) {
	programs := programsOf(c)
	return t.Cache.Make(store.KeyOf("rpm sbom", sbom.SchemaVersion, digest, programs, unfound), func(w io.Writer) error {
		version := rpm.Version + "-" + rpm.Release
		purl := "pkg:rpm/" + url.QueryEscape(rpm.Name) + "@" + url.QueryEscape(version) + "?arch=" + rpm.Arch
		files, err := rpm.Files(t.Cache, nil)
		if err != nil {
			return err
		}
		for i, f := range files {
			files[i].Facts = programs.Stamp(f.Facts)
		}
		subject := sbom.Subject{Name: rpm.Name, Version: version, Digest: digest, PURL: purl, Files: files, Installer: true}
		subject.AddGaps(sbom.Unlisted(files)...)
		subject.AddGaps(sbom.HiddenImages(files, unfound)...)
		document, err := sbom.SPDX(subject, t.Read.BuildTime(c))
		if err != nil {
			return err
		}
		_, err = w.Write(document)
		return err
	})
}
