package releases

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
)

// Promote verifies the release, copies it to a registry, and writes its record for that place at path.
func (r *Release) Promote(ctx context.Context, registry *images.Place, key *images.PublicKey, path string) (*Record, error) {
	draft, err := r.verifiedDraft(ctx, registry, key)
	if err != nil {
		return nil, err
	}
	if err := Publish(ctx, draft, Destination{Registry: registry, trusted: key}); err != nil {
		return nil, err
	}
	return draft.Record, draft.save(path, nil)
}

// verifiedDraft verifies the release, and returns it as a draft for another place.
func (r *Release) verifiedDraft(ctx context.Context, to *images.Place, key *images.PublicKey) (*Draft, error) {
	if r.DryRun {
		return nil, problem.In(r.Path, "this is the record of a dry run").Hint("build the release without --dry-run")
	}
	if err := r.Verify(ctx, key).Err(); err != nil {
		return nil, err
	}
	if !slices.Equal(r.raw, r.at(r.Registry).encode()) {
		return nil, problem.In(r.Path, "the record has fields that this caasrel would lose").Hint("use the caasrel that built it, or a newer one")
	}
	draft, err := r.draft(ctx)
	if err != nil {
		return nil, err
	}
	draft.Record = r.at(to.Address())
	if draft.Record.BuiltFor == nil {
		draft.Record.BuiltFor = &r.Registry
	}
	if draft.signature, err = os.ReadFile(r.Path + SignatureSuffix); err != nil {
		return nil, err
	}
	draft.Markers, err = r.markers(ctx, r.place, to, key)
	return draft, err
}

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]+`)

// PathFor names the record for a registry, beside this one.
func (r *Release) PathFor(registry string) string {
	suffix := func(address string) string { return "." + notAlphanumeric.ReplaceAllString(address, "-") }
	stem := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(r.Path), ".json"), suffix(r.Registry))
	return filepath.Join(filepath.Dir(r.Path), stem+suffix(registry)+".json")
}

// markers finds the release's markers that key has signed, less those that to has an equal of.
func (r *Release) markers(ctx context.Context, from, to *images.Place, key *images.PublicKey) (found []DraftImage, err error) {
	tags, err := from.Tags(ctx, MarkerRepository)
	if err != nil && !errors.Is(err, images.ErrMissing) {
		return nil, err
	}
	for _, tag := range tags {
		i := slices.IndexFunc(r.Components, func(c Component) bool { return c.mayBeMarkedBy(tag) })
		if i < 0 {
			continue
		}
		note, text, err := from.ReadNote(ctx, MarkerRepository, tag)
		if err != nil {
			return nil, err
		}
		inputs := markedInputs(text)
		if note == nil || !slices.Contains(slices.Collect(maps.Values(r.Components[i].Inputs)), inputs) ||
			from.VerifySignature(ctx, MarkerRepository, note.Digest, key) != nil {
			continue
		}
		theirs, text, err := to.ReadNote(ctx, MarkerRepository, tag)
		if err != nil {
			return nil, err
		} else if theirs == nil || markedInputs(text) != inputs {
			found = append(found, DraftImage{Name: MarkerRepository, Tag: tag, Artifact: note, From: from})
		}
	}
	return found, nil
}

// mayBeMarkedBy spares reading the markers of other versions. A marker's tag is
// the package, its version and an architecture, in the characters that a tag may have.
func (c Component) mayBeMarkedBy(tag string) bool {
	letters := func(text string) string { return notAlphanumeric.ReplaceAllString(text, "") }
	return tagForm.MatchString(tag) && slices.ContainsFunc([]string{"", strconv.Itoa(c.Epoch)}, func(epoch string) bool {
		return strings.HasPrefix(letters(tag), letters(c.Package+epoch+c.Version+c.Release))
	})
}

func markedInputs(text string) string {
	var marker struct {
		Inputs string `json:"inputs"`
	}
	_ = json.Unmarshal([]byte(text), &marker) // Other text marks no inputs.
	return marker.Inputs
}
