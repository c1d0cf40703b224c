package releases

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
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
	verdicts, err := parallel.Map(ctx, names, func(ctx context.Context, n name) (v verdict, err error) {
		found, err := to.markers.forName(ctx, n)
		v.marked = len(found) > 0
		if err == nil {
			v.conflicts, err = to.contradictions(ctx, n, found, record.DryRun)
		}
		return v, err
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

func (to Destination) contradictions(ctx context.Context, n name, found []*marker, dryRun bool) (Conflicts, error) {
	if n.kind == imageName {
		image, tag, _ := strings.Cut(n.title, ":")
		current, err := to.Registry.Resolve(ctx, image, tag)
		if current != "" && current != n.digest {
			return Conflicts{n.conflict("", images.TagTaken(to.Registry.Reference(image, tag), current))}, nil
		}
		if err != nil || dryRun {
			return nil, err
		}
	}
	if n.kind != sourceName && slices.ContainsFunc(found, func(m *marker) bool { return m.contradicts(n) }) {
		return Conflicts{n.takenIn(to.Registry)}, nil
	}
	return nil, nil
}

// pushRelease puts everything by digest, and signs it. Only then does it tag, so
// that no tag is ever seen unsigned.
func (to Destination) pushRelease(ctx context.Context, draft *Draft) error {
	unmarked, err := to.checkRegistry(ctx, draft.Record)
	if err != nil {
		return err
	}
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
	if err := group.Wait(); err != nil {
		return err
	}
	return to.markers.underClaim(ctx, artifact, to.claimed(draft.Record), func(ctx context.Context) error {
		// A job whose claim is settled has set its tags, perhaps since the first look.
		unmarked, err := to.checkRegistry(ctx, draft.Record)
		if err != nil {
			return err
		}
		return to.setTags(ctx, draft, artifact, markersOf(unmarked, draft.Record.DryRun))
	})
}

// hasFiles reports whether the registry has the draft's RPMs and SBOMs. Their markers do not
// show that, after a clean-up or a change of storeRPMs. A dry run's files are not missed.
func (to Destination) hasFiles(ctx context.Context, draft *Draft) (bool, error) {
	if draft.Record.DryRun {
		return true, nil
	}
	home := to.Registry.Repository(MarkerRepository)
	fromElsewhere := slices.DeleteFunc(draft.storedFiles(), func(b images.Blob) bool { return b.Home == home })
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
func (to Destination) putRecord(ctx context.Context, draft *Draft, artifact *images.Artifact) error {
	return progress.Do(ctx, "push the record and its files", func(ctx context.Context) error {
		if draft.from != nil {
			return draft.from.Copy(ctx, to.Registry, MarkerRepository, artifact)
		}
		return to.put(ctx, to.Registry, DraftImage{Name: MarkerRepository, Artifact: artifact})
	})
}

// setTags sets the markers first, since they guard whatever a killed run has
// tagged. The release's name comes last: it says that all is there.
func (to Destination) setTags(ctx context.Context, draft *Draft, artifact *images.Artifact, names []name) error {
	mark := func(ctx context.Context, n name) error { return to.mark(ctx, n, artifact) }
	isRelease := func(n name) bool { return n.kind == releaseName }
	if err := parallel.Each(ctx, slices.DeleteFunc(slices.Clone(names), isRelease), mark); err != nil {
		return err
	}
	if err := tagImages(ctx, to.Registry, draft.images(), to.Overwrite); err != nil {
		return err
	}
	if err := parallel.Each(ctx, draft.Bases, to.keepBase); err != nil {
		return err
	}
	if i := slices.IndexFunc(names, isRelease); i >= 0 {
		return mark(ctx, names[i])
	}
	return nil
}

// mark sets a marker. A job with the same content may have been quicker.
func (to Destination) mark(ctx context.Context, n name, artifact *images.Artifact) error {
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
	artifact, err := images.NewArtifact(base.Documents, map[string]string{imageAnnotation: base.Image})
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
