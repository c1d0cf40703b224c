package releases

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	// leaseLife is how long others honour the lease of a job that was killed. The
	// job itself gives up after half of that, which leaves room for clocks that differ.
	leaseLife = time.Hour
)

// activeLeases returns the records of the jobs that may be setting tags now, except that of the lease own.
func (idx *index) activeLeases(ctx context.Context, own string) ([]*indexEntry, error) {
	tags, err := indexTags(ctx, idx.registry)
	if err != nil {
		return nil, err
	}
	present := map[string]bool{}
	for _, tag := range tags {
		present[tag] = true
	}
	var open []string
	for _, tag := range tags {
		if !strings.HasPrefix(tag, leasePrefix) {
			continue
		}
		var made int64
		_, notLease := fmt.Sscanf(tag, leasePrefix+"%d_", &made)
		released := strings.HasSuffix(tag, releasedSuffix) || present[tag+releasedSuffix]
		if notLease == nil && tag != own && !released && time.Since(time.Unix(made, 0)) < leaseLife {
			open = append(open, tag)
		}
	}
	leases, err := parallel.Map(ctx, open, idx.get)
	return slices.DeleteFunc(leases, func(lease *indexEntry) bool { return lease == nil || lease.release == nil }), err
}

// underLease calls setTags unless another job has a lease on one of the names, for other content.
func (idx *index) underLease(ctx context.Context, artifact *images.Artifact, names []name, setTags func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, leaseLife/2)
	defer cancel()
	own := fmt.Sprintf("%s%d_%s", leasePrefix, time.Now().Unix(), strings.ToLower(rand.Text()[:12]))
	if err := idx.registry.TagUnique(ctx, IndexRepository, own, artifact); err != nil {
		return err
	}
	err := idx.contested(ctx, own, names)
	if err == nil {
		err = setTags(ctx)
	}
	// After any other failure some tags may be set, so the lease stays, to guard the rest.
	if _, refused := errors.AsType[Conflicts](err); err != nil && !refused {
		return err
	}
	return cmp.Or(err, idx.registry.TagUnique(ctx, IndexRepository, own+releasedSuffix, artifact))
}

func (idx *index) contested(ctx context.Context, own string, names []name) error {
	leases, err := idx.activeLeases(ctx, own)
	if err != nil {
		return err
	}
	var conflicts Conflicts
	for _, n := range names {
		if slices.ContainsFunc(leases, func(lease *indexEntry) bool { return lease.contradicts(n) }) {
			err := problem.New("another job is publishing %s in %s, with other content", n.title, idx.registry.Address()).
				Hint("if that job has failed too, run this one again; the lease of one that was killed ends after an hour")
			conflict := n.conflict("", err)
			conflict.Racing = true
			conflicts = append(conflicts, conflict)
		}
	}
	return conflicts.orNil()
}
