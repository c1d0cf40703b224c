package images

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/parallel"
)

// Removal is a manifest to delete, with the tags that go with it.
type Removal struct {
	Repository string   `json:"repository"`
	Digest     string   `json:"digest"`
	Tags       []string `json:"tags"`
}

// Unwanted says what may go from a repository.
type Unwanted struct {
	// Digests may go, with their signatures, attestations and bundles. Spared may not.
	Digests, Spared []string
	// Tags may go. Any other tag keeps all that it leads to.
	Tags map[string]bool
	// Recorded says that Digests can be found again with no tag, so that they can go before their signatures.
	Recorded bool
}

// Sweep is what can be deleted from a repository.
type Sweep struct {
	// Stages must be deleted in order. Whatever is left at any point can then be found again.
	Stages [][]Removal
	// HeldBy has, for each unwanted digest that stays, a tag that leads to it.
	HeldBy map[string]string
}

// Sweep finds the unwanted manifests that no other tag leads to. It deletes nothing.
func (inv *Inventory) Sweep(ctx context.Context, unwanted Unwanted) (*Sweep, error) {
	spared := map[string]string{}
	inv.reach(spared, nil, "", unwanted.Spared...)
	subjects := slices.Compact(slices.Sorted(slices.Values(unwanted.Digests)))
	subjects = slices.DeleteFunc(subjects, func(digest string) bool { _, is := spared[digest]; return is })
	if err := inv.read(ctx, subjects); err != nil {
		return nil, err
	}
	found := attachments{Inventory: inv, of: map[string][]string{}, tags: map[string]bool{}, bySubject: map[string][]string{}}
	for _, tag := range slices.Sorted(maps.Keys(inv.Tags)) {
		if match := attachmentTag.FindStringSubmatch(tag); match != nil {
			found.bySubject["sha256:"+match[1]] = append(found.bySubject["sha256:"+match[1]], tag)
		}
	}
	levels, err := found.below(ctx, subjects)
	if err != nil {
		return nil, err
	}
	held := maps.Clone(spared)
	for _, tag := range slices.Sorted(maps.Keys(inv.Tags)) {
		if !unwanted.Tags[tag] && !found.tags[tag] {
			inv.reach(held, found.of, tag, inv.Tags[tag])
		}
	}
	sweep := &Sweep{HeldBy: map[string]string{}}
	var indexes, others []string
	for _, digest := range subjects {
		switch m := inv.Manifests[digest]; {
		case m == nil:
		case held[digest] != "":
			sweep.HeldBy[digest] = held[digest]
		case m.MediaType.IsIndex():
			indexes = append(indexes, digest)
		default:
			others = append(others, digest)
		}
	}
	// An attachment is found by its subject's digest, so the deepest go first.
	slices.Reverse(levels)
	stages := slices.Concat(levels, [][]string{indexes, others})
	if unwanted.Recorded {
		stages = slices.Concat([][]string{indexes, others}, levels)
	}
	for _, digests := range stages {
		var stage []Removal
		for _, digest := range digests {
			if _, stays := held[digest]; !stays && inv.Manifests[digest] != nil {
				stage = append(stage, Removal{inv.Name, digest, append([]string{}, inv.Manifests[digest].Tags...)})
				held[digest] = "" // It goes only once.
			}
		}
		sweep.Stages = append(sweep.Stages, stage)
	}
	return sweep, nil
}

// reach notes a tag for some digests, and for all below them or attached to them that have none yet.
func (inv *Inventory) reach(by map[string]string, attached map[string][]string, tag string, digests ...string) {
	for _, digest := range digests {
		if _, known := by[digest]; known {
			continue
		}
		by[digest] = tag
		inv.reach(by, attached, tag, attached[digest]...)
		if m := inv.Manifests[digest]; m != nil {
			inv.reach(by, attached, tag, m.children()...)
		}
	}
}

// attachments are the signatures, attestations and bundles of some manifests.
type attachments struct {
	*Inventory
	// of has them by their subject, and tags has their tags.
	of   map[string][]string
	tags map[string]bool
	// bySubject has all tags that are named after a digest.
	bySubject map[string][]string
}

// attachmentTag matches the tag of signatures, attestations or referrers, and its snapshots.
var attachmentTag = regexp.MustCompile(`^sha256-([0-9a-f]{64})(\.[0-9a-f]{16})?(\.sig|\.att)?$`)

// below returns what is attached to the subjects, then what is attached to that, and so on.
func (a attachments) below(ctx context.Context, subjects []string) (levels [][]string, err error) {
	var bundles []string
	for len(subjects)+len(bundles) > 0 {
		var tagged, begun []string
		for _, subject := range subjects {
			if _, seen := a.of[subject]; seen {
				continue
			}
			a.of[subject] = a.taggedFor(subject)
			tagged = append(tagged, a.of[subject]...)
			// Below the first level, an index is a list of bundles.
			if m := a.Manifests[subject]; m != nil && len(levels) > 0 {
				tagged = append(tagged, m.children()...)
			}
			if a.Manifests[subject] != nil || len(a.of[subject]) > 0 {
				begun = append(begun, subject)
			}
		}
		// Bundles count as one level deeper, so that they go before the tags that show where to ask for them.
		subjects = slices.Concat(tagged, bundles)
		bundles = nil
		if len(levels) == 0 {
			if bundles, err = a.bundlesFor(ctx, begun); err != nil {
				return nil, err
			}
		}
		levels = append(levels, subjects)
	}
	return levels, nil
}

// taggedFor returns the manifests under a subject's own tags. A list of referrers that has anyone else's is not among them.
func (a attachments) taggedFor(subject string) (digests []string) {
	isForeign := func(digest string) bool {
		m := a.Manifests[digest]
		return m != nil && (len(m.Layers) != 1 || !strings.HasPrefix(string(m.Layers[0].MediaType), bundleFamily))
	}
	for _, tag := range a.bySubject[subject] {
		if m := a.Manifests[a.Tags[tag]]; m != nil && !slices.ContainsFunc(m.children(), isForeign) {
			a.tags[tag] = true
			digests = append(digests, m.Digest)
		}
	}
	return digests
}

func (a attachments) bundlesFor(ctx context.Context, subjects []string) (all []string, err error) {
	found, err := parallel.Requests(ctx, subjects, func(ctx context.Context, subject string) ([]*Artifact, error) {
		_, bundles, err := a.store.bundlesOf(ctx, a.Name, subject)
		return bundles, err
	})
	if err != nil {
		return nil, err
	}
	for i, bundles := range found {
		for _, bundle := range bundles {
			a.of[subjects[i]] = append(a.of[subjects[i]], bundle.Digest())
			all = append(all, bundle.Digest())
		}
	}
	return all, a.read(ctx, all)
}
