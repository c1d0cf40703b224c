package releases

import (
	"context"
	"fmt"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
)

// A release is marked before any of it is deleted, and again once it has been published anew. Each mark is
// a tag of its own, so that restoring needs no right to delete or to move one: pruned_NAME, restored_NAME,
// pruned2_NAME, and so on.
func markTag(name string, number int) string {
	prefix := [...]string{"pruned", "restored"}[number%2]
	if number >= 2 {
		prefix += fmt.Sprint(number/2 + 1)
	}
	return tagFor(prefix+"_", name)
}

// tagSet is a registry's index tags.
type tagSet map[string]bool

func setOf(tags []string) tagSet {
	set := tagSet{}
	for _, tag := range tags {
		set[tag] = true
	}
	return set
}

// marks counts a release's marks.
func (tags tagSet) marks(name string) (count int) {
	for tags[markTag(name, count)] {
		count++
	}
	return count
}

// isPruned reports whether a release is pruned, and has not been restored since.
func (tags tagSet) isPruned(name string) bool { return tags.marks(name)%2 == 1 }

// isPruned asks for a release's marks one by one, which is cheaper than the list of tags.
func isPruned(ctx context.Context, registry *images.Store, name string) (bool, error) {
	for count := 0; name != ""; count++ {
		if marked, err := registry.HasTag(ctx, IndexRepository, markTag(name, count)); !marked {
			return err == nil && count%2 == 1, err
		}
	}
	return false, nil
}

// purposeAnnotation tells placeholders apart.
const purposeAnnotation = "caasrel.purpose"

// placeholder returns a manifest that is only there to be tagged. To all that read index tags, it says nothing.
func placeholder(purpose string) (*images.Artifact, error) {
	return oci.NewArtifact(nil, map[string]string{legacyAnnotation: "{}", purposeAnnotation: purpose})
}

// putPlaceholder writes a placeholder by its digest.
func putPlaceholder(ctx context.Context, registry *images.Store, purpose string) (*images.Artifact, error) {
	artifact, err := placeholder(purpose)
	if err != nil {
		return nil, err
	}
	return artifact, registry.Put(ctx, IndexRepository, artifact)
}

// addMark turns a release from whole to pruned, or back.
func addMark(ctx context.Context, registry *images.Store, tags tagSet, name string) error {
	mark, err := placeholder("mark")
	if err != nil {
		return err
	}
	return registry.PutUnder(ctx, IndexRepository, markTag(name, tags.marks(name)), mark)
}

// restore ends the pruning of a release that has been published again. Its name leads to
// its first record, so it is that record's files that must be there.
func (to Destination) restore(ctx context.Context, record *Record, tags tagSet) error {
	if record.DryRun || !tags.isPruned(record.Name) {
		return nil
	}
	first, err := (&index{registry: to.Registry}).get(ctx, releaseTag(record.Name))
	if first == nil || first.release == nil {
		return err
	}
	if err := to.putFiles(ctx, first.release.filesDraft()); err != nil {
		return problem.New("release %s stays pruned, since its first record lists a file that this one lacks: %w", record.Name, err).
			Hint("promote or import that release from where it is whole, or give this one another name")
	}
	return addMark(ctx, to.Registry, tags, record.Name)
}

// verifyUnlessPruned is verifyContent, with one fault in place of all that a prune explains.
// A record in a file still verifies if all that it lists can be had, so that it can restore its release.
func (r *Release) verifyUnlessPruned(ctx context.Context, how verifying) (faults Faults) {
	if !r.inRegistry {
		faults = r.verifyContent(ctx, how)
		isStored := func(rpm RPM) bool { return r.fromRegistry(rpm.File) }
		needsRegistry := slices.ContainsFunc(r.AllRPMs(), isStored) || len(r.Images()) > 0 && len(faults) > 0
		if r.inFolder || !needsRegistry {
			return faults
		}
	}
	switch pruned, err := isPruned(ctx, r.store, r.Name); {
	case pruned:
		return Faults{{"record", problem.New("release %s was pruned from %s", r.Name, r.store.Address()).
			Hint("to restore it, build it again from its commit, or promote or import it from where it is whole")}}
	case !r.inRegistry:
		return faults
	case err != nil:
		return Faults{{"record", err}}
	}
	return r.verifyContent(ctx, how)
}
