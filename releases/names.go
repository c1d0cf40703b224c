package releases

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
)

// kind says what a name is the name of.
type kind int

const (
	versionName kind = iota
	rpmName
	imageName
	releaseName
	// sourceName never conflicts. Its index tag only leads to a release that has a copy of the source.
	sourceName
)

// name is a version, an RPM, an image tag or a release name. In one store it stands for one content, forever.
type name struct {
	kind kind
	// indexTag is its tag in IndexRepository.
	indexTag string
	// title is what users call it.
	title     string
	component string
	// digest is what it stands for. A version has a build and its sources instead.
	digest  string
	build   Build
	sources map[string]string
}

// agrees reports whether two statements of one name can both be true.
func (n name) agrees(other name) bool {
	if n.kind != versionName {
		return n.digest == other.digest
	}
	if !SourcesAgree(n.sources, other.sources) {
		return false
	}
	if n.build.InputsV2 == "" || other.build.InputsV2 == "" {
		return n.build.Inputs == other.build.Inputs
	}
	// Two distributions may share a release. The names of their RPMs then decide.
	return n.build.hasInputsOf(other.build) || n.build.Dist != other.build.Dist
}

// SourcesAgree reports whether each source that both maps have has one digest. A URL that
// theirs has only with another hidden part, such as an older token, must have the digest of one of those.
func SourcesAgree(ours, theirs map[string]string) bool {
	byShownURL := map[string][]string{}
	for source, digest := range theirs {
		byShownURL[redact.Shown(source)] = append(byShownURL[redact.Shown(source)], digest)
	}
	for source, digest := range ours {
		others := byShownURL[redact.Shown(source)]
		if other, known := theirs[source]; known && other != digest || len(others) > 0 && !slices.Contains(others, digest) {
			return false
		}
	}
	return true
}

// names lists all that a record names. A dry run takes no RPM's name and no release name.
func (r *Record) names() (all []name) {
	for _, c := range r.Components {
		for _, build := range c.builds() {
			all = append(all, c.versionName(build))
		}
		for _, image := range c.Images {
			title := image.Name + ":" + image.Tag
			all = append(all, name{kind: imageName, indexTag: imageTag(image.Name, image.Tag), title: title, component: c.Name, digest: image.Digest})
		}
		if r.DryRun {
			continue
		}
		for _, rpm := range c.AllRPMs() {
			all = append(all, name{kind: rpmName, indexTag: rpmTag(rpm.FileName()), title: rpm.FileName(), component: c.Name, digest: rpm.Digest})
		}
		all = append(all, r.sourceNames(c)...)
	}
	if r.Name != "" && !r.DryRun {
		all = append(all, name{kind: releaseName, indexTag: releaseTag(r.Name), title: r.Name, digest: r.ArtifactsDigest()})
	}
	return all
}

func (r *Record) sourceNames(c Component) (all []name) {
	for _, source := range slices.Sorted(maps.Keys(c.Sources)) {
		if digest := c.Sources[source]; strings.Contains(source, "://") && digestForm.MatchString(digest) {
			all = append(all, name{kind: sourceName, indexTag: sourceTag(digest)})
		}
	}
	return all
}

func (c Component) versionName(build Build) name {
	evr := c
	evr.Release = build.Release
	return name{
		kind: versionName, indexTag: versionTag(c.Package, evr.EVR(), build.Arch), title: c.Name + " " + evr.EVR(),
		component: c.Name, build: build, sources: c.Sources,
	}
}

// ArtifactsDigest is what a release's name stands for: its RPMs and its images.
func (r *Record) ArtifactsDigest() string {
	var lines []string
	for _, rpm := range r.AllRPMs() {
		lines = append(lines, rpm.File+" "+rpm.Digest)
	}
	for _, image := range r.Images() {
		lines = append(lines, image.Name+":"+image.Tag+" "+image.Digest)
	}
	slices.Sort(lines)
	return store.Digest([]byte(strings.Join(lines, "\n")))
}

// The forms of index tags. Registries hold them, so they never change.

const maxTag = 128

func rpmArch(arch string) string {
	switch arch {
	case "amd64":
		return "x86_64"
	case "arm64":
		return "aarch64"
	}
	return arch
}

func versionTag(pkg, evr, arch string) string {
	tag := strings.NewReplacer("~", "-", "^", "_", "+", "_", ":", "_").Replace(pkg + "-" + evr + "." + rpmArch(arch))
	return lastOf(tag)
}

func lastOf(tag string) string { return strings.TrimLeft(tag[max(0, len(tag)-maxTag):], ".-") }

var notInTag = regexp.MustCompile(`[^\w.-]`)

// tagFor spells text as a tag. Where that loses something, a digest keeps two texts apart.
func tagFor(prefix, text string) string {
	tag := prefix + notInTag.ReplaceAllString(text, "_")
	if tag == prefix+text && len(tag) <= maxTag {
		return tag
	}
	suffix := "-" + store.Hex(store.Digest([]byte(text)))[:12]
	return tag[:min(len(tag), maxTag-len(suffix))] + suffix
}

const releasePrefix = "release_"

func rpmTag(fileName string) string    { return tagFor("rpm_", fileName) }
func imageTag(name, tag string) string { return tagFor("image_", name+":"+tag) }
func releaseTag(name string) string    { return tagFor(releasePrefix, name) }
func sourceTag(digest string) string   { return "source_" + store.Hex(digest) }
func baseTag(digest string) string     { return "base_" + store.Hex(digest) }
