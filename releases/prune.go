package releases

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
)

// PruneOptions say which releases stay whole.
type PruneOptions struct {
	// Keep has names, or patterns as for path.Match.
	Keep []string
	// KeepLast keeps that many of the latest releases too.
	KeepLast int
	Trust    Trust
	DryRun   bool
}

// Pruning is what a prune did, or in a dry run would do.
type Pruning struct {
	DryRun bool `json:"dryRun"`
	// Kept and Pruned name releases, oldest first. Pruned has none that was pruned before.
	Kept   []string `json:"kept"`
	Pruned []string `json:"pruned"`
	// Deleted has the manifests that are gone. Deletable has those that the registry would not
	// delete and that are safe to delete by other means, in the order to do so.
	Deleted   []images.Removal `json:"deleted"`
	Deletable []images.Removal `json:"deletable"`
	// Leases counts the tags of old leases that were taken off records.
	Leases int `json:"leases"`
	// Bytes is the size of what only those manifests use.
	Bytes int64  `json:"bytes"`
	Left  []Left `json:"left"`
}

// Left is something that no kept release needs, and that stays.
type Left struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// pruner is one run of Prune.
type pruner struct {
	PruneOptions
	registry *images.Store
	result   *Pruning
	// lease is nil if nothing is to be deleted.
	lease *lease
	// refusal is the registry's first answer that it will not delete.
	refusal error

	markers      *images.Inventory
	tags         tagSet
	publications []*publication
	needed       needs
	// repositories has the markers and each image's repository, with what goes from it.
	repositories []*sweeping
}

type sweeping struct {
	*images.Inventory
	stages [][]images.Removal
}

// Prune deletes from a registry what only the releases that are not kept use. Records and index tags stay.
// If the registry refuses to delete, Prune returns that error along with what is safe to delete.
func Prune(ctx context.Context, registry *images.Store, opts PruneOptions) (*Pruning, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	opts.Trust.Keys = opts.Trust.validKeys()
	p := &pruner{PruneOptions: opts, registry: registry, result: &Pruning{
		DryRun: opts.DryRun, Kept: []string{}, Pruned: []string{}, Deleted: []images.Removal{}, Deletable: []images.Removal{}, Left: []Left{},
	}}
	run := p.change
	if opts.DryRun {
		run = p.rehearse
	}
	if err := run(ctx); err != nil {
		return nil, err
	}
	p.result.Bytes = p.freed()
	slices.SortFunc(p.result.Left, func(a, b Left) int { return cmp.Or(strings.Compare(a.What, b.What), strings.Compare(a.Why, b.Why)) })
	p.result.Left = slices.Compact(p.result.Left)
	if p.refusal == nil || len(p.result.Deletable) == 0 {
		return p.result, nil
	}
	return p.result, problem.New("%w", p.refusal).
		Hint("allow this login to delete; or delete the listed manifests with the registry's own tools, while nothing is published, and then prune again")
}

func (p *pruner) change(ctx context.Context) error {
	if err := p.checkChoice(ctx); err != nil {
		return err
	}
	throwaway, err := putPlaceholder(ctx, p.registry, throwawayPurpose)
	if err == nil {
		err = p.registry.Delete(ctx, IndexRepository, throwaway.Digest())
	}
	if images.IsRefusal(err) {
		p.refusal = err
		return p.listRefused(ctx)
	}
	if err != nil {
		return err
	}
	return p.underLease(ctx, p.prune)
}

func (p *pruner) planned() []images.Removal {
	all := []images.Removal{}
	for _, r := range p.repositories {
		all = append(all, slices.Concat(r.stages...)...)
	}
	return all
}

// rehearse lists manifests that can go only after a real prune has moved tags, so none counts as deletable.
func (p *pruner) rehearse(ctx context.Context) error {
	err := p.plan(ctx)
	p.result.Deleted = p.planned()
	return err
}

// listRefused marks releases only once their content has been deleted by other means.
func (p *pruner) listRefused(ctx context.Context) error {
	if err := p.plan(ctx); err != nil {
		return err
	}
	p.result.Deletable = p.planned()
	if len(p.result.Deletable) == 0 {
		return p.mark(ctx)
	}
	p.result.Pruned = []string{}
	return nil
}

func (p *pruner) underLease(ctx context.Context, work func(context.Context) error) (err error) {
	p.lease = (&index{registry: p.registry}).newLease(nil)
	p.lease.prefix, p.lease.renewal, p.lease.term = prunePrefix, pruneRenewal, pruneTerm
	if p.lease.artifact, err = putPlaceholder(ctx, p.registry, prunePrefix+p.lease.id); err != nil {
		return err
	}
	err = p.lease.whileRenewed(ctx, work)
	ending, end := withGrace(ctx)
	defer end(nil)
	return cmp.Or(err, endPrune(ending, p.registry, p.lease.id, p.lease.artifact))
}

func (p *pruner) prune(ctx context.Context) error {
	if err := p.plan(ctx); err != nil {
		return err
	}
	if err := p.mark(ctx); err != nil {
		return err
	}
	for _, r := range p.repositories {
		// A record that only its lease leads to is the way to what it lists, so it goes last.
		if r.Inventory == p.markers && p.refusal != nil {
			r.stages = p.withoutRecords(r.stages)
		}
		if err := progress.Do(ctx, "prune "+r.Name, func(ctx context.Context) error { return p.delete(ctx, r) }); err != nil {
			return err
		}
	}
	return p.dropOldLeases(ctx)
}

func (p *pruner) mark(ctx context.Context) error {
	return parallel.Each(ctx, p.result.Pruned, func(ctx context.Context, name string) error {
		if p.lease != nil && p.lease.expired() {
			return errLeaseExpired
		}
		return addMark(ctx, p.registry, p.tags, name)
	})
}

var errLeaseExpired = problem.New("the lease was not renewed in time").Hint("run the command again; it finishes what is missing")

// delete stops after the stage in which the registry refuses, and lists the rest.
func (p *pruner) delete(ctx context.Context, r *sweeping) error {
	var refusal error
	var first sync.Once
	for _, stage := range r.stages {
		if refusal != nil {
			p.result.Deletable = append(p.result.Deletable, stage...)
			continue
		}
		deleted, err := parallel.Map(ctx, stage, func(ctx context.Context, m images.Removal) (bool, error) {
			if p.lease.expired() {
				return false, errLeaseExpired
			}
			err := p.registry.Remove(ctx, m)
			if errors.Is(err, images.ErrNoDeletion) {
				first.Do(func() { refusal = err })
				return false, nil
			}
			return true, err
		})
		if err != nil {
			return err
		}
		for i, m := range stage {
			if deleted[i] {
				p.result.Deleted = append(p.result.Deleted, m)
			} else {
				p.result.Deletable = append(p.result.Deletable, m)
			}
		}
	}
	p.refusal = cmp.Or(p.refusal, refusal)
	return nil
}

// freed counts a blob once, and only if no manifest that stays has it.
func (p *pruner) freed() (bytes int64) {
	gone := map[[2]string]bool{}
	for _, m := range slices.Concat(p.result.Deleted, p.result.Deletable) {
		gone[[2]string{m.Repository, m.Digest}] = true
	}
	freed, used := map[string]int64{}, maps.Clone(p.needed.blobs)
	for _, r := range p.repositories {
		for _, m := range r.Manifests {
			if gone[[2]string{r.Name, m.Digest}] {
				maps.Copy(freed, m.Blobs())
				continue
			}
			for digest := range m.Blobs() {
				used[digest] = true
			}
		}
	}
	for digest, size := range freed {
		if !used[digest] {
			bytes += size
		}
	}
	return bytes
}

func (p *pruner) leave(what, why string) { p.result.Left = append(p.result.Left, Left{what, why}) }
