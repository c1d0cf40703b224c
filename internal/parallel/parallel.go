// Package parallel does the same work on many items at once.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// limit bounds the items in flight.
const limit = 8

// requestLimit is for work that only waits for a registry's short answer.
const requestLimit = 32

// Each calls work for every item, and stops at the first error.
func Each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	_, err := Map(ctx, items, func(ctx context.Context, item T) (struct{}, error) { return struct{}{}, work(ctx, item) })
	return err
}

// Map returns what work gives for every item, in the items' order.
func Map[T, R any](ctx context.Context, items []T, work func(context.Context, T) (R, error)) ([]R, error) {
	return mapUpTo(ctx, limit, items, work)
}

// Requests is Map for work that only waits for a registry's short answer.
func Requests[T, R any](ctx context.Context, items []T, work func(context.Context, T) (R, error)) ([]R, error) {
	return mapUpTo(ctx, requestLimit, items, work)
}

// EachRequest is Requests for work that has no result.
func EachRequest[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	_, err := Requests(ctx, items, func(ctx context.Context, item T) (struct{}, error) { return struct{}{}, work(ctx, item) })
	return err
}

// Do runs different pieces of work at once, and stops at the first error.
func Do(ctx context.Context, works ...func(context.Context) error) error {
	return Each(ctx, works, func(ctx context.Context, work func(context.Context) error) error { return work(ctx) })
}

func mapUpTo[T, R any](ctx context.Context, limit int, items []T, work func(context.Context, T) (R, error)) ([]R, error) {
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
