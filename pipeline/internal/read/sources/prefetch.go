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
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Pin returns the digest that the lock has for a URL or a base image, or "".
func (f *Fetcher) Pin(source string) string { return f.Lock.Digest(source) }

// Prefetch fetches and pins the components' remote sources, so that a build can
// then run offline. With update, it takes whatever they hold now.
func (f *Fetcher) Prefetch(ctx context.Context, release *read.Release, components []*workspace.Component, update bool) error {
	type remote struct {
		read.Variant
		source string
	}
	var remotes []remote
	for _, c := range components {
		variants, err := release.Variants(c)
		if err != nil {
			return err
		}
		for _, v := range variants {
			for _, source := range slices.Concat(v.Remotes()) {
				remotes = append(remotes, remote{v, source})
			}
		}
	}
	if update {
		for _, r := range remotes {
			f.Lock.Forget(f.nameOf(r.source))
			f.Lock.Forget(redact.WithoutSecrets(r.source))
		}
	}
	err := parallel.Each(ctx, remotes, func(ctx context.Context, r remote) error {
		err := progress.Do(ctx, "fetch "+path.Base(redact.URLs(r.source)), func(ctx context.Context) error {
			return f.fetchWhole(ctx, r.source, r.Arch().Go)
		})
		return problem.Locate(err, r.Spec.Main().Pos)
	})
	if err != nil {
		return err
	}
	f.Lock.keepBorrowed()
	if len(components) == len(f.Workspace.Components) {
		f.pruneLock()
	}
	return f.Lock.Save()
}

func (f *Fetcher) fetchWhole(ctx context.Context, source, arch string) error {
	if workspace.IsURL(source) {
		_, err := f.File(ctx, source)
		return err
	}
	base, err := f.Base(ctx, source, arch)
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

// pruneLock drops the pins that no component uses, on any architecture.
func (f *Fetcher) pruneLock() {
	used := map[string]bool{}
	// A URL that was not fetched now keeps the pins that may be its own.
	unsettled := map[string]bool{}
	for _, arch := range spec.Arches {
		w, err := f.Workspace.With(func(o *workspace.Options) { o.Spec.Arch = arch })
		if err != nil {
			continue // A spec may refuse an architecture outright.
		}
		for _, c := range w.All() {
			for _, source := range slices.Concat(c.Remotes()) {
				name := f.nameOf(source)
				used[name] = true
				if f.Lock.Digest(name) == "" {
					used[redact.WithoutSecrets(source)] = true
					unsettled[redact.Shown(name)] = true
				}
			}
		}
	}
	f.Lock.Keep(func(source string) bool { return used[source] || unsettled[redact.Shown(source)] })
}
