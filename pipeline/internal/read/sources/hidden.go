package sources

import (
	"context"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

// A URL with a hidden part may be a pinned one with a new token, or another file
// altogether. Only its content tells which, so it is fetched once, and then compared
// with the pins of the URLs that look like it.

// twins returns the names of the saved pins that differ from name only in their login.
func (l *Lock) twins(name string) (names []string) {
	likeness := redact.Likeness(name)
	for _, other := range l.savedByLikeness[likeness] {
		if other != name && l.Digest(other) != "" {
			names = append(names, other)
		}
	}
	return names
}

// pinsOneOf reports whether any of the sources is pinned to the digest.
func (l *Lock) pinsOneOf(names []string, digest string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return l.Digest(name) == digest })
}

// borrow lets a source have another's digest for this run, and leaves the file as it is.
func (l *Lock) borrow(name, digest string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.borrowed[name] = digest
}

// identify settles the pin of a URL whose name the lock lacks, and which may be pinned with another login.
func (f *Fetcher) identify(ctx context.Context, address, name string) error {
	if f.updating || !f.mayHaveLogin(address) {
		return nil
	}
	_, err := f.identified.Get(name, func() (struct{}, error) { return struct{}{}, f.compareWithTwins(ctx, address, name) })
	return err
}

// mayHaveLogin is true also of a URL whose token is now empty or gone.
func (f *Fetcher) mayHaveLogin(address string) bool {
	return f.nameOf(address) != address || len(f.Lock.twins(address)) > 0
}

func (f *Fetcher) compareWithTwins(ctx context.Context, address, name string) error {
	if f.Lock.Digest(name) != "" {
		return nil
	}
	twins := f.Lock.twins(name)
	legacy := f.Lock.legacyName(address)
	if legacy != "" {
		twins = append(twins, legacy)
	}
	if len(twins) == 0 {
		_, err := f.get(ctx, address, name)
		return err
	}
	// A pin that another URL still has by name is that URL's. Any other may be this one's, from before its token changed.
	former := slices.DeleteFunc(slices.Clone(twins), func(twin string) bool { return twin != legacy && f.inUse()[twin] != "" })
	accepted := twins
	if len(former) > 0 {
		accepted = former
	}
	key := store.KeyOf("content of a URL", name)
	var last string
	if f.Cache.GetResult(key, &last) && f.Lock.pinsOneOf(accepted, last) {
		f.Lock.borrow(name, last)
		return nil
	}
	file, from, err := f.download(ctx, address, name, "")
	switch {
	case err != nil && legacy != "" && ctx.Err() == nil && f.isOnlyUserOf(legacy):
		progress.Notef(ctx, "warning: %s cannot be fetched, so it is taken to be what the lock has for it; `caasrel lock` settles that", redact.Shown(name))
		f.Lock.borrow(name, f.Lock.Digest(legacy))
		return nil
	case err != nil:
		return err
	case f.Lock.pinsOneOf(accepted, file.Digest):
		f.Cache.PutResult(key, file.Digest)
		f.Lock.borrow(name, file.Digest)
		return nil
	case len(former) > 0:
		return f.Lock.mismatch(former[0], redact.Shown(name), file.Digest, from)
	}
	if _, err := f.pinned(name); err != nil {
		return err
	}
	return f.Lock.pin(name, file.Digest, from)
}

// Identify settles the pins of the components' URLs that have a hidden part, so
// that what is published can be compared with them. Whoever needs one that fails gets its error.
// Without rpms, it leaves those that only a spec needs.
func (f *Fetcher) Identify(ctx context.Context, release *read.Release, components []*workspace.Component, rpms bool) {
	var hidden []string
	for _, c := range components {
		variants, _ := release.Variants(c)
		for _, v := range variants {
			urls, _ := v.Remotes()
			if !rpms {
				urls = imageURLs(v.Component)
			}
			hidden = append(hidden, slices.DeleteFunc(urls, func(address string) bool { return !f.mayHaveLogin(address) })...)
		}
	}
	_ = parallel.Each(ctx, hidden, func(ctx context.Context, address string) error {
		_ = f.identify(ctx, address, f.nameOf(address))
		return nil
	})
}

// imageURLs returns the URLs that a component's images are made from.
func imageURLs(c *workspace.Component) (urls []string) {
	for _, image := range c.Manifest.Images {
		if image.RunsSpec() {
			urls, _ = c.Remotes()
			return urls
		}
		urls = append(urls, image.Packages...)
		for _, f := range image.Files {
			urls = append(urls, f.Src)
		}
	}
	return slices.DeleteFunc(urls, func(source string) bool { return !workspace.IsURL(source) })
}

func (f *Fetcher) nameOf(source string) string { return read.SourceName(f.Workspace, source) }

// keepBorrowed gives each source that borrowed a digest a pin of its own.
func (l *Lock) keepBorrowed() { maps.Copy(l.pins.Files, l.borrowed) }
