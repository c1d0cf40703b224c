package releases

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
)

// indexTags returns a registry's index tags. There are none before its first release.
func indexTags(ctx context.Context, registry *images.Store) ([]string, error) {
	tags, err := registry.Tags(ctx, IndexRepository)
	if errors.Is(err, images.ErrMissing) {
		return nil, nil
	}
	return tags, err
}

// List returns a registry's named releases, oldest first. It checks no signature.
func List(ctx context.Context, registry *images.Store) ([]*Release, error) {
	listed, err := indexTags(ctx, registry)
	if err != nil {
		return nil, err
	}
	tags := slices.DeleteFunc(slices.Clone(listed), func(tag string) bool { return !strings.HasPrefix(tag, releasePrefix) })
	found, err := parallel.Map(ctx, tags, (&index{registry: registry}).get)
	if err != nil {
		return nil, err
	}
	marks := setOf(listed)
	var all []*Release
	for i, entry := range found {
		// A package's own name may start like a release's index tag.
		if entry != nil && entry.release != nil && releaseTag(entry.release.Name) == tags[i] {
			r := entry.release
			r.Path = Scheme + registry.Address() + ":" + r.Name
			r.listedWith = listed
			r.Pruned = marks.isPruned(r.Name)
			all = append(all, r)
		}
	}
	return byAge(all), nil
}

// ListDir returns the named releases whose records are in a folder, oldest first.
func ListDir(dir string) ([]*Release, error) {
	folder := &folderHistory{History: &History{}}
	if err := folder.readRecords(dir, false); err != nil {
		return nil, err
	}
	var all []*Release
	for _, r := range folder.records {
		if filepath.Base(r.Path) == r.Name+".json" {
			all = append(all, r.Release)
		}
	}
	return byAge(all), nil
}

func byAge(all []*Release) []*Release {
	date := func(r *Release) time.Time {
		if r.Commit == nil {
			return time.Time{}
		}
		at, _ := time.Parse(time.RFC3339, r.Commit.Date)
		return at
	}
	slices.SortFunc(all, func(a, b *Release) int {
		return cmp.Or(date(a).Compare(date(b)), compareNames(a.Name, b.Name))
	})
	return all
}
