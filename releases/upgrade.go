package releases

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/skew"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// ForUpgrade returns what the step to or from the release depends on.
func (r *Record) ForUpgrade() []skew.Component {
	components := []skew.Component{}
	for _, c := range r.Components {
		entry := skew.Component{Name: c.Name, Version: cmp.Or(c.Upstream, c.Version), Defaults: c.Defaults}
		for _, rpm := range c.RPMs {
			evr := rpmver.Parse(strings.TrimSuffix(strings.TrimPrefix(rpm.FileName(), rpm.Name+"-"), "."+rpm.Arch+".rpm"))
			evr.Epoch = strings.TrimLeft(cmp.Or(rpm.Epoch, strconv.Itoa(c.Epoch)), "0")
			entry.Packages = append(entry.Packages, skew.Package{Name: rpm.Name, Dist: rpm.Dist, EVR: evr})
		}
		components = append(components, entry)
	}
	return components
}

// Upgrade is the step from an earlier release.
type Upgrade struct {
	// Name and Path are the earlier release's.
	Name, Path string
	Faults     []skew.Fault
	// Unverified is set unless a trusted key has signed its record, or no key is trusted at all.
	// Altered is set too if the record names a trusted key, whose signature does not fit it.
	Unverified, Altered bool
}

// mostSteps bounds the walk past parts and unverified records, which may be all that a line has.
const mostSteps = 20

// Judge returns the steps to a record from the release before it. If that one is withdrawn, some
// clusters have taken it and the others no longer can, so it adds the steps from the last that is not.
func (l *Line) Judge(ctx context.Context, record *Record, trusted []*images.PublicKey) ([]Upgrade, error) {
	steps, err := l.steps(ctx, record, trusted)
	if err != nil {
		return nil, err
	}
	rest, err := l.withoutWithdrawn(ctx, trusted)
	if rest == l || err != nil {
		return steps, err
	}
	further, err := rest.steps(ctx, record, trusted)
	for _, step := range further {
		steps = slices.DeleteFunc(steps, func(other Upgrade) bool { return other.Name == step.Name })
		steps = append(steps, step)
	}
	return steps, err
}

// steps returns the step to a record from the release before it. Where that one is a part, it adds
// the steps for the rest from earlier ones. Where it is unverified, it adds the step from the last that is not.
func (l *Line) steps(ctx context.Context, record *Record, trusted []*images.PublicKey) (steps []Upgrade, err error) {
	// uncompared has the components that no release has been compared with yet, and unsettled those that no verified one has.
	uncompared := record.ForUpgrade()
	unsettled := uncompared
	if l.from != nil {
		faults, _ := skew.Judge(l.from.ForUpgrade(), uncompared)
		return []Upgrade{{Name: cmp.Or(l.from.Name, l.from.Path), Path: l.from.Path, Faults: faults}}, nil
	}
	for i := 0; i < min(len(l.names), mostSteps) && len(unsettled) > 0; i++ {
		earlier, err := l.open(ctx, l.names[i])
		if err != nil {
			return nil, err
		}
		if earlier == nil {
			continue
		}
		to := uncompared
		if len(trusted) == 0 || earlier.isVerifiedAs(l.names[i], trusted) {
			to = unsettled
			unsettled = earlier.leftOut(unsettled)
		}
		uncompared = earlier.leftOut(uncompared)
		if len(to) == 0 {
			continue
		}
		step := earlier.stepTo(l.names[i], to, trusted)
		if i == 0 && len(step.Faults) > 0 {
			if step, err = l.byHotfix(ctx, step, to, trusted); err != nil {
				return nil, err
			}
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// leftOut returns what the record of a part says nothing of: whole components, or their packages.
func (r *Record) leftOut(components []skew.Component) (rest []skew.Component) {
	listed := byName(r)
	for _, c := range components {
		if !slices.ContainsFunc(r.Lacks, func(m Missing) bool { return m.Component == c.Name }) {
			continue
		}
		if entry, ok := listed[c.Name]; !ok {
			rest = append(rest, c)
		} else if len(entry.RPMs) == 0 && len(c.Packages) > 0 {
			rest = append(rest, skew.Component{Name: c.Name, Packages: c.Packages})
		}
	}
	return rest
}

// isVerifiedAs also compares the name, which the signature covers, so that one release cannot stand in for another.
func (r *Release) isVerifiedAs(name string, trusted []*images.PublicKey) bool {
	return (r.Name == name || releaseTag(r.Name) == releasePrefix+name) && r.Trusted(trusted...)
}

// byHotfix returns the step from the latest hotfix of a release if that is supported, and else the direct one.
// A cluster can then go that way, as it must where etcd needs a later patch version first.
func (l *Line) byHotfix(ctx context.Context, direct Upgrade, to []skew.Component, trusted []*images.PublicKey) (Upgrade, error) {
	for _, name := range l.hotfixes {
		hotfix, err := l.open(ctx, name)
		if err != nil {
			return direct, err
		}
		withdrawn, err := l.isWithdrawn(ctx, name, trusted)
		if err != nil {
			return direct, err
		}
		if hotfix == nil || len(hotfix.Lacks) > 0 || withdrawn {
			continue
		}
		step := hotfix.stepTo(name, to, trusted)
		if len(step.Faults) == 0 && !step.Unverified {
			return step, nil
		}
		break
	}
	return direct, nil
}

func (r *Release) stepTo(name string, to []skew.Component, trusted []*images.PublicKey) Upgrade {
	step := Upgrade{Name: name, Path: r.Path}
	step.Faults, _ = skew.Judge(r.ForUpgrade(), to)
	if len(trusted) == 0 || r.isVerifiedAs(name, trusted) {
		return step
	}
	step.Unverified = true
	step.Altered = r.signature != nil && slices.ContainsFunc(trusted, func(key *images.PublicKey) bool { return r.Key == store.Digest(key.PEM) })
	return step
}

// warnOfUpgrade is for a release that is copied. It was judged when it was built, but this registry may
// have missed a release in between. That one can still follow, so it is no reason to refuse.
func (h *History) warnOfUpgrade(trusted []*images.PublicKey) func(context.Context, *Record) error {
	return func(ctx context.Context, record *Record) error {
		line, err := h.LineOf(ctx, record.Name, nil, true)
		var steps []Upgrade
		if err == nil {
			steps, err = line.Judge(ctx, record, trusted)
		}
		if err != nil {
			progress.Notef(ctx, "warning: the upgrade to %s is not checked: %v", record.Name, err)
		}
		for _, step := range steps {
			for _, fault := range step.Faults {
				progress.Notef(ctx, "warning: %s is the release before %s in %s, and %s", step.Name, record.Name, h.Registry.Address(), fault.Message)
			}
		}
		return nil
	}
}
