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

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
)

// MarkerRepository holds a signed marker for each published version of a component.
const MarkerRepository = "caasrel-markers"

// Destination is a registry, with the address that a record gives it.
type Destination struct {
	*images.Place
	Address string
}

// Promote verifies the release, copies its images, and writes their new record at path.
func (r *Release) Promote(ctx context.Context, from Source, to Destination, key *images.PublicKey, path string) (*Record, error) {
	if err := r.mayTravel(ctx, from, key); err != nil {
		return nil, err
	}
	if err := r.copyImages(ctx, from.Place, to.Place, key); err != nil {
		return nil, err
	}
	return r.saveFor(to.Address, path)
}

func (r *Release) mayTravel(ctx context.Context, from Source, key *images.PublicKey) error {
	if r.DryRun {
		return problem.In(r.Path, "this is the record of a dry run").Hint("build the release without --dry-run")
	}
	return r.Verify(ctx, from, key).Err()
}

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]+`)

// PathFor names the record for a registry, beside this one.
func (r *Release) PathFor(registry string) string {
	suffix := func(address string) string { return "." + notAlphanumeric.ReplaceAllString(address, "-") }
	stem := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(r.Path), ".json"), suffix(r.Registry))
	return filepath.Join(filepath.Dir(r.Path), stem+suffix(registry)+".json")
}

// saveFor writes the record for a registry, with the signature that it has now.
func (r *Release) saveFor(registry, path string) (*Record, error) {
	moved := r.at(registry)
	if moved.BuiltFor == nil {
		moved.BuiltFor = &r.Registry
	}
	signature, err := os.ReadFile(r.Path + SignatureSuffix)
	if err == nil {
		err = safefile.Write(path+SignatureSuffix, signature, 0o644)
	}
	if err != nil {
		return nil, err
	}
	return moved, safefile.Write(path, moved.encode(), 0o644)
}

// cargo is an image or a marker on its way.
type cargo struct {
	Image
	artifact *images.Artifact
}

// copyImages writes nothing if a tag is taken, and tags only once all is there
// and signed. As in a build, the markers' tags go first.
func (r *Release) copyImages(ctx context.Context, from, to *images.Place, key *images.PublicKey) error {
	if !r.relocatable() {
		return problem.In(r.Path, "the record has fields that this caasrel would lose").Hint("use the caasrel that built it, or a newer one")
	}
	markers, err := r.markers(ctx, from, to, key)
	if err != nil {
		return err
	}
	var payload []cargo
	for _, image := range r.Images() {
		artifact, err := from.Get(ctx, image.Name, image.Digest)
		if err != nil {
			return err
		}
		payload = append(payload, cargo{image, artifact})
	}
	all := slices.Concat(markers, payload)
	var taken []error
	for _, c := range all {
		if current, err := to.Resolve(ctx, c.Name, c.Tag); err != nil {
			return err
		} else if current != "" && current != c.artifact.Digest {
			taken = append(taken, images.TagTaken(to.Reference(c.Name, c.Tag), current))
		}
	}
	if len(taken) > 0 {
		return errors.Join(taken...)
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(artifactsAtOnce)
	for _, c := range all {
		group.Go(func() error {
			if c.Name == MarkerRepository {
				return c.copy(running, from, to, key)
			}
			return progress.Do(running, to.Verb()+" "+c.Name, func(ctx context.Context) error { return c.copy(ctx, from, to, key) })
		})
	}
	err = group.Wait()
	for _, c := range all {
		if err == nil {
			err = to.Tag(ctx, c.Name, c.Tag, c.artifact, false)
		}
	}
	return err
}

// relocatable reports whether the signature will hold for a rewritten record.
func (r *Release) relocatable() bool { return slices.Equal(r.raw, r.at(r.Registry).encode()) }

func (c cargo) copy(ctx context.Context, from, to *images.Place, key *images.PublicKey) error {
	if err := from.Copy(ctx, to, c.Name, c.artifact); err != nil {
		return err
	}
	return errors.Join(checkAttached(ctx, to, c.Image, c.artifact, key)...)
}

// markers finds the release's markers that key has signed, less those that to has an equal of.
func (r *Release) markers(ctx context.Context, from, to *images.Place, key *images.PublicKey) (found []cargo, err error) {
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
			found = append(found, cargo{Image{Name: MarkerRepository, Tag: tag}, note})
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
