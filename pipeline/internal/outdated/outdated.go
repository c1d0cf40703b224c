// Package outdated asks the origins of the lock's pins what they have now. It reads
// manifests and repositories' indexes, and fetches no base's layer and no package.
package outdated

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/pipeline/internal/rootlock"
)

// State is what a pin's origin has answered.
type State string

// The states. Scripts read them.
const (
	Current State = "current"
	Moved   State = "moved"
	Unknown State = "unknown"
)

// Status says of one pin whether its origin still has the same.
type Status struct {
	Kind sources.Kind `json:"kind"`
	Name string       `json:"name"`
	// In names the build root or the image that has a package.
	In    string `json:"in,omitempty"`
	State State  `json:"state"`
	// Current and Latest are digests, or a package's versions. Latest is empty if the state is Unknown.
	Current string `json:"current"`
	Latest  string `json:"latest"`
	Note    string `json:"note,omitempty"`
}

// IsFile reports whether the pin is of a plain file, whose origin is never asked.
func (s Status) IsFile() bool { return s.Kind == sources.File }

func (s Status) answered(latest string) Status {
	s.Latest = latest
	s.State = Moved
	if latest == s.Current {
		s.State = Current
	}
	return s
}

const notAsked = "could not be asked"

// Ask returns the status of each pin of some components, for every distribution and architecture that the lock has.
func Ask(ctx context.Context, locker *rootlock.Locker, components []string) map[string][]Status {
	lock := locker.Sources.Lock.Saved()
	if len(lock.Files)+len(lock.Images) == 0 {
		return nil
	}
	pins := map[string][]pin{}
	for _, v := range read.Built(locker.Pack.Release.AllTargets()) {
		if slices.Contains(components, v.Name) {
			pins[v.Name] = append(pins[v.Name], pinsOf(v, lock)...)
		}
	}
	all := slices.Concat(slices.Collect(maps.Values(pins))...)
	tags := askTags(ctx, locker.Sources, all)
	offers := askRepositories(ctx, locker, all)
	statuses := map[string][]Status{}
	for name, own := range pins {
		var list []Status
		for _, p := range own {
			s := Status{Kind: p.kind, Name: redact.Shown(p.source), In: p.in, State: Unknown, Current: locker.Sources.Pin(p.source)}
			switch p.kind {
			case sources.File:
				s.Note = "only a download can tell"
			case sources.Base, sources.BuildRoot:
				s = imageStatus(s, tags[p.source])
			case sources.Package:
				s = packageStatus(s, p, offers)
			}
			if !slices.Contains(list, s) {
				list = append(list, s)
			}
		}
		slices.SortStableFunc(list, func(a, b Status) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
		statuses[name] = list
	}
	return statuses
}

// askTags returns the digest that each image has now, or "" if it could not be asked.
func askTags(ctx context.Context, fetcher *sources.Fetcher, pins []pin) map[string]string {
	digests := map[string]string{}
	for _, p := range pins {
		if p.kind == sources.Base || p.kind == sources.BuildRoot {
			digests[p.source] = ""
		}
	}
	references := slices.Sorted(maps.Keys(digests))
	answers, _ := parallel.Requests(ctx, references, func(ctx context.Context, reference string) (string, error) {
		digest, err := fetcher.TagDigest(ctx, reference)
		if err != nil {
			progress.Notef(ctx, "warning: %s %s: %v", reference, notAsked, err)
		}
		return digest, nil
	})
	for i, reference := range references {
		digests[reference] = answers[i]
	}
	return digests
}

func imageStatus(s Status, latest string) Status {
	if latest == "" {
		s.Note = notAsked
		return s
	}
	s = s.answered(latest)
	if s.State == Moved && strings.Contains(s.Name, "@") {
		s.Note = "edit the digest in its name"
	}
	return s
}

// askRepositories runs dnf once for each build root and architecture, and leaves out those that could not be asked.
func askRepositories(ctx context.Context, locker *rootlock.Locker, pins []pin) map[repositories][]buildroot.Offer {
	asked := map[repositories]bool{}
	offers := map[repositories][]buildroot.Offer{}
	for _, p := range pins {
		if p.from.dist == "" || asked[p.from] {
			continue
		}
		asked[p.from] = true
		var names []string
		for _, other := range pins {
			if other.from == p.from {
				names = append(names, sources.RPMAt(other.source).Name)
			}
		}
		slices.Sort(names)
		listed, err := locker.Newest(ctx, p.from.dist, p.from.arch, slices.Compact(names))
		if err != nil {
			progress.Notef(ctx, "warning: the repositories of %s for %s %s: %v", p.from.dist, p.from.arch.RPM, notAsked, err)
			continue
		}
		offers[p.from] = listed
	}
	return offers
}

func packageStatus(s Status, p pin, offers map[repositories][]buildroot.Offer) Status {
	rpm := sources.RPMAt(p.source)
	s.Name = rpm.Name
	s.Current = cmp.Or(rpm.Version, s.Current)
	listed, answered := offers[p.from]
	// A package may turn into noarch, or back.
	listed = slices.DeleteFunc(slices.Clone(listed), func(o buildroot.Offer) bool {
		fits := o.Arch == rpm.Arch || o.Arch == "noarch" || rpm.Arch == "noarch" && o.Arch == p.from.arch.RPM
		return o.Name != rpm.Name || !fits
	})
	switch {
	case p.from.dist == "":
		s.Note = "no build root has its repository"
	case !answered:
		s.Note = notAsked
	case len(listed) == 0:
		s.Note = "no repository lists it"
	default:
		newest := slices.MaxFunc(listed, func(a, b buildroot.Offer) int { return a.EVR.Compare(b.EVR) })
		return s.answered(newest.EVR.Version + "-" + newest.EVR.Release)
	}
	return s
}
