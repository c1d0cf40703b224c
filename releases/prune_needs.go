package releases

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// publication is a record in the registry, with its manifest.
type publication struct {
	*Release
	entry    *indexEntry
	manifest *images.Stored
	trusted  bool
	// named is set if the release's name leads here, and kept if that release was chosen.
	named, kept bool
	// leased is set under an open lease, and pending if it has a version that no named release has reached.
	leased, pending bool
	// spared has the components that stay whole, by name.
	spared map[string]bool
}

// parts returns the release with only the components that are spared, or with only the others.
func (pub *publication) parts(spared bool) *Release {
	record := *pub.Record
	record.Components = slices.DeleteFunc(slices.Clone(record.Components), func(c Component) bool { return pub.spared[c.Name] != spared })
	part := *pub.Release
	part.Record = &record
	return &part
}

// spare keeps a component whole, and those whose images it embeds.
func (pub *publication) spare(c Component) {
	if pub.spared[c.Name] {
		return
	}
	pub.spared[c.Name] = true
	for _, embeds := range c.Embeds() {
		for image := range embeds {
			if other, _, listed := pub.Image(image); listed {
				pub.spare(other)
			}
		}
	}
}

// title names a publication for users.
func (p *pruner) title(pub *publication) string {
	if pub.named {
		return "release " + pub.Name
	}
	return "the record " + p.registry.Reference(IndexRepository, pub.manifest.Digest)
}

// readPublications reads every record that a tag leads to, oldest first. One that cannot be read is an error, since it may need anything.
func (p *pruner) readPublications(ctx context.Context) (err error) {
	if p.markers, err = p.registry.Inventory(ctx, IndexRepository); err != nil {
		return err
	}
	if err := p.placeWithheld(); err != nil {
		return err
	}
	p.tags = setOf(p.markers.Listed)
	open := setOf(openLeases(p.markers.Listed, "", leaseReuse))
	records := slices.DeleteFunc(p.markers.Sorted(), func(m *images.Stored) bool { return m.Annotations[recordAnnotation] == "" || len(m.Tags) == 0 })
	idx := &index{registry: p.registry}
	found, err := parallel.Map(ctx, records, func(ctx context.Context, m *images.Stored) (*publication, error) {
		entry, err := idx.get(ctx, m.Digest)
		if err != nil {
			return nil, err
		}
		if entry == nil || entry.release == nil {
			return nil, problem.New("%s no longer leads to a record", p.registry.Reference(IndexRepository, m.Tags[0])).Hint("let one prune run at a time")
		}
		r := entry.release
		return &publication{
			Release: r, entry: entry, manifest: m, trusted: p.trusts(r), spared: map[string]bool{},
			named:  r.Name != "" && slices.Contains(m.Tags, releaseTag(r.Name)),
			leased: slices.ContainsFunc(m.Tags, func(tag string) bool { return open[tag] }),
		}, nil
	})
	if err != nil {
		return err
	}
	byRelease := map[*Release]*publication{}
	var all []*Release
	for _, pub := range found {
		byRelease[pub.Release] = pub
		all = append(all, pub.Release)
	}
	for _, r := range byAge(all) {
		p.publications = append(p.publications, byRelease[r])
	}
	return nil
}

// recordless matches the index tags that never lead to a record.
var recordless = regexp.MustCompile(`^(sha256-|claim_0_|(base|file|approval|withdraw[a-z]*|pruned\d*|restored\d*)_)`)

// placeWithheld works out what the tags lead to that a registry will not let be read, as Harbor does with unsigned ones.
func (p *pruner) placeWithheld() error {
	for _, tag := range p.markers.Withheld {
		hex, isBuild := strings.CutPrefix(tag, buildPrefix)
		l, isPrune := parseLease(prunePrefix, tag)
		switch {
		case isBuild:
			p.markers.SetTag(tag, "sha256:"+hex)
		case isPrune:
			artifact, err := placeholder(prunePrefix + l.id)
			if err != nil {
				return err
			}
			p.markers.SetTag(tag, artifact.Digest())
		case !recordless.MatchString(tag):
			return problem.New("%s %w, so it is not known what its record needs", p.registry.Reference(IndexRepository, tag), images.ErrWithheld).
				Hint("lift that policy while prune runs")
		}
	}
	return nil
}

// sortOut says of each named release whether it is kept, pruned or left.
func (p *pruner) sortOut(kept []*Release) {
	for _, pub := range p.publications {
		pub.kept = slices.Contains(kept, pub.Release)
		isLeased := func(other *publication) bool { return other.leased && other.Name == pub.Name }
		pub.leased = pub.leased || pub.named && slices.ContainsFunc(p.publications, isLeased)
		switch {
		case pub.kept:
			p.result.Kept = append(p.result.Kept, pub.Name)
		case pub.leased:
			p.leave(p.title(pub), "a job is publishing it, or was killed at that within the last hour")
		case !pub.trusted && pub.Trusted(p.Trust.Keys...) || pub.Trusted(p.Trust.Revoked.Keys...):
			p.leave(p.title(pub), "a revoked key has signed it or its RPMs")
		case !pub.trusted:
			p.leave(p.title(pub), "no trusted key has signed it")
		default:
			if pub.named && !p.tags.isPruned(pub.Name) {
				p.result.Pruned = append(p.result.Pruned, pub.Name)
			}
			continue
		}
		for _, c := range pub.Components {
			pub.spare(c)
		}
	}
}

// version has no distribution's suffix, where the record shows it.
func (c Component) version() rpmver.EVR {
	return rpmver.EVR{Epoch: strconv.Itoa(c.Epoch), Version: c.Version, Release: cmp.Or(c.Counter, c.Release)}
}

// spareVersions spares each version that a kept release has, whatever it was built for, and each that is newer than all named ones.
func (p *pruner) spareVersions() {
	newest := map[string]rpmver.EVR{}
	kept := map[[2]string]bool{}
	for _, pub := range p.publications {
		for _, c := range pub.Components {
			if known, ok := newest[c.Name]; pub.named && pub.trusted && (!ok || c.version().Compare(known) > 0) {
				newest[c.Name] = c.version()
			}
			if pub.kept {
				kept[[2]string{c.Name, c.version().String()}] = true
			}
		}
	}
	for _, pub := range p.publications {
		for _, c := range pub.Components {
			known, ok := newest[c.Name]
			if pub.trusted && (!ok || c.version().Compare(known) > 0) {
				pub.pending = true
				pub.spare(c)
				p.leave(c.Name+" "+c.EVR(), "it is newer than what any named release has")
			}
			if kept[[2]string{c.Name, c.version().String()}] {
				pub.spare(c)
			}
		}
	}
}

// spareBases sees that the next build of a kept release still finds the layers of its bases.
func (p *pruner) spareBases() {
	used := map[string]bool{}
	imagesOn := map[[2]string]bool{}
	for _, pub := range p.publications {
		for _, c := range pub.parts(true).Components {
			for _, digest := range c.Sources {
				used[digest] = used[digest] || pub.kept
				for _, image := range c.Images {
					imagesOn[[2]string{digest, image.Name}] = true
				}
			}
		}
	}
	for digest, kept := range used {
		base := p.markers.Manifests[p.markers.Tags[baseTag(digest)]]
		if kept && base != nil && !imagesOn[[2]string{digest, base.Annotations[imageAnnotation]}] {
			p.spareImageOn(digest, base.Annotations[imageAnnotation])
		}
	}
}

// spareImageOn spares the latest version of the image in which builds look for a base's layers.
func (p *pruner) spareImageOn(base, image string) {
	for _, pub := range slices.Backward(p.publications) {
		c, entry, listed := pub.Image(image)
		if listed && slices.Contains(slices.Collect(maps.Values(c.Sources)), base) && p.tags[imageTag(image, entry.Tag)] {
			pub.spare(c)
			p.leave(c.Name+" "+c.EVR(), "builds of kept releases take a base's layers from it")
			return
		}
	}
}

// needs is what some components use in a registry.
type needs struct {
	// tags has the index tags of build manifests and bases.
	tags tagSet
	// blobs has what they store, and files what they were made from.
	blobs, files map[string]bool
	images       map[string][]Image
}

// needsOf sums up the components that are spared, or the others.
func (p *pruner) needsOf(spared bool) (needs, error) {
	n := needs{tagSet{}, map[string]bool{}, map[string]bool{}, map[string][]Image{}}
	for _, pub := range p.publications {
		part := pub.parts(spared)
		manifests, err := part.filesDraft().buildManifests()
		if err != nil {
			return n, err
		}
		for _, manifest := range manifests {
			n.tags[buildTag(manifest)] = true
			for _, layer := range manifest.Layers {
				n.blobs[layer.Digest.String()] = true
			}
		}
		for _, c := range part.Components {
			n.addInputs(c)
		}
		for _, image := range part.Images() {
			n.images[image.Name] = append(n.images[image.Name], image)
		}
	}
	return n, nil
}

func (n needs) addInputs(c Component) {
	for _, digest := range c.Sources {
		n.files[digest] = true
		n.tags[baseTag(digest)] = true
	}
	for _, build := range c.Builds {
		roots := slices.Collect(maps.Values(c.Sources))
		if _, digest, ok := strings.Cut(build.Environment.BuildRoot, "@"); ok {
			roots = append(roots, digest)
		}
		for _, digest := range roots {
			n.tags[baseTag(RootCopyKey(digest, build.Arch))] = true
		}
	}
	for _, image := range c.Images {
		for _, platform := range image.Platforms {
			for _, f := range platform.Files {
				n.files[f.Digest] = true
			}
		}
	}
}

// holdFiles gives what is spared the build manifests that it lacks, as after 716c138. Only a kept release must be whole.
func (p *pruner) holdFiles(ctx context.Context) error {
	to := Destination{History: &History{Registry: p.registry}}
	listed := maps.Clone(p.tags)
	for _, pub := range p.publications {
		for _, c := range pub.parts(true).Components {
			one := pub.parts(true)
			one.Components = []Component{c}
			manifests, err := one.filesDraft().buildManifests()
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(manifests, func(m *images.Artifact) bool { return !listed[buildTag(m)] }) {
				continue
			}
			if err := to.putFiles(ctx, one.filesDraft()); errors.Is(err, images.ErrMissing) && !pub.kept {
				continue
			} else if err != nil {
				return err
			}
			for _, m := range manifests {
				listed[buildTag(m)] = true
			}
		}
	}
	return nil
}
