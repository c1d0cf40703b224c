package rpmbuild

import "github.com/caasrel/caasrel/internal/store"

// uncachedRun is the key and the entry that a run would have if it were cacheable.
type uncachedRun struct {
	key   store.Key
	entry cachedBuild
}

func (entry cachedBuild) uncachedResult(key store.Key) Result {
	result := entry.Result
	result.uncached = &uncachedRun{key, entry}
	return result
}

func keyInRelease(run store.Key, release string) store.Key {
	return store.KeyOf("run in a release", run, release)
}

// KeepFor caches a result that is not cacheable, for the one release that is about to take its names.
// A build that is killed can then be finished with the same bytes, and need not trust an unsigned record.
func (r Result) KeepFor(cache *store.Store, release string) {
	if r.uncached != nil {
		cache.PutResult(keyInRelease(r.uncached.key, release), r.uncached.entry)
	}
}

// fromRelease returns what KeepFor kept of this run, for one of the request's releases.
func (req Request) fromRelease(cache *store.Store, key store.Key) (Result, bool) {
	for _, release := range req.Releases {
		if entry, ok := getCached(cache, keyInRelease(key, release), req.Spec); ok {
			return entry.uncachedResult(key), true
		}
	}
	return Result{}, false
}
