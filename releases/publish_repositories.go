package releases

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
)

// listRepositories turns the refusal of one repository that nobody made into a
// list of all that the release lacks, so that they can be made in one go.
func (to Destination) listRepositories(ctx context.Context, record *Record, refusal error) error {
	if !errors.Is(refusal, images.ErrNoRepository) {
		return refusal
	}
	needed := []string{IndexRepository}
	for _, image := range record.Images() {
		needed = append(needed, image.Name)
	}
	lacking, _ := parallel.Map(ctx, needed, func(ctx context.Context, name string) (string, error) {
		if _, err := to.Registry.Tags(ctx, name); err != nil {
			return "\n  " + to.Registry.Repository(name), nil //nolint:nilerr // Only a repository that answers is known to exist.
		}
		return "", nil
	})
	slices.Sort(lacking)
	list := strings.Join(lacking, "")
	if list == "" {
		return refusal
	}
	return problem.New("%s does not make repositories on a push, and lacks these:%s", images.Host(to.Registry.Address()), list).
		Hint("create them in the registry, and run the command again")
}
