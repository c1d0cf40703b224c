// Package yum makes a folder of RPMs a repository that dnf and yum install from.
package yum

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// The files that a repository has besides its RPMs.
const (
	MetadataDir = "repodata"
	keyName     = "RPM-GPG-KEY-caasrel"
	RepoName    = "caasrel.repo"
)

// Hasher returns a file with its digest.
type Hasher func(ctx context.Context, path string) (store.File, error)

// Repository is what a folder is to offer.
type Repository struct {
	Dir string
	// Packages are the names of the files in Dir to list.
	Packages []string
	// URL is where Dir is served. If it is empty, the .repo file keeps the one it has.
	URL string
	// Keys may have signed the packages. The key file gets those that did.
	Keys Keys
	// Revoked are keys whose packages the index leaves out.
	Revoked Keys
	// Key, if set, signs the index.
	Key *pgp.Key
	// Metadata, if set, describes Packages already.
	Metadata Metadata
	Hash     Hasher
}

// IsPackage reports whether a repository lists a file of this name.
func IsPackage(name string) bool {
	return strings.HasSuffix(name, ".rpm") && !strings.HasSuffix(name, ".src.rpm")
}

// PackagesIn returns the names of all packages in dir.
func PackagesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if IsPackage(e.Name()) {
			names = append(names, e.Name())
		}
	}
	return names
}

// Write writes the metadata, the key file and the .repo file. The caller holds the folder's lock.
func (r Repository) Write(ctx context.Context) (err error) {
	packages, err := parallel.Map(ctx, slices.Sorted(slices.Values(r.Packages)), func(ctx context.Context, name string) (described, error) {
		return describe(ctx, r.Hash, filepath.Join(r.Dir, name))
	})
	if err != nil {
		return err
	}
	packages = r.withoutRevoked(ctx, packages)
	metadata := r.Metadata
	if metadata == nil {
		if metadata, err = newMetadata(ctx, r.Dir, packages, r.Key); err != nil {
			return err
		}
	}
	var signers []uint64
	for _, p := range packages {
		if p.signer != 0 && !slices.Contains(signers, p.signer) {
			signers = append(signers, p.signer)
		}
	}
	present := readKeys(r.Dir)
	known := slices.Concat(r.Keys, present)
	if r.Key != nil {
		known = slices.Insert(known, 0, string(r.Key.Public))
	}
	keys := known.only(append([]uint64{metadata.signer()}, signers...))
	if len(signers) > 0 {
		r.warnOfSigners(ctx, packages, keys)
	}
	r.warnOfDists(ctx, packages)
	s := settings{
		url:       cmp.Or(r.URL, keptURL(r.Dir), (&url.URL{Scheme: "file", Path: r.Dir}).String()),
		checkRPMs: len(signers) > 0, checkIndex: metadata.Signed(),
	}
	return r.replace(ctx, metadata, s, keys, present)
}

func (r Repository) withoutRevoked(ctx context.Context, packages []described) []described {
	ring := r.Revoked.Ring()
	return slices.DeleteFunc(packages, func(p described) bool {
		revoked := len(ring.KeysById(p.signer)) > 0
		if revoked {
			progress.Notef(ctx, "warning: the index leaves out %s, which a revoked key signed: remove it", filepath.Join(r.Dir, p.primary.Location.Href))
		}
		return revoked
	})
}

// replace writes in such an order that a client can install at every moment.
func (r Repository) replace(ctx context.Context, metadata Metadata, s settings, keys, oldKeys Keys) error {
	previous, _ := ReadMetadata(r.Dir) // Damaged metadata serves no client.
	if previous.Signed() && !metadata.Signed() {
		progress.Notef(ctx, "warning: the index in %s is no longer signed, so hosts with repo_gpgcheck=1 need the new %s", r.Dir, RepoName)
	}
	both := slices.Clone(keys)
	for _, key := range oldKeys {
		if !slices.Contains(both, key) {
			both = append(both, key)
		}
	}
	if err := both.write(r.Dir); err != nil {
		return err
	}
	meanwhile := s
	meanwhile.checkIndex = s.checkIndex && (previous == nil || previous.Signed())
	if err := meanwhile.write(r.Dir); err != nil {
		return err
	}
	if err := metadata.install(r.Dir, previous); err != nil {
		return err
	}
	return errors.Join(s.write(r.Dir), keys.write(r.Dir))
}

// warnOfSigners names each package that gpgcheck=1 will refuse.
func (r Repository) warnOfSigners(ctx context.Context, packages []described, keys Keys) {
	ring := keys.Ring()
	for _, p := range packages {
		path := filepath.Join(r.Dir, p.primary.Location.Href)
		if p.signer == 0 {
			progress.Notef(ctx, "warning: %s is unsigned among signed packages, so dnf will refuse it", path)
		} else if len(ring.KeysById(p.signer)) == 0 {
			progress.Notef(ctx, "warning: dnf will refuse %s: add the public key %016X, which signed it, to %s", path, p.signer, keyName)
		}
	}
}

// distTag finds the usual values of %{?dist} in a release.
var distTag = regexp.MustCompile(`[._+]((?:el|fc|amzn|azl|mga|oe|ph|sles?|suse)\d+)`)

func (r Repository) warnOfDists(ctx context.Context, packages []described) {
	var dists []string
	for _, p := range packages {
		if match := distTag.FindStringSubmatch(p.primary.Version.Release); match != nil && !slices.Contains(dists, match[1]) {
			dists = append(dists, match[1])
		}
	}
	if len(dists) > 1 {
		progress.Notef(ctx, "warning: %s mixes the distributions %s, and dnf takes the highest version of any: use `build --dist`, which gives each a repository",
			r.Dir, strings.Join(dists, " and "))
	}
}

// Remove removes what Write wrote, the index first.
func Remove(dir string) error {
	err := os.RemoveAll(filepath.Join(dir, MetadataDir, IndexName))
	for _, name := range []string{MetadataDir, nextDir, keyName, RepoName} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	return err
}
