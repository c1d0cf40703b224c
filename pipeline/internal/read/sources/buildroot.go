package sources

import (
	"context"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// RootImage returns a build root's image for one architecture, and pins it.
func (f *Fetcher) RootImage(ctx context.Context, reference, arch string) (*images.Artifact, error) {
	return f.baseOrCopy(ctx, reference, arch, releases.RootCopyKey(f.Lock.Digest(reference), arch))
}

// RootRPM returns a locked RPM of a build root.
func (f *Fetcher) RootRPM(ctx context.Context, address string) (store.File, error) {
	if f.Lock.Digest(address) == "" {
		// To pin it here would skip the check of its signature.
		return store.File{}, problem.New("%s has no digest in %s", address, workspace.LockName).Hint("run `caasrel lock`")
	}
	return f.get(ctx, f.withLogin(address), address)
}

// withLogin gives a URL the login of its repository, which the lock does not hold.
func (f *Fetcher) withLogin(address string) string {
	target, err := url.Parse(address)
	if err != nil {
		return address
	}
	for _, root := range f.Workspace.Config.BuildRoots {
		for _, repo := range root.Repos {
			prefix, _, _ := strings.Cut(repo["baseurl"], "$")
			base, err := url.Parse(prefix)
			if err != nil || base.Host != target.Host || !strings.HasPrefix(address, redact.WithoutUser(prefix)) {
				continue
			}
			if target.User = base.User; repo["username"] != "" {
				target.User = url.UserPassword(repo["username"], repo["password"])
			}
			if target.User != nil {
				return target.String()
			}
		}
	}
	return address
}

// PinRootRPM pins a file that dnf has accepted to one of the URLs that may hold it, and returns that.
func (f *Fetcher) PinRootRPM(ctx context.Context, file store.File, addresses []string, update bool) (string, error) {
	address := addresses[len(addresses)-1]
	for _, other := range addresses[:len(addresses)-1] {
		if found, _, err := f.download(ctx, f.withLogin(other), other, ""); err == nil && found.Digest == file.Digest {
			address = other
			break
		}
	}
	if update {
		f.Lock.Forget(address)
	}
	return address, f.Lock.pin(address, file.Digest, "its repository")
}

// Mirrored returns where a URL leads: to another URL, or else to a path.
func (f *Fetcher) Mirrored(address string) (remote, path string) {
	remote, dir, rest := f.mirrored(address)
	if remote != "" {
		return remote, ""
	}
	return "", filepath.Join(dir, filepath.Clean("/"+rest))
}

// pruneRootLocks drops the entries of specs and distributions that no longer have a build root.
func (f *Fetcher) pruneRootLocks() {
	w := f.Workspace
	inRoot := map[string]bool{}
	for _, target := range f.Release.AllTargets() {
		for _, c := range target.All() {
			inRoot[w.SpecName(c.Spec.Path)] = inRoot[w.SpecName(c.Spec.Path)] || c.WantsRoot
		}
	}
	for name, targets := range w.RootLocks {
		maps.DeleteFunc(targets, func(target string, _ workspace.RootLock) bool {
			dist, _, _ := strings.Cut(target, ".")
			return w.Config.BuildRoots[dist].Image == ""
		})
		if !inRoot[name] || len(targets) == 0 {
			delete(w.RootLocks, name)
		}
	}
}

// rootSources returns the images and RPMs of all locked build roots.
func (f *Fetcher) rootSources() (all []string) {
	for _, targets := range f.Workspace.RootLocks {
		for target, lock := range targets {
			dist, _, _ := strings.Cut(target, ".")
			all = slices.Concat(all, lock.RPMs, []string{f.Workspace.Config.BuildRoots[dist].Image})
		}
	}
	return all
}
