package graph

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
)

// sample has steps whose value is their name, and then the values of their needs.
type sample struct {
	Graph
	needs map[string][]string
	runs  atomic.Int32
}

func (s *sample) add(name string) (*Node[string], error) {
	return Add(&s.Graph, name, func() (Work[string], error) {
		var needs []*Node[string]
		for _, need := range s.needs[name] {
			node, err := s.add(need)
			if err != nil {
				return nil, err
			}
			needs = append(needs, node)
		}
		return func(context.Context) (string, error) {
			s.runs.Add(1)
			if name == "broken" {
				return "", io.ErrUnexpectedEOF
			}
			value := name
			for _, need := range needs {
				value += need.Value()
			}
			return value, nil
		}, nil
	})
}

func TestEachStepRunsOnceAfterItsNeeds(t *testing.T) {
	for _, jobs := range []int{1, 4} {
		s := sample{needs: map[string][]string{"a": {"b", "c"}, "b": {"d"}, "c": {"d"}}}
		top, err := s.add("a")
		err = errors.Join(err, s.Run(t.Context(), jobs))
		if err != nil || top.Value() != "abdcd" || s.runs.Load() != 4 {
			t.Errorf("%d jobs: got %v after %d runs: %v", jobs, top, s.runs.Load(), err)
		}
	}
}

func TestCycleShowsItsPath(t *testing.T) {
	s := sample{needs: map[string][]string{"a": {"b"}, "b": {"c"}, "c": {"b"}}}
	if _, err := s.add("a"); err == nil || !strings.HasSuffix(err.Error(), ":\n    b\n    -> c\n    -> b") {
		t.Errorf("got %v", err)
	}
}

func TestFailureStopsWhatNeedsIt(t *testing.T) {
	s := sample{needs: map[string][]string{"a": {"broken"}}}
	_, _ = s.add("a")
	if err := s.Run(t.Context(), 2); !errors.Is(err, io.ErrUnexpectedEOF) || s.runs.Load() != 1 {
		t.Errorf("got %v after %d runs", err, s.runs.Load())
	}
}

func TestNothingStartsOnceCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var s sample
	for name := range strings.SplitSeq("abcdefghijklmnopqrstuvwxyz", "") {
		_, _ = s.add(name)
	}
	if err := s.Run(ctx, 4); !errors.Is(err, context.Canceled) || s.runs.Load() != 0 {
		t.Errorf("got %v after %d runs", err, s.runs.Load())
	}
}
