package history

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/notebook"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/places"
	"github.com/caasrel/caasrel/internal/progress"
)

// checkRegistry refuses the names that stand for other content, and returns those that have no marker yet.
func (to Destination) checkRegistry(ctx context.Context, record *Record) (unmarked []name, err error) {
	if to.Registry == nil {
		return nil, nil
	}
	names := record.names()
	if to.ReadOnly {
		names = slices.DeleteFunc(names, func(n name) bool { return n.kind != versionName })
	}
	if to.Overwrite {
		return names, nil
	}
	type verdict struct {
		marked    bool
		conflicts Conflicts
	}
	verdicts, err := parallel.Requests(ctx, names, func(ctx context.Context, n name) (verdict, error) {
		found, current, err := to.lookUp(ctx, n)
		return verdict{len(found) > 0, to.contradictions(n, found, current, record.DryRun)}, err
	})
	if err != nil {
		return nil, err
	}
	var conflicts Conflicts
	for i, v := range verdicts {
		conflicts = append(conflicts, v.conflicts...)
		if !v.marked {
			unmarked = append(unmarked, names[i])
		}
	}
	return unmarked, conflicts.orNil()
}

// lookUp returns a name's markers, and for an image the digest that its tag stands for.
func (to Destination) lookUp(ctx context.Context, n name) (found []*marker, current string, err error) {
	err = parallel.Do(ctx, func(ctx context.Context) (err error) {
		found, err = to.markers.forName(ctx, n)
		return err
	}, func(ctx context.Context) (err error) {
		if image, tag, _ := strings.Cut(n.title, ":"); n.kind == imageName {
			current, err = to.Registry.Resolve(ctx, image, tag)
		}
		return err
	})
	return found, current, err
}

func (to Destination) contradictions(n name, found []*marker, current string, dryRun bool) Conflicts {
	if current != "" && current != n.digest {
		image, tag, _ := strings.Cut(n.title, ":")
		return Conflicts{n.conflict("", places.TagTaken(to.Registry.Reference(image, tag), current))}
	}
	if n.kind == sourceName || n.kind == imageName && dryRun {
		return nil
	}
	if slices.ContainsFunc(found, func(m *marker) bool { return m.contradicts(n) }) {
		return Conflicts{n.takenIn(to.Registry)}
	}
	return nil
}

// pushRelease puts everything by digest, and signs it. Only then does it tag, so
// that no tag is ever seen unsigned.
func (to Destination) pushRelease(ctx context.Context, draft *Draft, unmarked []name) error {
	if err := pushApprovals(ctx, to.Registry, draft.approvals); err != nil {
		return err
	}
	if len(markersOf(unmarked, draft.Record.DryRun)) == 0 {
		stored, err := to.hasFiles(ctx, draft)
		if err != nil {
			return err
		}
		if stored {
			return to.pushImages(ctx, to.Registry, draft.images(), to.Overwrite)
		}
	}
	artifact, err := draft.artifact()
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return to.putImages(running, to.Registry, draft.images()) })
	group.Go(func() error { return to.putRecord(running, draft, artifact) })
	var page *notebook.Draft
	group.Go(func() (err error) {
		page, err = to.putNotes(running, draft)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return to.markers.underClaim(ctx, artifact, to.claimed(draft.Record), func(ctx context.Context) error {
		// A job whose claim is settled has set its tags, perhaps since the first look.
		unmarked, err := to.checkRegistry(ctx, draft.Record)
		if err != nil {
			return err
		}
		return to.setTags(ctx, draft, artifact, page, markersOf(unmarked, draft.Record.DryRun))
	})
}

// hasFiles reports whether the registry has the draft's RPMs and SBOMs. Their markers do not
// show that, after a clean-up or a change of storeRPMs. A dry run's files are not missed.
func (to Destination) hasFiles(ctx context.Context, draft *Draft) (bool, error) {
	if draft.Record.DryRun {
		return true, nil
	}
	home := to.Registry.Repository(MarkerRepository)
	fromElsewhere := slices.DeleteFunc(draft.storedFiles(), func(b places.Blob) bool { return b.Home == home })
	return to.Registry.HasBlobs(ctx, MarkerRepository, fromElsewhere)
}

func (to Destination) claimed(record *Record) []name {
	if to.Overwrite {
		return nil
	}
	return record.names()
}

// markersOf returns the names that get a marker, each once. A dry run marks only its versions.
func markersOf(names []name, dryRun bool) (distinct []name) {
	seen := map[string]bool{}
	for _, n := range names {
		if !seen[n.marker] && (!dryRun || n.kind == versionName) {
			distinct = append(distinct, n)
		}
		seen[n.marker] = true
	}
	return distinct
}

// putRecord writes the manifest that holds the record, the RPMs and the SBOMs.
func (to Destination) putRecord(ctx context.Context, draft *Draft, artifact *places.Artifact) error {
	return progress.Do(ctx, "push the record and its files", func(ctx context.Context) error {
		if draft.from != nil {
			return draft.from.Copy(ctx, to.Registry, MarkerRepository, artifact)
		}
		return to.put(ctx, to.Registry, DraftImage{Name: MarkerRepository, Artifact: artifact})
	})
}

// setTags sets the markers first, since they guard whatever a killed run has
// tagged. The release's name comes last: it says that all is there.
func (to Destination) setTags(ctx context.Context, draft *Draft, artifact *places.Artifact, page *notebook.Draft, names []name) error {
	mark := func(ctx context.Context, n name) error { return to.mark(ctx, n, artifact) }
	isRelease := func(n name) bool { return n.kind == releaseName }
	if err := parallel.EachRequest(ctx, slices.DeleteFunc(slices.Clone(names), isRelease), mark); err != nil {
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
		return mark(ctx, names[i])
	}
	return nil
}

// mark sets a marker. A job with the same content may have been quicker.
func (to Destination) mark(ctx context.Context, n name, artifact *places.Artifact) error {
	err := to.Registry.Tag(ctx, MarkerRepository, n.marker, artifact, to.Overwrite)
	if err == nil || to.Overwrite {
		return err
	}
	if theirs, _ := to.markers.get(ctx, n.marker); theirs != nil && !theirs.contradicts(n) {
		return nil
	}
	return err
}

func (to Destination) keepBase(ctx context.Context, base Base) error {
	if known, err := to.FindBase(ctx, base.Digest); known != nil || err != nil {
		return err
	}
	artifact, err := places.NewArtifact(base.Documents, map[string]string{imageAnnotation: base.Image})
	if err != nil {
		return err
	}
	if err := to.put(ctx, to.Registry, DraftImage{Name: MarkerRepository, Artifact: artifact}); err != nil {
		return err
	}
	err = to.Registry.Tag(ctx, MarkerRepository, baseMarker(base.Digest), artifact, false)
	if err != nil {
		if known, _ := to.FindBase(ctx, base.Digest); known != nil {
			return nil
		}
	}
	return err
}
