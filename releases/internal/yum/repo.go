// Package yum makes a folder of RPMs a repository that dnf and yum install from.
package yum

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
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

// File is a package. Path is where it can be read now, which need not be its place in the repository.
type File struct {
	Name, Path string
	store.Blob
	// Optional marks one that merely lies in the folder. The index leaves it out if hosts would refuse it.
	Optional bool
	Fixes    []Fix
}

// Repository is what a folder is to offer.
type Repository struct {
	Dir      string
	Packages []File
	// URL is where Dir is served. If it is empty, the .repo file keeps the one it has.
	URL string
	// Keys may have signed the packages. The key file gets those that did.
	Keys Keys
	// Revoked are keys whose packages the index leaves out.
	Revoked Keys
	// Key, if set, signs the index.
	Key *pgp.Key
	// Signed, if set, is metadata that one of Keys has signed. With no Key, it is used if it lists just the packages.
	Signed Metadata
	// NoSign allows unsigned packages, in a repository of which hosts check nothing.
	NoSign bool
	// Scratch says that no host uses the folder, so that its present state binds nothing.
	Scratch bool
}

// IsPackage reports whether a repository lists a file of this name.
func IsPackage(name string) bool {
	return strings.HasSuffix(name, ".rpm") && !strings.HasSuffix(name, ".src.rpm") && !strings.HasSuffix(name, ".nosrc.rpm")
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

// Plan is a repository that hosts can use, and that is not written yet.
type Plan struct {
	dir           string
	metadata      Metadata
	settings      settings
	keys, oldKeys Keys
}

// Plan makes the metadata, and fails if hosts could not use the result. It writes nothing.
// The caller holds the folder's lock until it has written the plan.
func (r Repository) Plan(ctx context.Context) (*Plan, error) {
	packages, err := describeAll(ctx, r.Packages)
	if err != nil {
		return nil, err
	}
	plan := &Plan{dir: r.Dir, oldKeys: readKeys(r.Dir)}
	var before served
	if !r.Scratch {
		before = readServed(r.Dir)
	}
	known := slices.Concat(r.Keys, plan.oldKeys)
	if r.Key != nil {
		known = slices.Insert(known, 0, string(r.Key.Public))
	}
	packages = r.withoutRevoked(ctx, packages)
	unsigned := slices.IndexFunc(packages, func(p described) bool { return p.signer == 0 && !p.optional })
	if unsigned >= 0 {
		if err := r.mayListUnsigned(packages[unsigned].name(), before); err != nil {
			return nil, err
		}
		r.Signed = nil
	} else {
		packages = r.withoutRefused(ctx, packages, known)
	}
	if err := r.refuseMixedDists(packages); err != nil {
		return nil, err
	}
	if plan.metadata, err = r.metadata(ctx, packages, before); err != nil {
		return nil, err
	}
	warnOfLostFixes(ctx, packages)
	signers := []uint64{plan.metadata.signer()}
	for _, p := range packages {
		if !slices.Contains(signers, p.signer) {
			signers = append(signers, p.signer)
		}
	}
	plan.keys = known.only(signers)
	plan.settings = settings{
		url:        cmp.Or(r.URL, keptURL(r.Dir), (&url.URL{Scheme: "file", Path: r.Dir}).String()),
		checkRPMs:  unsigned < 0 && len(plan.keys) > 0,
		checkIndex: plan.metadata.Signed(),
	}
	return plan, r.refuseUnknownToHosts(plan, signers, before)
}

// metadata signs a new index, or else takes a signed one that lists just the packages and their fixes.
func (r Repository) metadata(ctx context.Context, packages []described, before served) (Metadata, error) {
	fresh, err := newMetadata(ctx, packages, r.Key, func(lists []indexEntry) int64 { return revision(r.Dir, lists) })
	if err != nil || r.Key != nil {
		return fresh, err
	}
	digests := map[string]string{}
	for _, p := range packages {
		digests[p.name()] = p.primary.Checksum.digest()
	}
	for _, signed := range []Metadata{r.Signed, before.metadata} {
		listed, err := signed.Packages()
		if err == nil && maps.Equal(listed, digests) && signed.advisesAs(fresh) && r.Keys.Signed(signed) && !r.Revoked.Signed(signed) {
			return signed, nil
		}
	}
	if before.checkIndex {
		return nil, problem.In(r.Dir, "%w", ErrIndexNeedsKey).Hint("give the RPM key to `repo --rpm-key` or `build --rpm-key`, or write to another folder")
	}
	return fresh, nil
}

// Write writes the metadata, the key file and the .repo file, in such an order that a client can install at every moment.
func (p *Plan) Write(ctx context.Context) error {
	if p.settings.checkRPMs && p.settings.keyURL() == hostKeyURL {
		progress.Notef(ctx, "%s has no TLS, so hosts do not fetch its keys: copy %s to %s on each", p.settings.url, filepath.Join(p.dir, keyName), hostKeyPath)
	}
	previous, _ := ReadMetadata(p.dir) // Damaged metadata serves no client.
	both := slices.Clone(p.keys)
	for _, key := range p.oldKeys {
		if !slices.Contains(both, key) {
			both = append(both, key)
		}
	}
	if err := both.write(p.dir); err != nil {
		return err
	}
	meanwhile := p.settings
	meanwhile.checkIndex = p.settings.checkIndex && (previous == nil || previous.Signed())
	if err := meanwhile.write(p.dir); err != nil {
		return err
	}
	if err := p.metadata.install(p.dir, previous); err != nil {
		return err
	}
	return errors.Join(p.settings.write(p.dir), p.keys.write(p.dir))
}

// Remove removes what Write wrote, the index first.
func Remove(dir string) error {
	err := os.RemoveAll(filepath.Join(dir, MetadataDir, IndexName))
	for _, name := range []string{MetadataDir, nextDir, keyName, RepoName} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	return err
}
