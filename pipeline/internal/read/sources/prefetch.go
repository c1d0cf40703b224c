package sources

import (
	"context"
	"path"
	"slices"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Pin returns the digest that the lock has for a URL or a base image, or "".
func (f *Fetcher) Pin(source string) string { return f.Lock.Digest(source) }

// Prefetch fetches and pins the components' remote sources, so that a build can
// then run offline. With update, it takes whatever they hold now.
func (f *Fetcher) Prefetch(ctx context.Context, components []*workspace.Component, update bool) error {
	type remote struct {
		read.Variant
		source string
	}
	var remotes []remote
	for _, c := range components {
		variants, err := f.Release.Variants(c)
		if err != nil {
			return err
		}
		for _, v := range variants {
			for _, source := range slices.Concat(v.Remotes()) {
				remotes = append(remotes, remote{v, source})
			}
		}
	}
	f.updating = update
	f.prefetched = map[string]bool{}
	for _, r := range remotes {
		f.prefetched[redact.Likeness(f.nameOf(r.source))] = true
	}
	if update {
		for _, r := range remotes {
			f.forget(r.source)
		}
	}
	return parallel.Each(ctx, remotes, func(ctx context.Context, r remote) error {
		err := progress.Do(ctx, "fetch "+path.Base(redact.URLs(r.source)), func(ctx context.Context) error {
			return f.fetchWhole(ctx, r.Variant, r.source)
		})
		return problem.Locate(err, r.Spec.Main().Pos)
	})
}

// PruneLock drops what is no longer used. whole says that Prefetch had all components.
func (f *Fetcher) PruneLock(whole bool) {
	f.Lock.keepBorrowed()
	if whole && len(f.Workspace.InstallLocks) > 0 {
		f.pruneInstallLocks()
	}
	if whole && len(f.Workspace.RootLocks) > 0 {
		f.pruneRootLocks()
	}
	resolved := f.Lock.Saved().Resolved()
	// A pin under an earlier token must go, or the content that it names would still pass.
	f.pruneLock(func(source string) bool { return whole || resolved[source] || f.prefetched[redact.Likeness(source)] })
}

func (f *Fetcher) forget(source string) {
	f.Lock.Forget(f.nameOf(source))
	f.Lock.Forget(redact.WithoutSecrets(source))
}

// ForgetSources drops the pins of a component's URLs.
func (f *Fetcher) ForgetSources(c *workspace.Component) {
	urls, _ := c.Remotes()
	for _, address := range urls {
		f.forget(address)
	}
}

func (f *Fetcher) fetchWhole(ctx context.Context, v read.Variant, source string) error {
	if workspace.IsURL(source) {
		file, err := f.File(ctx, source)
		for _, s := range slices.Concat(v.Spec.Sources, v.Spec.Patches) {
			if sum := v.SumOf(s); err == nil && sum != nil && v.URL(s) == source {
				err = sum.Check(file)
			}
		}
		return err
	}
	base, err := f.Base(ctx, source, v.Arch().Go)
	if err != nil {
		return err
	}
	for _, layer := range base.Layers {
		if _, err := layer.Keep(ctx, f.Cache); err != nil {
			return err
		}
	}
	return nil
}

// pruneLock drops those of the chosen pins that no component uses.
func (f *Fetcher) pruneLock(chosen func(source string) bool) {
	// A URL that was not fetched now keeps the pins that may be its own.
	legacy := map[string]bool{}
	unsettled := map[string]bool{}
	for name, source := range f.inUse() {
		if f.Lock.Digest(name) == "" {
			legacy[redact.WithoutSecrets(source)] = true
			unsettled[redact.Likeness(name)] = true
		}
	}
	inRoots := slices.Concat(f.rootSources(), f.installSources())
	f.Lock.Keep(func(source string) bool {
		return !chosen(source) || slices.Contains(inRoots, source) || f.inUse()[source] != "" || legacy[source] || unsettled[redact.Likeness(source)]
	})
}

// inUse returns, by its name, each source that a component has for any architecture and any of the distributions.
func (f *Fetcher) inUse() map[string]string {
	f.listUsed.Do(func() {
		f.used = map[string]string{}
		for _, w := range f.Release.AllTargets() {
			for _, c := range w.All() {
				for _, source := range slices.Concat(c.Remotes()) {
					f.used[f.nameOf(source)] = source
				}
			}
		}
	})
	return f.used
}
