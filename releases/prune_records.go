package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
)

// throwawayPurpose is that of a placeholder that is only there to be deleted.
const throwawayPurpose = "throwaway"

func isLease(tag string) bool {
	_, ok := parseLease(leasePrefix, tag)
	return ok
}

// endedLease returns a tag that a later prune will delete, if this one is killed before it does.
func endedLease(id string) string { return fmt.Sprintf("%s0_%s%s", leasePrefix, id, releasedSuffix) }

// unneededRecords returns the old leases on manifests that guard no name: those of jobs that
// were killed or had nothing new, and those of 716c138 whose index tags have moved.
func (p *pruner) unneededRecords(ctx context.Context) (tags []string, err error) {
	for _, pub := range p.publications {
		if !pub.trusted || pub.leased {
			continue
		}
		moved, err := p.slim(ctx, pub)
		if err != nil {
			return nil, err
		}
		if moved || pub.onlyLeased() && !p.isOnlyWayTo(pub) {
			tags = append(tags, pub.manifest.Tags...)
		}
	}
	return tags, nil
}

func (pub *publication) onlyLeased() bool {
	return !slices.ContainsFunc(pub.manifest.Tags, func(tag string) bool { return !isLease(tag) })
}

// isOnlyWayTo reports whether a record has work in progress that no index tag leads to, as after a kill.
func (p *pruner) isOnlyWayTo(pub *publication) bool {
	return pub.pending && slices.ContainsFunc(pub.parts(true).names(), func(n name) bool { return n.kind != releaseName && !p.tags[n.indexTag] })
}

// heldFiles returns the layers that are RPMs and SBOMs, and the rest. Only a manifest of 716c138 has any.
func (pub *publication) heldFiles() (files, rest []images.Blob) {
	named := slices.Collect(maps.Values(pub.manifest.Annotations))
	for _, layer := range pub.entry.artifact.Layers {
		if slices.Contains(named, layer.Digest.String()) {
			rest = append(rest, layer)
		} else {
			files = append(files, layer)
		}
	}
	return files, rest
}

func (p *pruner) isNeeded(blob images.Blob) bool { return p.needed.blobs[blob.Digest.String()] }

// slim moves the index tags of a manifest that holds unneeded files to one with the same record and no files.
// It reports whether the old manifest can go.
func (p *pruner) slim(ctx context.Context, pub *publication) (bool, error) {
	files, rest := pub.heldFiles()
	if pub.onlyLeased() || !slices.ContainsFunc(files, func(blob images.Blob) bool { return !p.isNeeded(blob) }) {
		return false, nil
	}
	what := "the RPMs of " + p.title(pub)
	indexTags := slices.DeleteFunc(slices.Clone(pub.manifest.Tags), isLease)
	if i := slices.IndexFunc(indexTags, func(tag string) bool { return len(pub.entry.names[tag]) == 0 }); i >= 0 {
		p.leave(what, "the tag "+indexTags[i]+" leads to their manifest")
		return false, nil
	}
	err := p.refusal
	if p.lease != nil {
		err = p.moveIndexTags(ctx, pub, indexTags, rest)
	}
	if err == nil {
		p.forgetIndexTags(pub, indexTags)
	}
	if images.IsRefusal(err) || errors.Is(err, images.ErrWithheld) {
		p.leave(what, "their manifest also guards names, and its tags could not be moved")
		return false, nil
	}
	for _, layer := range rest {
		p.needed.blobs[layer.Digest.String()] = true
	}
	return err == nil, err
}

func (p *pruner) moveIndexTags(ctx context.Context, pub *publication, tags []string, layers []images.Blob) error {
	slim, err := oci.NewArtifact(layers, pub.manifest.Annotations)
	if err != nil {
		return err
	}
	if err := p.registry.Put(ctx, IndexRepository, slim); err != nil {
		return err
	}
	// No key has signed the new manifest, and some registries let nobody read such a one.
	if _, _, err := p.registry.Peek(ctx, IndexRepository, slim.Digest()); err != nil {
		return err
	}
	if err := p.registry.Tag(ctx, IndexRepository, pub.anchor(), pub.entry.artifact); err != nil {
		return err
	}
	p.markers.SetTag(pub.anchor(), pub.manifest.Digest)
	return parallel.EachRequest(ctx, tags, func(ctx context.Context, tag string) error {
		if err := p.registry.MoveTag(ctx, IndexRepository, tag, slim); err != nil {
			return err
		}
		// The old manifest takes with it any tag that has not moved.
		current, err := p.registry.Resolve(ctx, IndexRepository, tag)
		if err == nil && current != slim.Digest() {
			return fmt.Errorf("%w to move %s", images.ErrDenied, tag)
		}
		return err
	})
}

// anchor is the tag that leads to a manifest once its index tags have moved.
func (pub *publication) anchor() string { return endedLease(store.Hex(pub.manifest.Digest)[:12]) }

// forgetIndexTags plans with a manifest as it is after the move, so a dry run lists no index tag as deleted.
func (p *pruner) forgetIndexTags(pub *publication, tags []string) {
	p.markers.SetTag(pub.anchor(), pub.manifest.Digest)
	for _, tag := range tags {
		delete(p.markers.Tags, tag)
	}
	pub.manifest.Tags = slices.DeleteFunc(pub.manifest.Tags, func(tag string) bool { return !isLease(tag) })
}

// withoutRecords takes the manifests of records out of the stages.
func (p *pruner) withoutRecords(stages [][]images.Removal) [][]images.Removal {
	for i := range stages {
		stages[i] = slices.DeleteFunc(stages[i], func(m images.Removal) bool { return p.markers.Manifests[m.Digest].Annotations[recordAnnotation] != "" })
	}
	return stages
}

// dropOldLeases takes old leases off the records that stay. A lease's release goes after the lease, which would else seem open.
func (p *pruner) dropOldLeases(ctx context.Context) error {
	var old []string
	for _, pub := range p.publications {
		// A pending record's lease shows the next prune how old it is.
		if pub.trusted && !pub.leased && !pub.pending && !pub.onlyLeased() {
			old = append(old, pub.manifest.Tags...)
		}
	}
	for _, m := range p.markers.Manifests {
		if m.Annotations[purposeAnnotation] == throwawayPurpose {
			old = append(old, m.Tags...)
		}
	}
	var leases, releases []string
	for _, tag := range old {
		if l, ok := parseLease(leasePrefix, tag); ok && l.released {
			releases = append(releases, tag)
		} else if ok {
			leases = append(leases, tag)
		}
	}
	if len(leases)+len(releases) == 0 {
		return nil
	}
	err := p.untag(ctx, leases, releases)
	if images.IsRefusal(err) {
		p.leave("old leases", "the registry neither deletes nor moves tags")
		return nil
	}
	p.result.Leases = len(leases) + len(releases)
	return err
}

// untag deletes groups of tags in turn, and leaves their manifests. Where the registry deletes only
// manifests, it moves the tags to a throwaway one, and deletes that.
func (p *pruner) untag(ctx context.Context, groups ...[]string) error {
	p.registry.Forget()
	throwaway, err := putPlaceholder(ctx, p.registry, throwawayPurpose)
	if err != nil {
		return err
	}
	probes := []string{endedLease(p.lease.id + "a"), endedLease(p.lease.id + "b")}
	for _, tag := range probes {
		if err := p.registry.TagUnique(ctx, IndexRepository, tag, throwaway); err != nil {
			return err
		}
	}
	deletesTags, err := p.deletesOnlyTag(ctx, probes[0], probes[1])
	if err != nil {
		return err
	}
	p.registry.Forget()
	for _, tags := range groups {
		if err == nil {
			err = parallel.Each(ctx, tags, func(ctx context.Context, tag string) error {
				if deletesTags {
					return p.registry.Delete(ctx, IndexRepository, tag)
				}
				return p.registry.TagUnique(ctx, IndexRepository, tag, throwaway)
			})
		}
	}
	return cmp.Or(err, p.registry.Remove(ctx, images.Removal{Repository: IndexRepository, Digest: throwaway.Digest(), Tags: probes}))
}

// deletesOnlyTag finds out whether a tag can be deleted, with no harm to another on the same manifest.
func (p *pruner) deletesOnlyTag(ctx context.Context, tag, other string) (bool, error) {
	err := p.registry.Delete(ctx, IndexRepository, tag)
	if images.IsRefusal(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	left, err := parallel.Map(ctx, []string{tag, other}, func(ctx context.Context, tag string) (bool, error) {
		return p.registry.HasTag(ctx, IndexRepository, tag)
	})
	return err == nil && !left[0] && left[1], err
}
