// Package sources gets remote files and base images, through the mirrors, the
// lock and the cache.
package sources

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/internal/web"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Fetcher is safe for concurrent use.
type Fetcher struct {
	Workspace *workspace.Workspace
	// Release is needed for all that is pinned.
	Release *read.Release
	Lock    *Lock
	Cache   *store.Store
	Client  *web.Client
	// Locked refuses a source that the lock lacks.
	Locked bool
	// Recovery, if set, is asked for a locked source before its origin is.
	Recovery Recovery

	registries sync.Map
	identified once.Map[string, struct{}]
	// updating takes whatever a URL holds now, even if it is pinned with another token.
	updating bool
	// prefetched has the redact.Likeness of what Prefetch has fetched.
	prefetched map[string]bool
	listUsed   sync.Once
	used       map[string]string
}

// Recovery finds locked sources in what was published from them.
type Recovery interface {
	File(ctx context.Context, digest string) (store.File, bool)
	// Base puts a base's manifests in the cache. Its result, unless nil, redirects a layer.
	Base(ctx context.Context, digest string) func(oci.Blob) oci.Blob
}

// Adopt pins a source that the lock lacks to the digest that a published result was made from.
func (f *Fetcher) Adopt(source, digest string) error {
	pinned, err := f.pinned(source)
	if pinned != "" || digest == "" || err != nil {
		return err
	}
	return f.Lock.pin(source, digest, "the published release")
}

// mirrored applies the mirrors. If the mirror is a folder, it returns that and the rest of the source.
func (f *Fetcher) mirrored(source string) (remote, dir, rest string) {
	target, rest, found := f.Workspace.Config.MirrorOf(source)
	if !found {
		if path, ok := strings.CutPrefix(source, "file://"); ok {
			return "", "/", path
		}
		return source, "", ""
	}
	if path, ok := strings.CutPrefix(target, "file://"); ok {
		return "", path, rest
	}
	_, missing := os.Stat(f.Workspace.Path(target))
	isRegistry := !workspace.IsURL(source) && missing != nil && !strings.HasPrefix(target, ".") &&
		(strings.ContainsAny(images.Host(target), ".:") || images.Host(target) == "localhost")
	if workspace.IsURL(target) || isRegistry {
		return target + rest, "", ""
	}
	return "", f.Workspace.Path(target), rest
}

// AtHand reports whether a source can be had without going to its origin.
func (f *Fetcher) AtHand(source string) bool {
	if remote, _, _ := f.mirrored(source); remote != source {
		return true
	}
	_, cached := f.Cache.Get(cmp.Or(f.Lock.Digest(f.nameOf(source)), f.Lock.Digest(redact.WithoutSecrets(source))))
	return cached
}

func (f *Fetcher) pinned(source string) (string, error) {
	digest := f.Lock.Digest(source)
	if digest == "" && f.Locked {
		return "", problem.New("%s is not in %s, and --locked forbids adding it", redact.Shown(source), workspace.LockName).Hint("run `caasrel lock`, and commit the lock")
	}
	return digest, nil
}

// File returns the file at a URL. One in a mirror folder is used where it lies.
func (f *Fetcher) File(ctx context.Context, address string) (store.File, error) {
	name := f.nameOf(address)
	if err := f.identify(ctx, address, name); err != nil {
		return store.File{}, err
	}
	return f.get(ctx, address, name)
}

// get holds a file to the pin of its name.
func (f *Fetcher) get(ctx context.Context, address, name string) (store.File, error) {
	digest, err := f.pinned(name)
	if err != nil {
		return store.File{}, err
	}
	file, from, err := f.download(ctx, address, name, digest)
	if err != nil {
		return file, err
	}
	f.Cache.MarkDownload(file.Digest)
	return file, f.Lock.pin(name, file.Digest, from)
}

// download returns a file and where it was found. With a digest, the cache and what is published come before the network.
func (f *Fetcher) download(ctx context.Context, address, name, digest string) (file store.File, from string, err error) {
	source := redact.Shown(name)
	remote, dir, rest := f.mirrored(address)
	if remote == "" {
		path := workspace.InMirror(dir, rest)
		file, err = f.Cache.Hash(ctx, path)
		if err == nil {
			return file, path, nil
		}
		if !errors.Is(err, os.ErrNotExist) {
			return file, "", err
		}
		err = problem.New("the mirror has no %s, for %s", path, source).Hint("put the file there, or correct `mirrors` in %s", workspace.ConfigName)
	}
	kept, ok := f.Cache.Get(digest)
	if ok {
		return kept, "the cache", nil
	}
	if f.Recovery != nil && digest != "" {
		if recovered, ok := f.Recovery.File(ctx, digest); ok {
			return recovered, "a published release", nil
		}
	}
	if err != nil {
		return file, "", err
	}
	if f.Client.Offline {
		return file, "", problem.New("%s is not in the cache, and --offline forbids fetching it", source).Hint("run `caasrel lock` while online")
	}
	err = f.Client.Get(ctx, remote, func(body io.Reader, size int64) (err error) {
		progress.Expect(ctx, size)
		file, err = f.Cache.Put(func(w io.Writer) error {
			_, err := io.Copy(io.MultiWriter(w, progress.Meter{Ctx: ctx}), body)
			return err
		})
		return err
	})
	return file, redact.URLs(remote), err
}

// Text returns a small document that is never pinned, such as a list of versions.
func (f *Fetcher) Text(ctx context.Context, address string) (text string, err error) {
	remote, dir, rest := f.mirrored(address)
	if remote == "" {
		return textfile.Read(filepath.Join(dir, filepath.Clean("/"+rest)))
	}
	err = f.Client.Get(ctx, remote, func(body io.Reader, _ int64) error {
		data, err := io.ReadAll(io.LimitReader(body, textfile.MaxSize+1))
		if len(data) > textfile.MaxSize {
			return problem.New("%s is larger than the limit of %d MiB", redact.URLs(remote), textfile.MaxSize>>20).Hint("name a shorter list")
		}
		text = string(data)
		return err
	})
	return text, err
}

// Locate returns where an image reference leads. A mirror folder is one OCI
// layout whose images are named NAME:TAG, or has a layout for each NAME.
func (f *Fetcher) Locate(reference string) (store *images.Store, name, tag string, err error) {
	remote, dir, rest := f.mirrored(reference)
	remote = strings.TrimPrefix(strings.TrimPrefix(remote, "https://"), "http://")
	host, name, tag, err := images.Split(cmp.Or(remote, reference))
	if err != nil {
		return nil, "", "", err
	}
	if remote == "" {
		name = strings.TrimPrefix(rest[:strings.IndexAny(rest+":", ":@")], "/")
		if own := filepath.Join(dir, name); images.IsLayout(own) {
			dir = own
			name = ""
		}
		return images.Layout(dir), name, tag, nil
	}
	if known, ok := f.registries.Load(host); ok {
		return known.(*images.Store), name, tag, nil
	}
	store, err = images.Registry(host, f.Client.Options)
	if err != nil {
		return nil, "", "", err
	}
	shared, _ := f.registries.LoadOrStore(host, store)
	return shared.(*images.Store), name, tag, nil
}

// Base returns a base image for one architecture, and pins it.
func (f *Fetcher) Base(ctx context.Context, reference, arch string) (*images.Artifact, error) {
	return f.baseOrCopy(ctx, reference, arch, f.Lock.Digest(reference))
}

// baseOrCopy prefers the registry's copy under copyKey to the origin, unless the cache has the whole image.
func (f *Fetcher) baseOrCopy(ctx context.Context, reference, arch, copyKey string) (*images.Artifact, error) {
	pinned := f.Lock.Digest(reference)
	if f.Recovery == nil || pinned == "" {
		return f.base(ctx, reference, arch, "")
	}
	isUncached := func(layer images.Blob) bool {
		_, cached := f.Cache.Get(layer.Digest.String())
		return !cached
	}
	// The manifest reaches the cache before the layers do.
	if _, cached := f.Cache.Get(pinned); cached {
		if image, err := f.base(ctx, reference, arch, ""); err == nil && !slices.ContainsFunc(image.Layers, isUncached) {
			return image, nil
		}
	}
	return f.base(ctx, reference, arch, copyKey)
}

// base asks Recovery first, if it has a key to ask for.
func (f *Fetcher) base(ctx context.Context, reference, arch, copyKey string) (*images.Artifact, error) {
	pinned, err := f.pinned(reference)
	if err != nil {
		return nil, err
	}
	store, name, tag, err := f.Locate(reference)
	if err != nil {
		return nil, err
	}
	var redirect func(oci.Blob) oci.Blob
	if copyKey != "" {
		redirect = f.Recovery.Base(ctx, copyKey)
	}
	image, digest, err := store.Base(ctx, f.Cache, name, cmp.Or(pinned, tag), arch)
	if pinned != "" && errors.Is(err, images.ErrMissing) { // Say what the tag has instead.
		image, digest, err = store.Base(ctx, f.Cache, name, tag, arch)
	}
	if errors.Is(err, images.ErrMissing) {
		return nil, problem.New("the base image %s cannot be found: %w", reference, err)
	}
	if err != nil {
		return nil, err
	}
	for i := 0; redirect != nil && i < len(image.Layers); i++ {
		image.Layers[i] = redirect(image.Layers[i])
	}
	return image, f.Lock.pin(reference, digest, store.Reference(name, tag))
}
