package releases

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
)

// publication is a record in the registry, with its manifest.
type publication struct {
	*Release
	entry    *indexEntry
	manifest *images.Stored
	trusted  bool
	// named is set if the release's name leads here, and kept if that release was chosen.
	named, kept bool
	// leased is set under an open lease, and pending if it has a version that may still get into a named release.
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
	open := setOf(openLeases(p.markers.Listed, "", leaseReuse))
	if err := p.placeWithheld(open); err != nil {
		return err
	}
	p.tags = setOf(p.markers.Listed)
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
		r.Pruned = p.tags.isPruned(r.Name)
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
var recordless = regexp.MustCompile(`^(sha256-|(base|file|approval|withdraw[a-z]*|pruned\d*|restored\d*)_)`)

// placeWithheld works out what the tags lead to that a registry will not let be read, as Harbor does with unsigned ones.
func (p *pruner) placeWithheld(open tagSet) error {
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
		case isLease(tag) && !open[tag]:
		case !recordless.MatchString(tag):
			return problem.New("%s %w, so it is not known what its record needs", p.registry.Reference(IndexRepository, tag), images.ErrWithheld).
				Hint("lift that policy while prune runs")
		}
	}
	return nil
}
