package releases

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/sbom"
)

// This file reads what releases 841032d and 716c138 stored.

// legacyAnnotation holds all that such an index tag says. Its manifest has no layers.
const legacyAnnotation = "caasrel.note"

// legacyInputs is that annotation. It has a version's inputs, and no record.
type legacyInputs struct {
	Inputs  string            `json:"inputs"`
	Sources map[string]string `json:"sources"`
}

// parseLegacyInputs returns nil if the text cannot be read.
func parseLegacyInputs(text string) (inputs *legacyInputs) {
	if json.Unmarshal([]byte(text), &inputs) != nil {
		return nil
	}
	return inputs
}

// statement returns what the annotation says of a version.
func (l *legacyInputs) statement(version name) name {
	version.build = Build{Inputs: l.Inputs}
	version.sources = l.Sources
	return version
}

// forName returns the entry of a name's index tag, if there is one. A legacy entry
// may be followed by a second, with sources that were not known when the first was written.
func (idx *index) forName(ctx context.Context, n name) ([]*indexEntry, error) {
	first, err := idx.listing(ctx, n.indexTag)
	if first == nil || err != nil {
		return nil, err
	}
	if first.legacy == nil {
		return []*indexEntry{first}, nil
	}
	second, err := idx.get(ctx, lastOf(n.indexTag+".sources"))
	if second == nil || err != nil {
		return []*indexEntry{first}, err
	}
	return []*indexEntry{first, second}, nil
}

// FindLegacyInputs returns the digest of a version's inputs if 841032d wrote its index tag, with a test of that tag's signature.
func (h *History) FindLegacyInputs(ctx context.Context, pkg, evr, arch string) (inputs string, signedBy func([]*images.PublicKey) bool, err error) {
	h.init()
	entry, err := h.index.listing(ctx, versionTag(pkg, evr, arch))
	if entry == nil || entry.legacy == nil {
		return "", nil, ignoreLost(err)
	}
	return entry.legacy.Inputs, func(keys []*images.PublicKey) bool {
		return h.Registry.VerifySignature(ctx, IndexRepository, entry.artifact.Digest(), keys...) == nil
	}, nil
}

// builds returns Builds, or derives them for a record of 841032d, which lists only Inputs.
func (c Component) builds() []Build {
	if len(c.Builds) > 0 {
		return c.Builds
	}
	var builds []Build
	for _, arch := range slices.Sorted(maps.Keys(c.Inputs)) {
		build := Build{Arch: arch, Release: c.Release, Inputs: c.Inputs[arch]}
		for _, rpm := range c.RPMs {
			if rpm.Arch == "noarch" || rpm.Arch == rpmArch(arch) {
				build.RPMs = append(build.RPMs, rpm.FileName())
			}
		}
		builds = append(builds, build)
	}
	return builds
}

// RecordedDigests returns the digests that any of the folder's records gives an image's tag, whether it guards that or not.
// They show that an image was published without its version.
func (h *History) RecordedDigests(name, tag string) (digests []string, err error) {
	h.init()
	folder, err := h.folder()
	if err != nil {
		return nil, err
	}
	for _, r := range folder.records {
		if _, image, ok := r.Image(name); ok && image.Tag == tag {
			digests = append(digests, image.Digests()...)
		}
	}
	return digests, nil
}

// keepUnversioned takes the version out of a joined image that is published without it. Parts that did not read the registry cannot know that.
func (to Destination) keepUnversioned(ctx context.Context, whole *Record, entry *Image, image *DraftImage) error {
	published, err := to.ImageDigest(ctx, entry.Name, entry.Tag)
	if published == "" || published == entry.Digest || err != nil {
		return err
	}
	unversioned, err := oci.Earlier{Digests: []string{published}}.FindUnversioned(image.Images())
	if unversioned == nil {
		return err // Publishing refuses a tag with other content.
	}
	for _, c := range whole.Components {
		if slices.ContainsFunc(c.Embeds(), func(embeds map[string]string) bool { return embeds[entry.Name] == entry.Digest }) {
			return problem.New("%s embeds the image %s:%s as %s, but an earlier caasrel published it as %s", c.Name, entry.Name, entry.Tag, entry.Digest, published).
				Hint("build the parts where they find that: with `build --no-push --registry`, or with its release's record in releases/")
		}
	}
	image.Attestations = renamed(image.Attestations, image.Digests(), unversioned.Digests())
	image.Artifact = unversioned
	entry.standFor(unversioned)
	return nil
}

// renamed turns the attestations about some digests into those about others.
func renamed(about func(digest string) []images.Attestation, from, to []string) func(digest string) []images.Attestation {
	var pairs []string
	for i := range from {
		pairs = append(pairs, store.Hex(from[i]), store.Hex(to[i]))
	}
	return func(digest string) []images.Attestation {
		all := about(from[slices.Index(to, digest)])
		for i, attestation := range all {
			all[i].Predicate = func(ctx context.Context) (json.RawMessage, error) {
				predicate, err := attestation.Predicate(ctx)
				return json.RawMessage(strings.NewReplacer(pairs...).Replace(string(predicate))), err
			}
		}
		return all
	}
}

// inferCarriedImages makes up for the SBOMs of RPMs whose files were not searched for images. An archive
// that is named after an image which the RPM embeds is that image. Any other file that could be one is a gap.
func (r *Release) inferCarriedImages(all []SBOM) {
	for _, c := range r.Components {
		for _, rpm := range c.RPMs {
			i := slices.IndexFunc(all, func(s SBOM) bool { return s.Artifact == rpm.File })
			if s := &all[i]; s.Document != nil && !s.subject.Installer {
				s.inferImages(r.mayCarry(c, rpm), all)
			}
		}
	}
}

// mayCarry returns the images that an RPM embeds and is large enough to hold. A record of 841032d does not say which it embeds.
func (r *Release) mayCarry(c Component, rpm RPM) []Image {
	return slices.DeleteFunc(r.Images(), func(image Image) bool {
		embeds := func(b Build) bool { return slices.Contains(b.RPMs, rpm.FileName()) && b.Embeds[image.Name] != "" }
		// xz takes no more than three quarters off layers that are already compressed.
		fits := rpm.Size >= image.Size/int64(4*max(1, len(image.Platforms)))
		return !fits || len(c.Builds) > 0 && !slices.ContainsFunc(c.Builds, embeds)
	})
}

func (s *SBOM) inferImages(candidates []Image, all []SBOM) {
	for i, f := range s.subject.Files {
		if !f.MayHideImage() || len(candidates) == 0 && !f.IsNamedAsArchive() {
			continue
		}
		for _, image := range candidates {
			if isArchiveOf(f.Path, image) {
				s.subject.Files[i].Images = append(s.subject.Files[i].Images, subjectsFor(image, s.Platform, all)...)
			}
		}
		if len(s.subject.Files[i].Images) == 0 {
			s.subject.AddGaps("An earlier caasrel wrote it, which did not look for an image in " + f.Path + ".")
		}
	}
	s.subject.AddGaps(sbom.Unlisted(s.subject.Files)...)
	s.summarize()
}

// isArchiveOf reports whether a file is NAME.tar or NAME-TAG.tar, compressed or not.
func isArchiveOf(file string, image Image) bool {
	stem, _, isTar := strings.Cut(path.Base(file), ".tar")
	rest, named := strings.CutPrefix(stem, path.Base(image.Name))
	return isTar && named && (rest == "" || strings.HasPrefix(image.Tag+"-", strings.TrimLeft(rest, "-_:.")+"-"))
}

// subjectsFor returns an image as an RPM of an architecture carries it. A noarch RPM may have any platform's.
func subjectsFor(image Image, arch string, all []SBOM) (subjects []sbom.Subject) {
	for _, s := range all {
		sameArch := arch == "noarch" || arch == rpmArch(Platform{Platform: s.Platform}.Arch())
		if s.Artifact == image.Name+":"+image.Tag && s.Document != nil && sameArch {
			s.subject.Name = s.Artifact
			subjects = append(subjects, s.subject)
		}
	}
	return subjects
}
