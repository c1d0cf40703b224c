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
// with the pins that are shown as it is.

// twins returns the digests of the saved pins that differ from name only in what is hidden.
func (l *Lock) twins(name string) (digests []string) {
	for _, other := range slices.Sorted(maps.Keys(l.saved.Files)) {
		if digest := l.Digest(other); digest != "" && other != name && redact.Shown(other) == redact.Shown(name) {
			digests = append(digests, digest)
		}
	}
	return digests
}

// borrow lets a source have another's digest for this run, and leaves the file as it is.
func (l *Lock) borrow(name, digest string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.borrowed[name] = digest
}

// identify settles the pin of a URL with a hidden part, if the lock lacks its name.
func (f *Fetcher) identify(ctx context.Context, address, name string) error {
	if name == address {
		return nil
	}
	_, err := f.identified.Get(name, func() (struct{}, error) { return struct{}{}, f.compareWithTwins(ctx, address, name) })
	return err
}

func (f *Fetcher) compareWithTwins(ctx context.Context, address, name string) error {
	if f.Lock.Digest(name) != "" {
		return nil
	}
	plain, legacy := f.Lock.legacyPin(address)
	twins := f.Lock.twins(name)
	if legacy == "" && len(twins) == 0 {
		_, err := f.get(ctx, address, name)
		return err
	}
	key := store.KeyOf("content of a URL", name)
	var last string
	if f.Cache.GetResult(key, &last) && (last == legacy || slices.Contains(twins, last)) {
		f.Lock.borrow(name, last)
		return nil
	}
	file, from, err := f.download(ctx, address, name, "")
	switch {
	case err != nil && legacy != "" && ctx.Err() == nil:
		progress.Notef(ctx, "warning: %s cannot be fetched, so it is taken to be what the lock has for it; `caasrel lock` settles that", redact.Shown(name))
		f.Lock.borrow(name, legacy)
		return nil
	case err != nil:
		return err
	case file.Digest == legacy || slices.Contains(twins, file.Digest):
		f.Cache.PutResult(key, file.Digest)
		f.Lock.borrow(name, file.Digest)
		return nil
	case legacy != "":
		return f.Lock.mismatch(plain, redact.Shown(name), file.Digest, from)
	}
	if _, err := f.pinned(name); err != nil {
		return err
	}
	progress.Notef(ctx, "warning: %s differs from a locked URL in its hidden part and in its content, and is pinned as a new source", redact.Shown(name))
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
			hidden = append(hidden, slices.DeleteFunc(urls, func(address string) bool { return f.nameOf(address) == address })...)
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
