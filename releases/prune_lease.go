package releases

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/progress"
)

// A prune takes a lease, and then reads the leases of publications. A publication does the reverse. So either the
// prune spares the publication, or the publication sees the prune, waits for it, and puts its content again.
const (
	prunePrefix = "prune_"
	// A prune stops unless it renews its lease within pruneTerm. Others take it for dead
	// after they have watched it for pruneSilence, so their clocks need not agree.
	pruneRenewal = 8 * time.Second
	pruneTerm    = 25 * time.Second
	pruneSilence = 30 * time.Second
	clockSkew    = 5 * time.Minute
)

// errPruneRan stops a publication before it sets a tag.
var errPruneRan = errors.New("a prune may have deleted what was pushed")

// pruneRun is what the tags of one prune's lease show.
type pruneRun struct {
	latest leaseTag
	ended  bool
}

// pruneRuns returns the prunes that have a lease, by its id.
func pruneRuns(tags []string) map[string]pruneRun {
	runs := map[string]pruneRun{}
	for _, tag := range tags {
		if l, ok := parseLease(prunePrefix, tag); ok {
			run := runs[l.id]
			if l.made.After(run.latest.made) {
				run.latest = l
			}
			run.ended = run.ended || l.released
			runs[l.id] = run
		}
	}
	// Only its latest tag shows that a prune is dead. The first of a long one is old too.
	for id, run := range runs {
		run.ended = run.ended || time.Since(run.latest.made) > clockSkew+pruneSilence
		runs[id] = run
	}
	return runs
}

// endPrune releases a prune's lease, with a tag that has the time of its end.
func endPrune(ctx context.Context, registry *images.Store, id string, artifact *images.Artifact) error {
	return registry.PutUnder(ctx, IndexRepository, leaseName(prunePrefix, id)+releasedSuffix, artifact)
}

// pruneWatch keeps track of the prunes that ran beside one publication.
type pruneWatch struct {
	registry *images.Store
	// since is when the publication began to look things up.
	since   time.Time
	silence time.Duration
	// awaited had ended before the content was last put, and pending had not.
	awaited map[string]bool
	pending map[string]pruneRun
}

func newPruneWatch(registry *images.Store, since time.Time) *pruneWatch {
	return &pruneWatch{registry: registry, since: since, silence: pruneSilence, awaited: map[string]bool{}}
}

// check fails with errPruneRan if the tags show a prune that has not been waited for.
func (w *pruneWatch) check(tags []string) error {
	w.pending = pruneRuns(tags)
	maps.DeleteFunc(w.pending, func(id string, run pruneRun) bool {
		return w.awaited[id] || run.ended && run.latest.made.Before(w.since.Add(-clockSkew-pruneSilence))
	})
	if len(w.pending) > 0 {
		return errPruneRan
	}
	return nil
}

// explains reports whether a prune may be why a publication has failed.
func (w *pruneWatch) explains(ctx context.Context, err error) bool {
	lost := []error{images.ErrMissing, images.ErrUnsigned, images.ErrUnattested, images.ErrIncomplete}
	if !slices.ContainsFunc(lost, func(target error) bool { return errors.Is(err, target) }) {
		return errors.Is(err, errPruneRan)
	}
	tags, _ := indexTags(ctx, w.registry) // The first failure is the one to report.
	return w.check(tags) != nil
}

// await waits until the pending prunes have ended.
func (w *pruneWatch) await(ctx context.Context) error {
	var open []leaseTag
	for id, run := range w.pending {
		w.awaited[id] = true
		if !run.ended {
			open = append(open, run.latest)
		}
	}
	if len(open) > 0 {
		progress.Notef(ctx, "waiting for a prune of %s to end", w.registry.Address())
	}
	defer w.registry.Forget()
	return parallel.EachRequest(ctx, open, w.awaitRun)
}

func (w *pruneWatch) awaitRun(ctx context.Context, latest leaseTag) error {
	heard := time.Now()
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		asked := time.Now()
		tags, err := indexTags(ctx, w.registry)
		run, listed := pruneRuns(tags)[latest.id]
		switch {
		case err != nil || !listed || run.ended:
			return err
		case run.latest.tag != latest.tag:
			latest, heard = run.latest, time.Now()
		case asked.Sub(heard) > w.silence:
			// It was killed. The next publication need not find that out again.
			artifact, _, err := w.registry.Peek(ctx, IndexRepository, latest.tag)
			if artifact == nil {
				return err
			}
			return endPrune(ctx, w.registry, latest.id, artifact)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
