package releases

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/store"
)

// History is what a registry and an output folder hold already. Its fields must
// not change after the first call.
type History struct {
	// Registry may be nil.
	Registry *images.Store
	// Dir is the output folder, and may be empty.
	Dir string
	// NamedDir keeps named records. The folder dist beside it has their files.
	NamedDir string
	// Scratch says that any file in Dir may be replaced, and that none is reused.
	Scratch bool
	// Lasting says that what is published next gets a name or goes into a repository.
	// It must then agree with named records, even if their files are not on this machine.
	Lasting bool
	// Signs ignores records that were left for signing, since signing is about to replace their files.
	Signs bool
	// Cache, if set, spares reading the same content again.
	Cache *store.Store

	// notices has the registry's notices of withdrawal, by name.
	notices once.Map[string, notices]
	// began is when the first thing was looked up.
	began time.Time

	setUp  sync.Once
	index  *index
	folder func() (*folderHistory, error)
	leases once.Map[struct{}, []*indexEntry]
	named  once.Map[struct{}, []*Release]
	parsed once.Map[recordText, *Release]
}

func (h *History) init() {
	h.setUp.Do(func() {
		h.began = time.Now()
		h.index = &index{registry: h.Registry}
		h.folder = sync.OnceValues(h.readFolder)
	})
}

func (h *History) hash(ctx context.Context, path string) (store.File, error) {
	if h.Cache == nil {
		return store.HashOnce(ctx, path)
	}
	return h.Cache.Hash(ctx, path)
}

// Match is a published build, with the release that lists it.
type Match struct {
	Release   *Release
	Component Component
	Build     Build
}

// Query describes a build as it would be made now.
type Query struct {
	// Component has its name, package, epoch, version and sources.
	Component Component
	// Build has no Inputs. Its RPMs are the names that the spec suggests.
	Build Build
	// DigestV1 computes Build.Inputs, if what is published has no other digest.
	// It returns "" if that cannot be known yet.
	DigestV1 func() (string, error)
}

// FindBuild returns the published builds that have the same inputs. It fails
// with Conflicts if the version is published with others.
func (h *History) FindBuild(ctx context.Context, q Query) ([]Match, error) {
	h.init()
	ours := q.Component.versionName(q.Build)
	digestV1 := sync.OnceValues(q.DigestV1)
	// compare reports whether a statement has the same inputs, or contradicts them.
	compare := func(theirs name) (same, contradicts bool, err error) {
		n := ours
		if theirs.build.InputsV2 == "" {
			if n.build.Inputs, err = digestV1(); n.build.Inputs == "" {
				return false, false, err
			}
		}
		agrees := n.agrees(theirs)
		return agrees && (theirs.build.InputsV2 == "" || theirs.build.hasInputsOf(n.build)), !agrees, nil
	}
	found, leases, err := h.entriesFor(ctx, ours, q.Build.RPMs)
	if err != nil {
		return nil, err
	}
	folder, err := h.folder()
	if err != nil {
		return nil, err
	}
	candidates := folder.builds(ctx, q)
	for _, entry := range found {
		if entry.release != nil {
			candidates = append(candidates, entry.release.builds(q)...)
			continue
		}
		if _, contradicts, err := compare(entry.statements(ours)[0]); contradicts || err != nil {
			return nil, cmp.Or(err, error(Conflicts{ours.takenIn(h.Registry)}))
		}
	}
	// A record under a lease may be reused. A conflict with it counts only once this job takes its own lease.
	published := len(candidates)
	for _, lease := range leases {
		candidates = append(candidates, lease.release.builds(q)...)
	}
	var matches []Match
	for i, match := range candidates {
		same, contradicts, err := compare(match.Component.versionName(match.Build))
		switch {
		case err != nil:
			return nil, err
		case same:
			matches = append(matches, match)
		case !contradicts || match.Build.Arch != q.Build.Arch || i >= published:
		default:
			conflict := ours.listedIn(match.Release.Path)
			if match.Release.inRegistry {
				conflict = ours.takenIn(h.Registry)
			}
			conflict.Changed = q.Build.ChangedInputs(match.Build)
			return nil, Conflicts{conflict}
		}
	}
	return matches, nil
}

// builds returns the record's builds of a version that could serve an architecture.
func (r *Release) builds(q Query) (found []Match) {
	for _, c := range r.Components {
		if c.Package != q.Component.Package || c.Epoch != q.Component.Epoch || c.Version != q.Component.Version {
			continue
		}
		for _, build := range c.builds() {
			if build.Release == q.Build.Release && build.serves(q.Build.Arch) {
				found = append(found, Match{r, c, build})
			}
		}
	}
	return found
}

// entriesFor returns the index entries of a version and of its first RPM. An RPM
// that has none may be under the lease of a job that was killed.
func (h *History) entriesFor(ctx context.Context, version name, rpms []string) (found, leases []*indexEntry, err error) {
	if h.Registry == nil {
		return nil, nil, nil
	}
	var entry *indexEntry
	var versionErr, rpmErr error
	var both sync.WaitGroup
	both.Go(func() { found, versionErr = h.index.forName(ctx, version) })
	if len(rpms) > 0 {
		both.Go(func() { entry, rpmErr = h.index.listing(ctx, rpmTag(rpms[0])) })
	}
	both.Wait()
	// A build may make a lost record again. Publish refuses it if it does not.
	if err := cmp.Or(ignoreLost(versionErr), ignoreLost(rpmErr)); err != nil || len(rpms) == 0 {
		return found, nil, err
	}
	if entry != nil && entry.release != nil {
		return append(found, entry), nil, nil
	}
	leases, err = h.activeLeases(ctx)
	return found, leases, err
}

func (h *History) activeLeases(ctx context.Context) ([]*indexEntry, error) {
	return h.leases.Get(struct{}{}, func() ([]*indexEntry, error) { return h.index.activeLeases(ctx) })
}

// FindImage returns the releases that list an image under a tag.
func (h *History) FindImage(ctx context.Context, name, tag string) ([]*Release, error) {
	h.init()
	folder, err := h.folder()
	if err != nil {
		return nil, err
	}
	var found []*indexEntry
	if h.Registry != nil {
		entry, err := h.index.listing(ctx, imageTag(name, tag))
		err = ignoreLost(err)
		if entry != nil {
			found = []*indexEntry{entry}
		} else if err == nil {
			found, err = h.activeLeases(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	var releases []*Release
	for _, entry := range found {
		if entry.release == nil {
			continue
		}
		if _, image, ok := entry.release.Image(name); ok && image.Tag == tag {
			releases = append(releases, entry.release)
		}
	}
	return append(releases, folder.withImage(ctx, name, tag)...), nil
}

// ImageDigest returns what a tag stands for in the registry, or else in the record that guards it. It returns "" if it is free.
func (h *History) ImageDigest(ctx context.Context, name, tag string) (string, error) {
	h.init()
	if h.Registry != nil {
		if digest, err := h.Registry.Resolve(ctx, name, tag); digest != "" || err != nil {
			return digest, err
		}
	}
	found, err := h.FindImage(ctx, name, tag)
	if len(found) == 0 {
		return "", err
	}
	_, image, _ := found[0].Image(name)
	return image.Digest, nil
}
