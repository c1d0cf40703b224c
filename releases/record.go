// Package releases has the record of a release, and all that works from it with no
// workspace: to publish each name once, and to find, verify, compare, move and serve it.
package releases

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"

	"github.com/caasrel/caasrel/releases/internal/yum"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// FormatVersion is the newest format of records and exports.
const FormatVersion = 1

// The layout of an output folder.
const (
	RecordName      = "release.json"
	SignatureSuffix = ".sig"
	RPMDir          = "rpms"
	SourceRPMDir    = "srpms"
	LayoutDir       = "oci"
	RenderedDir     = "rendered"
	DryRunDir       = "dry-run"
	PublicKeyName   = "cosign.pub"
	RepoName        = yum.RepoName
)

// Record names everything in a release. It holds no time of day and no path of the
// machine, so that equal builds give equal records. To copy a release encodes its
// record again, so keep the fields in order, and omit a new one when it is empty.
type Record struct {
	Version int    `json:"version"`
	Name    string `json:"name,omitempty"`
	DryRun  bool   `json:"dryRun"`
	// Registry is empty if the images are in the layout beside the record.
	Registry string `json:"registry"`
	// BuiltFor is set on a promoted record, to the Registry that the signed original had.
	BuiltFor *string `json:"builtFor,omitempty"`
	// Key is the digest of the cosign public key, and empty if nothing is signed.
	Key string `json:"key,omitempty"`
	// RPMKey is the OpenPGP public key that the RPMs are signed with.
	RPMKey string `json:"rpmKey,omitempty"`
	// EarlierRPMKeys are the keys of reused RPMs that RPMKey did not sign.
	EarlierRPMKeys []string `json:"earlierRpmKeys,omitempty"`
	// RPMsApart is set if registries do not keep the RPMs.
	RPMsApart bool `json:"rpmsApart,omitempty"`
	// Commit is what the release was built from, if that was a git work tree.
	Commit *Commit `json:"commit,omitempty"`
	// Values is the digest of the template values, on which parts must agree.
	Values     string      `json:"values,omitempty"`
	Components []Component `json:"components"`
	// Unsigned is set by a build that leaves the signing to another job.
	Unsigned *Unsigned `json:"unsigned,omitempty"`
	// Lacks is set on a part. It lists the rest of the release that it is a part of.
	Lacks []Missing `json:"lacks,omitempty"`
}

// Commit is a git commit. Clean is false if the work tree differed from it.
type Commit struct {
	ID    string `json:"id"`
	Clean bool   `json:"clean"`
	// Date is the committer's, in RFC 3339.
	Date string `json:"date"`
}

// Images returns every image of the release.
func (r *Record) Images() (all []Image) {
	for _, c := range r.Components {
		all = append(all, c.Images...)
	}
	return all
}

// RPMs returns every binary package of the release.
func (r *Record) RPMs() (all []RPM) {
	for _, c := range r.Components {
		all = append(all, c.RPMs...)
	}
	return all
}

func (r *Record) encode() []byte {
	data, _ := json.MarshalIndent(r, "", "  ") // Strings and numbers cannot fail.
	return append(data, '\n')
}

// RPMKeys returns the public keys that the release's RPMs are signed with, armoured.
func (r *Record) RPMKeys() []string {
	if r.RPMKey == "" {
		return r.EarlierRPMKeys
	}
	return append([]string{r.RPMKey}, r.EarlierRPMKeys...)
}

// AddKeyOf lists the one of keys that signed a reused RPM, so that hosts can verify it.
func (r *Record) AddKeyOf(rpm RPM, keys []string) {
	for _, key := range keys {
		if pgp.Holds([]byte(key), rpm.SignedBy) && !slices.Contains(r.RPMKeys(), key) {
			r.EarlierRPMKeys = append(r.EarlierRPMKeys, key)
		}
	}
}

var nameForm = regexp.MustCompile(`^\w[\w.+-]*$`)

// IsName reports whether a release may have that name.
func IsName(name string) bool { return nameForm.MatchString(name) }

// Dists returns the distributions that the release names, in the order in which they were given.
func (r *Record) Dists() (dists []string) {
	// A component that is only for some of them does not show their order.
	widest := slices.Clone(r.Components)
	slices.SortStableFunc(widest, func(a, b Component) int { return b.distCount() - a.distCount() })
	for _, c := range widest {
		for _, build := range c.Builds {
			if build.Dist != "" && !slices.Contains(dists, build.Dist) {
				dists = append(dists, build.Dist)
			}
		}
	}
	return dists
}

func (c Component) distCount() int {
	dists := map[string]bool{}
	for _, build := range c.Builds {
		dists[build.Dist] = true
	}
	return len(dists)
}

// RPMDirs returns the folder of each distribution's RPMs, and of its debuginfo, by its path from the output folder.
func (r *Record) RPMDirs() (dirs []string) {
	for _, dist := range r.Dists() {
		dirs = append(dirs, path.Join(RPMDir, dist))
		if slices.ContainsFunc(r.RPMs(), func(rpm RPM) bool { return rpm.Debug && rpm.Dist == dist }) {
			dirs = append(dirs, path.Join(RPMDir, dist+yum.DebugSuffix))
		}
	}
	if len(dirs) == 0 {
		return []string{RPMDir}
	}
	return dirs
}

// Arches returns the architectures that the release was built for, by Go's names.
func (r *Record) Arches() []string {
	var arches []string
	for _, c := range r.Components {
		for _, build := range c.builds() {
			arches = append(arches, build.Arch)
		}
	}
	slices.Sort(arches)
	return slices.Compact(arches)
}
