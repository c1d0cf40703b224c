package yum

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// ErrIndexNeedsKey refuses to replace a signed index by an unsigned one.
var ErrIndexNeedsKey = errors.New("hosts check the signature of this repository's index, and there is no key to sign the new one")

// served is a repository as hosts know it from an earlier run.
type served struct {
	metadata              Metadata
	keys                  Keys
	checkRPMs, checkIndex bool
	// keysByHand is set if hosts have a copy of the key file, and do not fetch it.
	keysByHand bool
}

func readServed(dir string) served {
	options, _, _ := readOptions(dir) // A new folder has none.
	metadata, _ := ReadMetadata(dir)  // Damaged metadata is replaced.
	_, noSignature := os.Stat(filepath.Join(dir, MetadataDir, signatureName))
	return served{
		metadata:   metadata,
		keys:       readKeys(dir),
		checkRPMs:  isOn(options["gpgcheck"]),
		checkIndex: isOn(options["repo_gpgcheck"]) || noSignature == nil,
		keysByHand: options["gpgkey"] == hostKeyURL,
	}
}

// WantsSignedIndex reports whether the hosts of the repository in dir check its index.
func WantsSignedIndex(dir string) bool { return readServed(dir).checkIndex }

func (r Repository) mayListUnsigned(name string, before served) error {
	if r.Key != nil || before.checkRPMs || before.checkIndex {
		return problem.In(r.Dir, "the repository is signed, and its hosts would refuse the unsigned %s", name).
			Hint("run `build --rpm-key`, after a bump if it is published; or write to another folder, with `repo --no-sign`")
	}
	if !r.NoSign {
		return problem.In(r.Dir, "%s is not signed, so hosts would install from this repository unchecked", name).
			Hint("run `build --rpm-key`, after a bump if it is published; or allow that with `build --no-sign`, `repo --no-sign` or `import --no-sign`")
	}
	return nil
}

func (r Repository) withoutRevoked(ctx context.Context, packages []described) []described {
	ring := r.Revoked.Ring()
	return slices.DeleteFunc(packages, func(p described) bool {
		revoked := len(ring.KeysById(p.signer)) > 0
		if revoked {
			progress.Notef(ctx, "warning: the index leaves out %s, which a revoked key signed: remove it", filepath.Join(r.Dir, p.name()))
		}
		return revoked
	})
}

// withoutRefused leaves out the optional packages that gpgcheck=1 would refuse, since one would stop a whole upgrade.
func (r Repository) withoutRefused(ctx context.Context, packages []described, known Keys) []described {
	ring := known.Ring()
	return slices.DeleteFunc(packages, func(p described) bool {
		if !p.optional || len(ring.KeysById(p.signer)) > 0 {
			return false
		}
		path := filepath.Join(r.Dir, p.name())
		if p.signer == 0 {
			progress.Notef(ctx, "warning: the index leaves out %s, which is unsigned: remove it", path)
		} else {
			progress.Notef(ctx, "warning: the index leaves out %s: remove it, or add the public key %016X, which signed it, to %s", path, p.signer, keyName)
		}
		return true
	})
}

// refuseUnknownToHosts fails for a signer whose key would not reach a host that has an earlier release.
func (r Repository) refuseUnknownToHosts(plan *Plan, signers []uint64, before served) error {
	if r.Scratch || !plan.settings.checkRPMs {
		return nil
	}
	imported := []Keys{before.keys}
	for _, key := range r.Keys {
		imported = append(imported, Keys{key})
	}
	for _, signer := range signers {
		for _, key := range plan.keys.Ring().KeysById(signer) {
			for _, keys := range imported {
				if err := pgp.CheckSubkey(key.Entity.PrimaryKey, signer, keys.Ring()); err != nil {
					return problem.Locate(err, problem.Pos{File: r.Dir})
				}
			}
			if before.keysByHand && plan.settings.keyURL() == hostKeyURL && len(before.keys) > 0 && !before.keys.has(key.Entity) {
				return problem.In(r.Dir, "its hosts fetch no keys over plain HTTP, so they would lack the new key %X", key.Entity.PrimaryKey.Fingerprint).
					Hint("append that public key to %s in this folder, copy the file to %s on each host, and run the command again", keyName, hostKeyPath)
			}
		}
	}
	return nil
}

// distTag finds the usual values of %{?dist} in a release.
var distTag = regexp.MustCompile(`[._+]((?:el|fc|amzn|azl|mga|oe|ph|sles?|suse)\d+)`)

// DistOf returns the distribution that a package's release names, such as el9 for 1.el9_4, or "".
func DistOf(release string) string {
	if match := distTag.FindStringSubmatch(release); match != nil {
		return match[1]
	}
	return ""
}

// refuseMixedDists fails if one package is there for two distributions.
func (r Repository) refuseMixedDists(packages []described) error {
	if r.Scratch {
		return nil
	}
	first := map[string]described{}
	for _, p := range packages {
		if p.dist() == "" {
			continue
		}
		other, known := first[p.primary.Name]
		if !known {
			first[p.primary.Name] = p
		} else if other.dist() != p.dist() {
			return problem.In(r.Dir, "%s and %s are for different distributions, and dnf would give every host the higher one", other.name(), p.name()).
				Hint("use `build --dist`, which gives each distribution a repository; or write to another folder")
		}
	}
	return nil
}
