package releases

import (
	"context"
	"path"
	"slices"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
)

func (o PruneOptions) validate() error {
	if o.KeepLast < 0 || o.KeepLast == 0 && len(o.Keep) == 0 {
		return problem.Usage("no release is to be kept").Hint("name the releases with --keep, or pass --keep-last with 1 or more")
	}
	for _, pattern := range o.Keep {
		if _, err := path.Match(pattern, ""); err != nil {
			return problem.Usage("%q is neither a name nor a pattern", pattern).Hint("write it as 2027.1 or '2027.*'")
		}
	}
	return nil
}

func (p *pruner) trusts(r *Release) bool {
	return r.Trusted(p.Trust.Keys...) && p.Trust.Revoked.checkRecord(r) == nil
}

// choose returns the releases to keep. Both lists start with the oldest.
func (p *pruner) choose(ctx context.Context, named []*Release) ([]*Release, error) {
	whole := slices.DeleteFunc(named, func(r *Release) bool { return r.Pruned })
	address := p.registry.Address()
	keep := map[*Release]bool{}
	for _, pattern := range p.Keep {
		matched := false
		for _, r := range whole {
			if ok, _ := path.Match(pattern, r.Name); ok { // validate has checked it.
				keep[r], matched = true, true
			}
		}
		if !matched {
			return nil, problem.New("%s has no release %s to keep, or it is pruned already", address, pattern).
				Hint("`caasrel releases --registry %s` lists them", address)
		}
	}
	latest, err := p.latest(ctx, whole)
	if err != nil {
		return nil, err
	}
	for _, r := range latest {
		keep[r] = true
	}
	if p.KeepLast > 0 && len(latest) == 0 {
		return nil, problem.New("%s has no release that a trusted key has signed, and that is neither pruned nor withdrawn", address).
			Hint("check the address, and pass the cosign.pub of whoever built the releases as --key")
	}
	return slices.DeleteFunc(whole, func(r *Release) bool { return !keep[r] }), nil
}

// latest returns the releases that KeepLast keeps. One with no commit sorts first whatever
// its age, so it stays too if its name is later than that of the oldest of the others.
func (p *pruner) latest(ctx context.Context, whole []*Release) (latest []*Release, err error) {
	if p.KeepLast == 0 {
		return nil, nil
	}
	for _, r := range slices.Backward(whole) {
		isLate := len(latest) < p.KeepLast || r.Commit == nil && compareNames(r.Name, latest[p.KeepLast-1].Name) > 0
		// Anyone who may push could give a record a late date.
		if !isLate || !p.trusts(r) {
			continue
		}
		withdrawal, err := r.Withdrawal(ctx, p.Trust)
		if err != nil {
			return nil, err
		}
		if withdrawal == nil {
			latest = append(latest, r)
		}
	}
	return latest, nil
}

// checkChoice fails if the options choose no release. It runs before any write, so that a wrong name or address leaves no trace.
func (p *pruner) checkChoice(ctx context.Context) error {
	named, err := List(ctx, p.registry)
	if err != nil {
		return err
	}
	_, err = p.choose(ctx, named)
	return err
}

// verifyKept asks for every blob of the kept releases, and reads no RPM and no layer.
func (p *pruner) verifyKept(ctx context.Context, kept []*Release) error {
	for _, r := range kept {
		err := progress.Do(ctx, "verify "+r.Name, func(ctx context.Context) error { return p.verify(ctx, r) })
		if err != nil {
			return problem.New("release %s is to be kept and does not verify, so nothing was deleted:\n%w", r.Name, err)
		}
	}
	return nil
}

func (p *pruner) verify(ctx context.Context, r *Release) error {
	if err := p.Trust.Revoked.checkRecord(r); err != nil {
		return err
	}
	if err := r.VerifySignature(p.Trust); err != nil {
		return err
	}
	files := r.filesDraft()
	ofRPMs, err := parallel.Map(ctx, r.AllRPMs(), func(ctx context.Context, rpm RPM) (faults Faults, _ error) {
		present, err := p.registry.HasBlobs(ctx, IndexRepository, files.storedFiles([]RPM{rpm}))
		if !present {
			faults.add(rpm.File, problem.New("the registry has lost a part of it").Hint("run its build again, or promote or import the release again"))
		}
		return faults, err
	})
	if err != nil {
		return err
	}
	ofImages, err := parallel.Map(ctx, r.Images(), func(ctx context.Context, image Image) (faults Faults, _ error) {
		faults.add(image.Name+":"+image.Tag, r.checkImage(ctx, image, verifying{Trust: p.Trust})...)
		return faults, nil
	})
	if err != nil {
		return err
	}
	return slices.Concat(append(ofRPMs, ofImages...)...).Err()
}
