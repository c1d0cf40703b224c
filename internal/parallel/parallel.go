// Package parallel does the same work on many items at once.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// limit bounds the items in flight, and so the requests to a registry.
const limit = 8

// Each calls work for every item, and stops at the first error.
func Each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}

// Map returns what work gives for every item, in the items' order.
func Map[T, R any](ctx context.Context, items []T, work func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = work(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}
