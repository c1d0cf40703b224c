package releases

import (
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/cache"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/progress"
)

// freeNames are those of a release that a registry does not have yet.
type freeNames struct {
	// unindexed have no index tag.
	unindexed []name
	// untagged are the images that have no tag.
	untagged []name
}

// storeFor returns the registry as it is best asked for the content of a name: eagerly, if the name is free.
func storeFor(registry *images.Store, free []name, title string) *images.Store {
	if slices.ContainsFunc(free, func(n name) bool { return n.title == title }) {
		return registry.Eager()
	}
	return registry
}

// checkRegistry refuses the names that stand for other content, and returns the free ones.
func (to Destination) checkRegistry(ctx context.Context, record *Record) (free freeNames, err error) {
	if to.Registry == nil {
		return free, nil
	}
	names := record.names()
	if to.ReadOnly {
		names = slices.DeleteFunc(names, func(n name) bool { return n.kind != versionName })
	}
	if to.Overwrite {
		return freeNames{names, slices.DeleteFunc(slices.Clone(names), func(n name) bool { return n.kind != imageName })}, nil
	}
	// A source's tag never conflicts, so its record need not be read.
	var tags []string
	for _, n := range names {
		if n.kind != sourceName {
			tags = append(tags, n.indexTag)
		}
	}
	readAhead := sync.OnceValue(func() error { return to.index.readAhead(ctx, tags, to.trusts) })
	type verdict struct {
		indexed   bool
		tagged    bool
		conflicts Conflicts
	}
	verdicts, err := parallel.Requests(ctx, names, func(ctx context.Context, n name) (verdict, error) {
		if n.kind == sourceName {
			m, err := to.index.peek(ctx, n.indexTag)
			return verdict{indexed: m != nil}, err
		}
		found, current, err := to.lookUp(ctx, n, readAhead)
		return verdict{len(found) > 0, current != "", to.contradictions(n, found, current, record.DryRun)}, err
	})
	if err != nil {
		return free, err
	}
	var conflicts Conflicts
	for i, v := range verdicts {
		conflicts = append(conflicts, v.conflicts...)
		if !v.indexed {
			free.unindexed = append(free.unindexed, names[i])
		}
		if names[i].kind == imageName && !v.tagged {
			free.untagged = append(free.untagged, names[i])
		}
	}
	return free, conflicts.orNil()
}

func (to Destination) trusts(r *Release) bool {
	return r.Trusted(to.Trusted...) || to.Key != nil && r.Trusted(to.Key.PublicKey)
}

// lookUp returns a name's index entries, and for an image the digest that its tag stands for.
func (to Destination) lookUp(ctx context.Context, n name, readAhead func() error) (found []*indexEntry, current string, err error) {
	err = parallel.Do(ctx, func(ctx context.Context) (err error) {
		if err = readAhead(); err == nil {
			found, err = to.index.forName(ctx, n)
		}
		return err
	}, func(ctx context.Context) (err error) {
		if image, tag, _ := strings.Cut(n.title, ":"); n.kind == imageName {
			current, err = to.Registry.Resolve(ctx, image, tag)
		}
		return err
	})
	return found, current, err
}

func (to Destination) contradictions(n name, found []*indexEntry, current string, dryRun bool) Conflicts {
	if current != "" && current != n.digest {
		image, tag, _ := strings.Cut(n.title, ":")
		return Conflicts{n.conflict("", images.TagTaken(to.Registry.Reference(image, tag), current))}
	}
	if n.kind == imageName && dryRun {
		return nil
	}
	if slices.ContainsFunc(found, func(entry *indexEntry) bool { return entry.contradicts(n) }) {
		return Conflicts{n.takenIn(to.Registry)}
	}
	return nil
}

// pushRelease publishes in the registry. If a prune has run meanwhile, it does so again.
func (to Destination) pushRelease(ctx context.Context, draft *Draft, free freeNames) error {
	if err := pushApprovals(ctx, to.Registry, draft); err != nil {
		return err
	}
	if len(indexTagsOf(free.unindexed, draft.Record.DryRun)) == 0 && len(free.untagged) == 0 {
		if pruned, err := to.pushTagged(ctx, draft); !pruned {
			return err
		}
	}
	prunes := newPruneWatch(to.Registry, to.began)
	for {
		err := to.pushAndTag(ctx, draft, free, prunes)
		if !prunes.explains(ctx, err) {
			return err
		}
		if err := prunes.await(ctx); err != nil {
			return err
		}
	}
}

// pushTagged puts what a release lacks that has all of its tags. That needs no lease, unless the release is pruned.
func (to Destination) pushTagged(ctx context.Context, draft *Draft) (pruned bool, err error) {
	err = parallel.Do(ctx,
		func(ctx context.Context) error { return to.putFiles(ctx, draft) },
		func(ctx context.Context) error { return to.putImages(ctx, to.Registry, draft.images()) },
		func(ctx context.Context) error { return parallel.Each(ctx, draft.Bases, to.keepBase) },
		func(ctx context.Context) (err error) {
			pruned, err = isPruned(ctx, to.Registry, draft.Record.Name)
			return err
		},
	)
	return pruned, err
}

// pushAndTag puts everything by digest, and signs it. Only then does it tag, so
// that no tag is ever seen unsigned.
func (to Destination) pushAndTag(ctx context.Context, draft *Draft, free freeNames, prunes *pruneWatch) error {
	artifact, err := draft.artifact()
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return to.putImages(running, to.Registry, draft.images(), free.untagged...) })
	group.Go(func() error { return to.putRecord(running, draft, artifact) })
	group.Go(func() error {
		return progress.Do(running, "push the RPMs", func(ctx context.Context) error { return to.putFiles(ctx, draft, free.unindexed...) })
	})
	var page *cache.Draft
	group.Go(func() (err error) {
		page, err = to.putCachePage(running, draft)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	own := to.index.newLease(artifact)
	own.prunes = prunes
	imagesStillFree := sync.OnceValue(func() bool { return to.lacksTags(ctx, free.untagged) })
	go imagesStillFree()
	// Another job may have set its tags and released its lease since the first check.
	checkAgain := func(ctx context.Context) (err error) {
		listed := setOf(own.listed)
		isTaken := func(n name) bool { return listed[n.indexTag] }
		if !imagesStillFree() || slices.ContainsFunc(free.unindexed, isTaken) {
			free, err = to.checkRegistry(ctx, draft.Record)
		}
		return err
	}
	return own.hold(ctx, to.leased(draft.Record), checkAgain, func(ctx context.Context) error {
		if err := to.setTags(ctx, draft, own, page, indexTagsOf(free.unindexed, draft.Record.DryRun)); err != nil {
			return err
		}
		return to.restore(ctx, draft.Record, setOf(own.listed))
	})
}

// lacksTags reports whether the registry is sure to have none of the images' tags.
func (to Destination) lacksTags(ctx context.Context, names []name) bool {
	current, err := parallel.Requests(ctx, names, func(ctx context.Context, n name) (string, error) {
		image, tag, _ := strings.Cut(n.title, ":")
		return to.Registry.Resolve(ctx, image, tag)
	})
	return err == nil && strings.Join(current, "") == ""
}

func (to Destination) leased(record *Record) []name {
	if to.Overwrite {
		return nil
	}
	return record.names()
}

// indexTagsOf returns the names that get an index tag, each once. In a dry run only versions do.
func indexTagsOf(names []name, dryRun bool) (distinct []name) {
	seen := map[string]bool{}
	for _, n := range names {
		if !seen[n.indexTag] && (!dryRun || n.kind == versionName) {
			distinct = append(distinct, n)
		}
		seen[n.indexTag] = true
	}
	return distinct
}

// putRecord writes the record's manifest.
func (to Destination) putRecord(ctx context.Context, draft *Draft, artifact *images.Artifact) error {
	return progress.Do(ctx, "push the record", func(ctx context.Context) error {
		return to.Registry.Eager().PutArtifact(ctx, IndexRepository, artifact, images.Signer{Key: to.Key, From: draft.from})
	})
}

// setTags sets the index tags first, so that they guard the images even if the run is
// killed. The release's name comes last: it says that all is there.
func (to Destination) setTags(ctx context.Context, draft *Draft, own *lease, page *cache.Draft, names []name) error {
	index := func(ctx context.Context, n name) error { return to.setIndexTag(ctx, n, own) }
	isRelease := func(n name) bool { return n.kind == releaseName }
	if err := parallel.EachRequest(ctx, slices.DeleteFunc(slices.Clone(names), isRelease), index); err != nil {
		return err
	}
	rest := []func(context.Context) error{
		func(ctx context.Context) error { return tagImages(ctx, to.Registry, draft.images(), to.Overwrite) },
		func(ctx context.Context) error { return parallel.Each(ctx, draft.Bases, to.keepBase) },
	}
	if page != nil {
		rest = append(rest, page.Tag)
	}
	if err := parallel.Do(ctx, rest...); err != nil {
		return err
	}
	if i := slices.IndexFunc(names, isRelease); i >= 0 {
		return index(ctx, names[i])
	}
	return nil
}

// setIndexTag takes a name. A job with the same content may have been quicker.
func (to Destination) setIndexTag(ctx context.Context, n name, own *lease) error {
	if to.Overwrite {
		return to.Registry.MoveTag(ctx, IndexRepository, n.indexTag, own.artifact)
	}
	tag := to.Registry.Tag
	// The list of tags has just shown the name free, and no other job at work.
	if own.alone && n.kind != releaseName {
		tag = to.Registry.TagUnique
	}
	err := tag(ctx, IndexRepository, n.indexTag, own.artifact)
	if err == nil {
		return nil
	}
	if theirs, _ := to.index.get(ctx, n.indexTag); theirs != nil && !theirs.contradicts(n) {
		return nil
	}
	return err
}

func (to Destination) keepBase(ctx context.Context, base Base) error {
	if known, err := to.FindBase(ctx, base.Digest); known != nil || err != nil {
		return err
	}
	artifact, err := oci.NewArtifact(base.Documents, map[string]string{imageAnnotation: base.Image})
	if err != nil {
		return err
	}
	if err := to.Registry.PutArtifact(ctx, IndexRepository, artifact, images.Signer{Key: to.Key}); err != nil {
		return err
	}
	err = to.Registry.Tag(ctx, IndexRepository, baseTag(base.Digest), artifact)
	if err != nil {
		if known, _ := to.FindBase(ctx, base.Digest); known != nil {
			return nil
		}
	}
	return err
}
