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

// A registry has no compare-and-swap. So a job first tags its record as a claim
// of its own, and then reads the claims of others. Of two jobs that disagree,
// both may back off, but they cannot both go on.
const (
	leasePrefix = "claim_"
	// settledSuffix marks a claim whose job has set its tags, or has backed off.
	settledSuffix = ".done"
	// leaseLife is how long others honour the claim of a job that was killed. The
	// job itself gives up after half of that, which leaves room for clocks that differ.
	leaseLife = time.Hour
)

// activeLeases returns the records of the jobs that may be setting tags now, but for the claim own.
func (m *index) activeLeases(ctx context.Context, own string) ([]*indexEntry, error) {
	tags, err := indexTags(ctx, m.registry)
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
		settled := strings.HasSuffix(tag, settledSuffix) || present[tag+settledSuffix]
		if notLease == nil && tag != own && !settled && time.Since(time.Unix(made, 0)) < leaseLife {
			open = append(open, tag)
		}
	}
	leases, err := parallel.Map(ctx, open, m.get)
	return slices.DeleteFunc(leases, func(lease *indexEntry) bool { return lease == nil || lease.release == nil }), err
}

// underLease calls setTags unless another job claims one of the names for other content.
func (m *index) underLease(ctx context.Context, artifact *images.Artifact, names []name, setTags func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, leaseLife/2)
	defer cancel()
	own := fmt.Sprintf("%s%d_%s", leasePrefix, time.Now().Unix(), strings.ToLower(rand.Text()[:12]))
	if err := m.registry.TagUnique(ctx, IndexRepository, own, artifact); err != nil {
		return err
	}
	err := m.contested(ctx, own, names)
	if err == nil {
		err = setTags(ctx)
	}
	// After any other failure some tags may be set, and the claim guards the rest.
	if _, refused := errors.AsType[Conflicts](err); err != nil && !refused {
		return err
	}
	return cmp.Or(err, m.registry.TagUnique(ctx, IndexRepository, own+settledSuffix, artifact))
}

func (m *index) contested(ctx context.Context, own string, names []name) error {
	leases, err := m.activeLeases(ctx, own)
	if err != nil {
		return err
	}
	var conflicts Conflicts
	for _, n := range names {
		if slices.ContainsFunc(leases, func(lease *indexEntry) bool { return lease.contradicts(n) }) {
			err := problem.New("another job is publishing %s in %s, with other content", n.title, m.registry.Address()).
				Hint("if that job has failed too, run this one again; the claim of one that was killed ends after an hour")
			conflict := n.conflict("", err)
			conflict.Racing = true
			conflicts = append(conflicts, conflict)
		}
	}
	return conflicts.orNil()
}
