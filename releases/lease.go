package releases

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
)

// A registry has no compare-and-swap. So a job first takes a lease, which is a unique
// tag on its record, and then reads the leases of others. Of two jobs that disagree,
// both may back off, but they cannot both go on.
const (
	leasePrefix = "claim_"
	// releasedSuffix marks a lease whose job has set its tags, or has backed off.
	releasedSuffix = ".done"
	// leaseLife is how long others honour a lease. A job that is alive adds a new tag after each
	// leaseRenewal, and gives up if that takes as long again. The rest is room for clocks that differ.
	leaseLife    = 10 * time.Minute
	leaseRenewal = 2 * time.Minute
	// leaseReuse is how long a build looks under the lease of a killed job for what it can reuse.
	leaseReuse = time.Hour
	// cancelGrace is how long a cancelled job may go on with the tags that it has begun, and then with its lease.
	cancelGrace = 2 * time.Second
)

// leaseTag is one tag of a lease.
type leaseTag struct {
	tag, id  string
	made     time.Time
	released bool
}

var leaseForm = regexp.MustCompile(`^(\d+)_([a-z0-9]+)(\.done)?$`)

func leaseName(prefix, id string) string {
	return fmt.Sprintf("%s%d_%s", prefix, time.Now().Unix(), id)
}

func parseLease(prefix, tag string) (leaseTag, bool) {
	rest, ok := strings.CutPrefix(tag, prefix)
	if !ok {
		return leaseTag{}, false
	}
	match := leaseForm.FindStringSubmatch(rest)
	if match == nil {
		return leaseTag{}, false
	}
	made, err := strconv.ParseInt(match[1], 10, 64)
	return leaseTag{tag: tag, id: match[2], made: time.Unix(made, 0), released: match[3] != ""}, err == nil
}

// openLeases returns the tags of the open leases that are younger than life, except those with the id own.
func openLeases(tags []string, own string, life time.Duration) (open []string) {
	present := setOf(tags)
	for _, tag := range tags {
		l, ok := parseLease(leasePrefix, tag)
		if ok && l.id != own && !l.released && !present[tag+releasedSuffix] && time.Since(l.made) < life {
			open = append(open, tag)
		}
	}
	return open
}

// activeLeases returns the records under the open leases that a build may reuse.
func (idx *index) activeLeases(ctx context.Context) ([]*indexEntry, error) {
	tags, err := indexTags(ctx, idx.registry)
	if err != nil {
		return nil, err
	}
	return idx.recordsUnder(ctx, openLeases(tags, "", leaseReuse))
}

func (idx *index) recordsUnder(ctx context.Context, leases []string) ([]*indexEntry, error) {
	found, err := parallel.Map(ctx, leases, idx.get)
	return slices.DeleteFunc(found, func(entry *indexEntry) bool { return entry == nil || entry.release == nil }), err
}

// lease is this job's own.
type lease struct {
	index      *index
	artifact   *images.Artifact
	prefix, id string
	// It is renewed after each renewal, and lost unless that is done within term.
	renewal, term time.Duration
	// until is when the present term ends, by the wall clock, which counts a machine's sleep too.
	until atomic.Int64
	// tags has the first tag, and one for each renewal.
	tags []string
	// prunes, if set, stops the job if a prune has run beside it.
	prunes *pruneWatch
	// listed has the registry's tags as they were once the lease was taken.
	listed []string
	// alone is set if they show no other job's open lease.
	alone bool
}

func (idx *index) newLease(artifact *images.Artifact) *lease {
	return &lease{index: idx, artifact: artifact, prefix: leasePrefix, id: strings.ToLower(rand.Text()[:12]), renewal: leaseRenewal, term: 2 * leaseRenewal}
}

func (l *lease) expired() bool { return time.Now().UnixNano() > l.until.Load() }

// hold calls check and then setTags, unless another job has a lease on one of the names, for other content.
func (l *lease) hold(ctx context.Context, names []name, check, setTags func(context.Context) error) error {
	beganTags := false
	err := l.whileRenewed(ctx, func(held context.Context) error {
		if err := l.refuseContested(ctx, names); err != nil {
			return err
		}
		if err := check(ctx); err != nil {
			return err
		}
		if err := cmp.Or(context.Cause(ctx), context.Cause(held)); err != nil {
			return err
		}
		beganTags = true
		return setTags(held)
	})
	// After any other failure some tags may be set or on their way, so the lease stays, to guard the rest.
	_, refused := errors.AsType[Conflicts](err)
	if err != nil && !refused && !errors.Is(err, errPruneRan) && (beganTags || ctx.Err() == nil) {
		return err
	}
	return cmp.Or(err, l.release(ctx))
}

// whileRenewed takes the lease, and keeps it during work. work's context ends if the lease is lost.
func (l *lease) whileRenewed(ctx context.Context, work func(held context.Context) error) error {
	if err := l.addTag(ctx); err != nil {
		return err
	}
	held, end := withGrace(ctx)
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer end(nil)
	renewing.Go(func() {
		for {
			select {
			case <-held.Done():
				return
			case <-time.After(l.renewal):
			}
			if err := l.addTag(held); err != nil {
				end(fmt.Errorf("the lease could not be renewed: %w", err))
			}
		}
	})
	if err := work(held); err != nil {
		return cmp.Or(context.Cause(held), err)
	}
	return nil
}

func (l *lease) addTag(ctx context.Context) error {
	next := time.Now().Add(l.term).UnixNano()
	ctx, cancel := context.WithDeadline(ctx, time.Unix(0, cmp.Or(l.until.Load(), next)))
	defer cancel()
	tag := leaseName(l.prefix, l.id)
	l.tags = append(l.tags, tag) // A request that fails may still have arrived.
	if err := l.index.registry.TagUnique(ctx, IndexRepository, tag, l.artifact); err != nil {
		return err
	}
	l.until.Store(next)
	return nil
}

func (l *lease) release(ctx context.Context) error {
	ctx, end := withGrace(ctx)
	defer end(nil)
	return parallel.EachRequest(ctx, l.tags, func(ctx context.Context, tag string) error {
		return l.index.registry.TagUnique(ctx, IndexRepository, tag+releasedSuffix, l.artifact)
	})
}

// withGrace returns a context that outlasts ctx by cancelGrace.
func withGrace(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	graceful, end := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		time.AfterFunc(cancelGrace, func() { end(context.Cause(ctx)) })
	})
	return graceful, func(cause error) {
		stop()
		end(cause)
	}
}

func (l *lease) refuseContested(ctx context.Context, names []name) (err error) {
	if l.listed, err = indexTags(ctx, l.index.registry); err != nil {
		return err
	}
	if l.prunes != nil {
		if err := l.prunes.check(l.listed); err != nil {
			return err
		}
	}
	open := openLeases(l.listed, l.id, leaseLife)
	l.alone = len(open) == 0
	others, err := l.index.recordsUnder(ctx, open)
	if err != nil {
		return err
	}
	var conflicts Conflicts
	for _, n := range names {
		if slices.ContainsFunc(others, func(other *indexEntry) bool { return other.contradicts(n) }) {
			err := problem.New("another job is publishing %s in %s, with other content", n.title, l.index.registry.Address()).
				Hint("if that job has failed too, run this one again; the lease of one that was killed ends after ten minutes")
			conflict := n.conflict("", err)
			conflict.Racing = true
			conflicts = append(conflicts, conflict)
		}
	}
	return conflicts.orNil()
}
