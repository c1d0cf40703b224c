package history

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/places"
	"github.com/caasrel/caasrel/internal/problem"
)

// A registry has no compare-and-swap. So a job first tags its record as a claim
// of its own, and then reads the claims of others. Of two jobs that disagree,
// both may back off, but they cannot both go on.
const (
	claimPrefix = "claim_"
	// settledSuffix marks a claim whose job has set its tags, or has backed off.
	settledSuffix = ".done"
	// claimLife is how long others honour the claim of a job that was killed. The
	// job itself gives up after half of that, which leaves room for clocks that differ.
	claimLife = time.Hour
)

// openClaims returns the records of the jobs that may be setting tags now, but for the claim own.
func (m *markers) openClaims(ctx context.Context, own string) ([]*marker, error) {
	tags, err := markerTags(ctx, m.registry)
	if err != nil {
		return nil, err
	}
	present := map[string]bool{}
	for _, tag := range tags {
		present[tag] = true
	}
	var open []string
	for _, tag := range tags {
		if !strings.HasPrefix(tag, claimPrefix) {
			continue
		}
		var made int64
		_, notClaim := fmt.Sscanf(tag, claimPrefix+"%d_", &made)
		settled := strings.HasSuffix(tag, settledSuffix) || present[tag+settledSuffix]
		if notClaim == nil && tag != own && !settled && time.Since(time.Unix(made, 0)) < claimLife {
			open = append(open, tag)
		}
	}
	claims, err := parallel.Map(ctx, open, m.get)
	return slices.DeleteFunc(claims, func(claim *marker) bool { return claim == nil || claim.release == nil }), err
}

// underClaim calls setTags unless another job claims one of the names for other content.
func (m *markers) underClaim(ctx context.Context, artifact *places.Artifact, names []name, setTags func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, claimLife/2)
	defer cancel()
	own := fmt.Sprintf("%s%d_%s", claimPrefix, time.Now().Unix(), strings.ToLower(rand.Text()[:12]))
	if err := m.registry.TagUnique(ctx, MarkerRepository, own, artifact); err != nil {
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
	return cmp.Or(err, m.registry.TagUnique(ctx, MarkerRepository, own+settledSuffix, artifact))
}

func (m *markers) contested(ctx context.Context, own string, names []name) error {
	claims, err := m.openClaims(ctx, own)
	if err != nil {
		return err
	}
	var conflicts Conflicts
	for _, n := range names {
		if slices.ContainsFunc(claims, func(claim *marker) bool { return claim.contradicts(n) }) {
			err := problem.New("another job is publishing %s in %s, with other content", n.title, m.registry.Address()).
				Hint("if that job has failed too, run this one again; the claim of one that was killed ends after an hour")
			conflict := n.conflict("", err)
			conflict.Racing = true
			conflicts = append(conflicts, conflict)
		}
	}
	return conflicts.orNil()
}
