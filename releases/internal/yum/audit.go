package yum

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// Audit is what a repository is checked against.
type Audit struct {
	Dir string
	// Packages are those of one release, by file name. The index need not list them.
	Packages map[string]Package
	// Trusted are the keys that a trusted record names, and Named those that any record does.
	Trusted, Named Keys
}

// Package is what a record says of an RPM. SignedBy is a fingerprint, or empty.
type Package struct {
	Digest, SignedBy string
	Fixes            []Fix
}

// Fault is what is wrong with one file, which is named by its path from the repository.
type Fault struct {
	File string
	Err  error
}

const indexPath = MetadataDir + "/" + IndexName

func fault(file, format string, args ...any) Fault {
	return Fault{file, problem.New(format, args...).Hint("restore it, or write the repository again")}
}

// Run checks the index, its advisories, its signature, the key file and the .repo file. A folder with no metadata passes.
func (a Audit) Run(ctx context.Context) (faults []Fault) {
	if _, err := os.Stat(filepath.Join(a.Dir, MetadataDir)); err != nil {
		return nil
	}
	metadata, err := ReadMetadata(a.Dir)
	if err != nil {
		return []Fault{fault(indexPath, "%w", err)}
	}
	if metadata == nil {
		return []Fault{fault(indexPath, "%w", fs.ErrNotExist)}
	}
	listed, err := metadata.Packages()
	if err != nil {
		return []Fault{fault(indexPath, "%w", err)}
	}
	keys := readKeys(a.Dir)
	if metadata.Signed() && !keys.Signed(metadata) {
		faults = append(faults, fault(indexPath, "it is not signed by a key in %s", keyName))
	}
	signedRPMs, unsignedRPMs := false, false
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		ours, known := a.Packages[name]
		if !known {
			continue
		}
		if ours.Digest != listed[name] {
			faults = append(faults, fault(indexPath, "it lists %s with another digest than the record", name))
		}
		if ours.SignedBy == "" {
			unsignedRPMs = true
			continue
		}
		signedRPMs = true
		if !slices.ContainsFunc(keys, func(key string) bool { return pgp.Holds([]byte(key), ours.SignedBy) }) {
			faults = append(faults, fault(keyName, "it lacks the key that signed %s", name))
		}
	}
	// A repository that lists an unsigned package is one of which hosts check nothing.
	signedRPMs = signedRPMs && !unsignedRPMs
	if signedRPMs && !metadata.Signed() {
		progress.Notef(ctx, "warning: the index in %s is not signed, so dnf checks only the packages", a.Dir)
	}
	return slices.Concat(faults, a.checkFixes(metadata), a.checkKeys(ctx, keys, metadata), a.checkSettings(signedRPMs, metadata.Signed()))
}

func (a Audit) checkFixes(metadata Metadata) []Fault {
	missing, err := metadata.MissingFixes(a.Packages)
	if err != nil {
		return []Fault{fault(indexPath, "its list of advisories cannot be read: %w", err)}
	}
	if len(missing) > 0 {
		return []Fault{fault(indexPath, "it does not tell dnf of the record's fix for %s", strings.Join(missing, ", "))}
	}
	return nil
}

// checkKeys looks for keys that dnf would import and no trusted record names.
// One that another record names may be a later release's, so it gets only a warning.
func (a Audit) checkKeys(ctx context.Context, keys Keys, metadata Metadata) (faults []Fault) {
	for _, key := range keys {
		ring := Keys{key}.Ring()
		if len(ring) == 0 {
			faults = append(faults, fault(keyName, "it holds a key that cannot be read"))
		}
		for _, entity := range ring {
			id := entity.PrimaryKey.KeyId
			switch {
			case a.Trusted.has(entity):
			case a.Named.has(entity):
				progress.Notef(ctx, "warning: %s holds the key %016X, which no record with a trusted signature names", filepath.Join(a.Dir, keyName), id)
			case a.uses(openpgp.EntityList{entity}, metadata):
				err := problem.New("it holds the key %016X, which signs something here and which no record names", id).
					Hint("restore the record of the release that it signed, or remove the key and its packages")
				faults = append(faults, Fault{keyName, err})
			default:
				faults = append(faults, fault(keyName, "it holds the key %016X, which no record names and nothing here needs", id))
			}
		}
	}
	return faults
}

func (keys Keys) has(entity *openpgp.Entity) bool {
	return slices.ContainsFunc(keys.Ring(), func(other *openpgp.Entity) bool {
		return bytes.Equal(other.PrimaryKey.Fingerprint, entity.PrimaryKey.Fingerprint)
	})
}

func (a Audit) uses(ring openpgp.EntityList, metadata Metadata) bool {
	return len(ring.KeysById(metadata.signer())) > 0 || slices.ContainsFunc(PackagesIn(a.Dir), func(name string) bool {
		h, err := readHeader(filepath.Join(a.Dir, name))
		return err == nil && len(ring.KeysById(h.signer())) > 0
	})
}

// checkSettings wants dnf to check every signature that there is, with the folder's key file.
func (a Audit) checkSettings(signedRPMs, signedIndex bool) (faults []Fault) {
	options, sections, err := readOptions(a.Dir)
	if err != nil {
		return []Fault{fault(RepoName, "%w", err)}
	}
	if sections != 1 {
		return []Fault{fault(RepoName, "it defines %d repositories, not one", sections)}
	}
	if signedRPMs && !isOn(options["gpgcheck"]) {
		faults = append(faults, fault(RepoName, "gpgcheck is off, and the packages are signed"))
	}
	if signedIndex && !isOn(options["repo_gpgcheck"]) {
		faults = append(faults, fault(RepoName, "repo_gpgcheck is off, and the index is signed"))
	}
	if !signedIndex && isOn(options["repo_gpgcheck"]) {
		faults = append(faults, fault(RepoName, "repo_gpgcheck is on, and %s is missing", signatureName))
	}
	want := settings{url: strings.TrimRight(options["baseurl"], "/")}.keyURL()
	if (signedRPMs || signedIndex) && options["gpgkey"] != want && options["gpgkey"] != hostKeyURL {
		faults = append(faults, fault(RepoName, "gpgkey is not %s", redact.WithoutSecrets(want)))
	}
	return faults
}
