package releases

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/images"
)

func TestALeaseHoldsOffOtherContent(t *testing.T) {
	for name, c := range map[string]struct {
		content           string
		age               time.Duration
		released, refused bool
	}{
		"other content":    {content: "theirs", refused: true},
		"the same content": {content: "ours"},
		"a released lease": {content: "theirs", released: true},
		"an expired lease": {content: "theirs", age: 11 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			registry := newRegistry(t)
			theirs, err := draftOf("r1", "1", c.content).artifact()
			must(t, err)
			must(t, registry.Put(t.Context(), IndexRepository, theirs))
			lease := fmt.Sprintf("claim_%d_other", time.Now().Add(-c.age).Unix())
			must(t, registry.Tag(t.Context(), IndexRepository, lease, theirs))
			if c.released {
				must(t, registry.Tag(t.Context(), IndexRepository, lease+".done", theirs))
			}
			err = push(t, registry, nil, draftOf("r1", "1", "ours"))
			if c.refused {
				wantConflict(t, err, "another job is publishing")
			} else {
				must(t, err)
			}
			if tags := tagsOf(t, registry); strings.Contains(tags, "release_r1") == c.refused {
				t.Errorf("the tags are %s", tags)
			}
		})
	}
}

// leaseIn returns a lease, not yet taken, on the release r1 with the content "first".
func leaseIn(t *testing.T, registry *images.Store) *lease {
	t.Helper()
	artifact, err := draftOf("r1", "1", "first").artifact()
	must(t, err)
	must(t, registry.Put(t.Context(), IndexRepository, artifact))
	return (&index{registry: registry}).newLease(artifact)
}

func succeeds(context.Context) error { return nil }

func TestAJobThatFailsWhileTaggingKeepsItsLease(t *testing.T) {
	registry := newRegistry(t)
	lost := errors.New("the connection is lost")
	if err := leaseIn(t, registry).hold(t.Context(), nil, succeeds, func(context.Context) error { return lost }); !errors.Is(err, lost) {
		t.Fatalf("got %v", err)
	}
	wantConflict(t, push(t, registry, nil, draftOf("r1", "1", "second")), "another job is publishing")
	must(t, push(t, registry, nil, draftOf("r1", "1", "first")))
}

func TestAJobCancelledBeforeItsTagsSetsNoneAndGivesUpItsLease(t *testing.T) {
	registry := newRegistry(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	check := func(context.Context) error {
		cancel()
		return nil
	}
	err := leaseIn(t, registry).hold(ctx, nil, check, func(context.Context) error { return errors.New("it has set tags") })
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	must(t, push(t, registry, nil, draftOf("r1", "1", "second")))
}

func TestAJobCancelledAmongItsTagsFinishesThem(t *testing.T) {
	registry := newRegistry(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	must(t, leaseIn(t, registry).hold(ctx, nil, succeeds, func(held context.Context) error {
		cancel()
		return held.Err()
	}))
	must(t, push(t, registry, nil, draftOf("r1", "1", "second")))
}

func TestASlowJobRenewsItsLease(t *testing.T) {
	registry := newRegistry(t)
	own := leaseIn(t, registry)
	own.renewal = 100 * time.Millisecond
	must(t, own.hold(t.Context(), nil, succeeds, func(held context.Context) error {
		// A tag has the time in seconds.
		for range 600 {
			if strings.Count(tagsOf(t, registry), leasePrefix) > 1 {
				return held.Err()
			}
			time.Sleep(own.renewal)
		}
		return errors.New("the lease was not renewed")
	}))
	must(t, push(t, registry, nil, draftOf("r1", "1", "second")))
}
