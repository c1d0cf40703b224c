package releases

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/cache"
	"github.com/caasrel/caasrel/internal/parallel"
)

// plan finds what can go. Except in a dry run, it also makes the changes that must come before, none of which loses anything.
func (p *pruner) plan(ctx context.Context) error {
	if err := p.readPublications(ctx); err != nil {
		return err
	}
	kept, err := p.choose(ctx, p.named())
	if err != nil {
		return err
	}
	if err := p.verifyKept(ctx, kept); err != nil {
		return err
	}
	p.sortOut(kept)
	p.spareVersions()
	p.spareBases()
	if p.needed, err = p.needsOf(true); err != nil {
		return err
	}
	unneeded, err := p.needsOf(false)
	if err != nil {
		return err
	}
	if !p.DryRun {
		if err := p.holdFiles(ctx); err != nil {
			return err
		}
	}
	for _, name := range union(p.needed.images, unneeded.images) {
		if err := p.planImages(ctx, name, unneeded.images[name]); err != nil {
			return err
		}
	}
	return p.planMarkers(ctx, unneeded)
}

func (p *pruner) named() (all []*Release) {
	for _, pub := range p.publications {
		if pub.named {
			all = append(all, pub.Release)
		}
	}
	return all
}

func (p *pruner) planImages(ctx context.Context, name string, unneeded []Image) error {
	if name == IndexRepository {
		return nil
	}
	inventory, err := p.registry.Inventory(ctx, name)
	if err != nil {
		return err
	}
	listed := slices.Concat(unneeded, p.needed.images[name])
	for _, tag := range inventory.Withheld {
		if i := slices.IndexFunc(listed, func(image Image) bool { return image.Tag == tag }); i >= 0 {
			inventory.SetTag(tag, listed[i].Digest)
		} else if len(unneeded) > 0 && !strings.HasPrefix(tag, "sha256-") {
			p.leave(p.registry.Repository(name), "the registry withholds the tag "+tag+", which may lead to any image")
			unneeded = nil
		}
	}
	unwanted := images.Unwanted{Tags: tagSet{}, Recorded: true}
	for _, image := range unneeded {
		unwanted.Digests = append(unwanted.Digests, image.Digests()...)
		if inventory.Tags[image.Tag] == image.Digest {
			unwanted.Tags[image.Tag] = true
		}
	}
	for _, image := range p.needed.images[name] {
		unwanted.Spared = append(unwanted.Spared, image.Digests()...)
	}
	for _, digest := range unwanted.Spared {
		if m := inventory.Manifests[digest]; m != nil {
			for blob := range m.Blobs() {
				p.needed.blobs[blob] = true
			}
		}
	}
	return p.sweep(ctx, inventory, unwanted)
}

func (p *pruner) sweep(ctx context.Context, inventory *images.Inventory, unwanted images.Unwanted) error {
	sweep, err := inventory.Sweep(ctx, unwanted)
	if err != nil {
		return err
	}
	for digest, tag := range sweep.HeldBy {
		p.leave(p.registry.Reference(inventory.Name, digest), "the tag "+tag+" leads to it")
	}
	p.repositories = append(p.repositories, &sweeping{inventory, sweep.Stages})
	return nil
}

func (p *pruner) planMarkers(ctx context.Context, unneeded needs) error {
	unwanted := images.Unwanted{Tags: tagSet{}}
	drop := func(tags ...string) {
		for _, tag := range tags {
			if digest := p.markers.Tags[tag]; digest != "" {
				unwanted.Tags[tag] = true
				unwanted.Digests = append(unwanted.Digests, digest)
			}
		}
	}
	for tag := range unneeded.tags {
		if !p.needed.tags[tag] {
			drop(tag)
		}
	}
	pages, err := p.unneededPages(ctx)
	if err != nil {
		return err
	}
	drop(pages...)
	records, err := p.unneededRecords(ctx)
	if err != nil {
		return err
	}
	drop(records...)
	if p.lease != nil {
		drop(p.endedPrunes()...)
	}
	// Whatever those tags have been pointed at, the records that guard names stay.
	for _, pub := range p.publications {
		if !slices.ContainsFunc(pub.manifest.Tags, func(tag string) bool { return slices.Contains(records, tag) }) {
			unwanted.Spared = append(unwanted.Spared, pub.manifest.Digest)
		}
	}
	return p.sweep(ctx, p.markers, unwanted)
}

// unneededPages returns the tags of the cache's pages that are about no needed file. A file keeps all
// of its pages or none that matter, since a reader stops at the first number that is missing.
func (p *pruner) unneededPages(ctx context.Context) (tags []string, err error) {
	type page struct {
		tags, made []string
		trusted    bool
	}
	remote := &cache.Remote{Registry: p.registry, Repository: IndexRepository, Trusted: func() ([]*images.PublicKey, error) { return p.Trust.Keys, nil }}
	pages, err := parallel.Requests(ctx, p.markers.Sorted(), func(ctx context.Context, m *images.Stored) (found page, err error) {
		found.tags = slices.DeleteFunc(slices.Clone(m.Tags), func(tag string) bool { return cache.FileOf(tag) == "" })
		if len(found.tags) > 0 {
			found.made, found.trusted, err = remote.Made(ctx, found.tags[0])
		}
		return found, err
	})
	if err != nil {
		return nil, err
	}
	// No record lists the files inside an RPM. A page that names one of its chunks is about such a file.
	files := maps.Clone(p.needed.files)
	maps.Copy(files, p.needed.blobs)
	for _, page := range pages {
		if slices.ContainsFunc(page.made, func(blob string) bool { return p.needed.blobs[blob] }) {
			for _, tag := range page.tags {
				files[cache.FileOf(tag)] = true
			}
		}
	}
	for _, page := range pages {
		if page.trusted && !slices.ContainsFunc(page.tags, func(tag string) bool { return files[cache.FileOf(tag)] }) {
			tags = append(tags, page.tags...)
		}
	}
	return tags, nil
}

// endedPrunes returns the leases of earlier prunes. This one's own tells publications all that they did.
func (p *pruner) endedPrunes() (tags []string) {
	runs := pruneRuns(p.markers.Listed)
	for tag, digest := range p.markers.Tags {
		l, ok := parseLease(prunePrefix, tag)
		if !ok || !runs[l.id].ended {
			continue
		}
		if own, err := placeholder(prunePrefix + l.id); err == nil && own.Digest() == digest {
			tags = append(tags, tag)
		}
	}
	return tags
}
