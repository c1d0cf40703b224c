package releases

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/internal/yum"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// yumIndexDir keeps, in an output folder, the yumIndex of each release.
const yumIndexDir = "yum-indexes"

// yumIndex has signed metadata of just one release's RPMs, for each of its RPMDirs. It is made along
// with the release, so that a site or a rollback gets a signed repository with no private key.
// The record does not list it: the RPM key that the record names vouches for it.
type yumIndex map[string]yum.Metadata

func (index yumIndex) encode() []byte {
	data, _ := json.Marshal(index) // Strings and bytes cannot fail.
	return data
}

// files returns the content of each file, by its path from the output folder.
func (index yumIndex) files() map[string][]byte {
	files := map[string][]byte{}
	for dir, metadata := range index {
		for name, data := range metadata {
			files[path.Join(dir, yum.MetadataDir, name)] = data
		}
	}
	return files
}

// allRPMsSigned reports whether the release has packages, and all of them are signed.
func (r *Record) allRPMsSigned() bool {
	rpms := r.RPMs()
	return len(rpms) > 0 && !slices.ContainsFunc(rpms, RPM.isUnsigned)
}

func (r RPM) isUnsigned() bool { return r.SignedBy == "" }

func (r *Record) hasRPMKey(key *pgp.Key) bool {
	return slices.ContainsFunc(r.RPMKeys(), func(public string) bool { return pgp.Holds([]byte(public), key.Fingerprint()) })
}

// signIndex makes the release's index. pathOf tells where a file of the output folder can be read.
func (r *Record) signIndex(ctx context.Context, key *pgp.Key, pathOf func(file string) string) (yumIndex, error) {
	index := yumIndex{}
	for _, dir := range r.RPMDirs() {
		metadata, err := yum.SignedMetadata(ctx, r.yumFiles(dir, pathOf), key)
		if err != nil {
			return nil, err
		}
		index[dir] = metadata
	}
	return index, nil
}

// yumIndexPath is the same for all releases with these RPMs, these fixes and this key.
func (r *Record) yumIndexPath(out string) string {
	identity := []byte(r.RPMKey)
	for _, dir := range r.RPMDirs() {
		identity = fmt.Append(identity, dir, r.packagesIn(dir)) // It prints a map in the order of its keys.
	}
	for _, c := range r.Components {
		for _, fix := range c.Fixes {
			identity = fmt.Append(identity, c.Name, fix)
		}
	}
	return filepath.Join(out, yumIndexDir, store.Hex(store.Digest(identity))[:16]+".json")
}

// decodeIndex returns nil unless data is an index of just the release's RPMs, signed by one of its keys.
func (r *Record) decodeIndex(data []byte) yumIndex {
	var stored yumIndex
	if json.Unmarshal(data, &stored) != nil {
		return nil
	}
	index := yumIndex{}
	for _, dir := range r.RPMDirs() {
		metadata, err := stored[dir].Checked()
		if err != nil || r.checkMetadata(metadata, dir) != nil {
			return nil
		}
		index[dir] = metadata
	}
	return index
}

func (r *Record) checkMetadata(metadata yum.Metadata, dir string) error {
	if !yum.Keys(r.RPMKeys()).Signed(metadata) {
		return fmt.Errorf("%s is not signed by the release's RPM key", yum.IndexName)
	}
	listed, err := metadata.Packages()
	if err != nil {
		return err
	}
	if !maps.Equal(listed, r.packagesIn(dir)) {
		return fmt.Errorf("%s is for other RPMs than this release's", yum.IndexName)
	}
	missing, err := metadata.MissingFixes(r.yumPackages(dir))
	if len(missing) > 0 {
		return fmt.Errorf("%s lacks this release's fix for %s", yum.IndexName, missing[0])
	}
	return err
}

// indexInFolder returns the index that an output folder keeps for the release, or nil.
func (r *Record) indexInFolder(out string) yumIndex {
	if out == "" {
		return nil
	}
	data, _ := safefile.Read(r.yumIndexPath(out)) // Without it there is no index.
	return r.decodeIndex(data)
}

// indexInRegistry returns the index that is kept under the release's name, or nil.
func (r *Release) indexInRegistry(ctx context.Context) (yumIndex, error) {
	if r.inFolder || r.Name == "" || !r.allRPMsSigned() {
		return nil, nil
	}
	m, err := (&index{registry: r.store}).peek(ctx, releaseTag(r.Name))
	if m == nil || err != nil {
		return nil, err
	}
	data, err := m.layer(ctx, yumIndexAnnotation)
	if errors.Is(err, images.ErrMissing) {
		return nil, nil // It has a date, so no build can put it back. The RPM key can sign another.
	}
	return r.decodeIndex(data), err
}

// signedIndex returns the release's index from its folder or its registry. It is nil
// if there is none, as for a release that was merged with no RPM key.
func (r *Release) signedIndex(ctx context.Context) (yumIndex, error) {
	if index := r.indexInFolder(r.Dir); index != nil {
		return index, nil
	}
	return r.indexInRegistry(ctx)
}
