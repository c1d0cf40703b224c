package releases

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/caasrel/caasrel/internal/parallel"
)

// After some years, each version of a release was first published by another record, and each
// record lists every component. To read them all would cost the square of the components. But
// a name is written once, so any trusted record that lists it says the same as the first.

// recordsAtOnce is how many records are read before looking whether more are needed.
const recordsAtOnce = 4

// Wanted are names that are about to be looked up.
type Wanted struct {
	Builds []Query
	// Images has each image's tag, by its name.
	Images map[string]string
}

// ReadAhead asks for many names at once, and reads no more records than list them all.
// A record stands in for an earlier one only if trusts says so.
func (h *History) ReadAhead(ctx context.Context, wanted Wanted, trusts func(*Release) bool) error {
	h.init()
	if h.Registry == nil {
		return nil
	}
	var tags []string
	for _, q := range wanted.Builds {
		tags = append(tags, q.Component.versionName(q.Build).indexTag)
		if len(q.Build.RPMs) > 0 {
			tags = append(tags, rpmTag(q.Build.RPMs[0]))
		}
	}
	for name, tag := range wanted.Images {
		tags = append(tags, imageTag(name, tag))
	}
	return h.index.readAhead(ctx, tags, trusts)
}

func (idx *index) readAhead(ctx context.Context, tags []string, trusts func(*Release) bool) error {
	tags = sortedSet(tags)
	manifests, err := parallel.Requests(ctx, tags, idx.peek)
	if err != nil {
		return err
	}
	var unlisted []*indexManifest
	for i, m := range manifests {
		idx.absent.Store(tags[i], m == nil)
		if m != nil && m.annotations[recordAnnotation] != "" {
			unlisted = append(unlisted, m)
		}
	}
	slices.SortStableFunc(unlisted, func(a, b *indexManifest) int { return b.created().Compare(a.created()) })
	for {
		unlisted = slices.DeleteFunc(unlisted, func(m *indexManifest) bool { return idx.standIn(m.tag) != nil })
		next := firstDistinct(unlisted, recordsAtOnce)
		if len(next) == 0 {
			return nil
		}
		entries, err := parallel.Map(ctx, next, idx.openUnlessLost)
		if err != nil {
			return err
		}
		for i, entry := range entries {
			unlisted = slices.DeleteFunc(unlisted, next[i].same)
			if entry != nil && trusts(entry.release) {
				idx.addStandIn(entry)
			}
		}
	}
}

func firstDistinct(manifests []*indexManifest, limit int) (first []*indexManifest) {
	for _, m := range manifests {
		if len(first) < limit && !slices.ContainsFunc(first, m.same) {
			first = append(first, m)
		}
	}
	return first
}

func (m *indexManifest) same(other *indexManifest) bool { return m.digest == other.digest }

// created is the date of the record's commit, or zero.
func (m *indexManifest) created() time.Time {
	date, _ := time.Parse(time.RFC3339, m.annotations[v1.AnnotationCreated])
	return date
}

func (idx *index) openUnlessLost(ctx context.Context, m *indexManifest) (*indexEntry, error) {
	entry, err := idx.open(ctx, m)
	return entry, ignoreLost(err)
}

func ignoreLost(err error) error {
	if _, lost := errors.AsType[*lostRecord](err); lost {
		return nil
	}
	return err
}

// addStandIn lets a record answer for each name that it lists, unless another does.
func (idx *index) addStandIn(entry *indexEntry) {
	for tag := range entry.names {
		idx.standIns.LoadOrStore(tag, entry)
	}
}

func (idx *index) standIn(tag string) *indexEntry {
	known, _ := idx.standIns.Load(tag)
	entry, _ := known.(*indexEntry)
	return entry
}

// listing is get for the name of a version, an RPM or an image. It may return a later record that lists
// the name, and it does not ask again for a tag that the last readAhead did not find.
func (idx *index) listing(ctx context.Context, tag string) (*indexEntry, error) {
	if absent, _ := idx.absent.Load(tag); absent == true {
		return nil, nil
	}
	m, err := idx.peek(ctx, tag)
	if m == nil || err != nil {
		return nil, err
	}
	if entry := idx.standIn(tag); entry != nil && m.annotations[recordAnnotation] != "" {
		return entry, nil
	}
	return idx.open(ctx, m)
}
