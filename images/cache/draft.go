package cache

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
)

// Draft is a signed page that the registry lacks, with the tags to give it.
type Draft struct {
	*images.Artifact
	remote *Remote
	tags   []string
}

// Draft returns a page of the entries that Put got and the registry lacks, or nil. repositories maps each
// blob of the release to its repository. An entry about any other blob is left out, since nobody could fetch it.
func (r *Remote) Draft(ctx context.Context, key *images.Key, repositories map[string]string) (*Draft, error) {
	pending, err := r.pending(repositories)
	if err != nil {
		return nil, err
	}
	files := slices.Sorted(maps.Keys(pending))
	free, err := parallel.Requests(ctx, files, func(ctx context.Context, file string) (string, error) {
		return r.dropStored(ctx, file, pending[file])
	})
	if err != nil {
		return nil, err
	}
	draft := &Draft{remote: r}
	added := page{}
	for i, tag := range free {
		if tag != "" {
			draft.tags = append(draft.tags, tag)
			maps.Copy(added, pending[files[i]])
		}
	}
	if len(added) == 0 {
		return nil, nil
	}
	draft.Artifact, err = added.artifact(ctx, key)
	return draft, err
}

// pending returns the entries that Put got, by the digest of their file.
func (r *Remote) pending(repositories map[string]string) (map[string]page, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	byFile := map[string]page{}
	for key, o := range r.entries {
		repository, stored := repositories[o.made.Digest]
		if o.made.Digest != "" && !stored {
			continue
		}
		result, err := json.Marshal(o.result)
		if err != nil {
			return nil, err
		}
		if byFile[key.File.Digest] == nil {
			byFile[key.File.Digest] = page{}
		}
		byFile[key.File.Digest][key.Key] = entry{result, o.made, repository}
	}
	return byFile, nil
}

// dropStored removes the entries that a file's pages have. If any are left, it returns the file's first free tag.
func (r *Remote) dropStored(ctx context.Context, file string, pending page) (string, error) {
	for number := 1; number <= maxPages && len(pending) > 0; number++ {
		tag := pageTag(file, number)
		found, err := r.page(ctx, tag)
		if found == nil || err != nil {
			return tag, err
		}
		for key, ours := range pending {
			theirs, known := found[key]
			_, lost := r.lost.Load(entryID{key, theirs.Repository})
			restored := theirs.Blob == ours.Blob && theirs.Repository == ours.Repository
			if known && (!lost || restored) {
				delete(pending, key)
			}
		}
	}
	return "", nil
}

// Tag gives the page its tags, once it is in the registry. A tag that another job has
// taken meanwhile is no error, because a lost entry only costs time.
func (d *Draft) Tag(ctx context.Context) error {
	registry := d.remote.Registry
	return parallel.EachRequest(ctx, d.tags, func(ctx context.Context, tag string) error {
		err := registry.Tag(ctx, d.remote.Repository, tag, d.Artifact)
		if err == nil {
			return nil
		}
		if theirs, _ := registry.Resolve(ctx, d.remote.Repository, tag); theirs != "" {
			return nil
		}
		return err
	})
}
