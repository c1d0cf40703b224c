package releases

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/pgp"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// Merging says where the merged release goes, and what signs it.
type Merging struct {
	Out string
	// Name, if set, replaces the parts' name. Keep, if set, gets a copy of the record.
	Name, Keep string
	// Repo makes the RPMs' folder a yum repository, signed with RPMKey.
	Repo   bool
	RPMKey *pgp.Key
	// Key must be the one that signed the parts, and nil if none did.
	Key *images.Key
}

// Merge gathers parts into the output folder that one build of them all would
// have made. It uses no network, and writes the record last.
func Merge(ctx context.Context, parts []*Release, m Merging) (*Record, error) {
	for _, part := range parts {
		if err := m.admit(part); err != nil {
			return nil, err
		}
	}
	record, err := joinRecords(parts, m.Name)
	if err != nil {
		return nil, err
	}
	for _, rpm := range record.RPMs() {
		if m.Repo && rpm.SignedBy != "" && (m.RPMKey == nil || m.RPMKey.Fingerprint() != rpm.SignedBy) {
			return nil, problem.Usage("the repository needs the key that signed %s, %s", rpm.File, rpm.SignedBy).Hint("pass it as --rpm-key")
		}
	}
	copies := []string{filepath.Join(m.Out, RecordName)}
	if m.Keep != "" {
		if err := record.MayReplace(m.Keep); err != nil {
			return nil, err
		}
		copies = append(copies, m.Keep)
	}
	found := gathered{files: map[string]store.File{}, rendered: map[string][]byte{}, images: map[string]laidOut{}}
	for _, part := range parts {
		if err := errors.Join(found.addFiles(ctx, part), found.addRendered(part), found.addImages(ctx, part, m.Key)); err != nil {
			return nil, err
		}
	}
	if err := found.write(ctx, record, m); err != nil {
		return nil, err
	}
	for _, file := range copies {
		if err := record.Save(file, m.Key); err != nil {
			return nil, err
		}
	}
	return record, nil
}

// admit lets the key vouch only for what it has signed already.
func (m Merging) admit(part *Release) error {
	switch {
	case part.BuiltFor != nil:
		return problem.In(part.Path, "is a promoted record").Hint("merge the parts as they were built, and promote the result")
	case part.Key == "" && m.Key == nil:
		return nil
	case part.Key == "":
		return problem.In(part.Path, "is not signed, so the key cannot vouch for it").Hint("build every part with --key, or merge with --no-sign")
	case m.Key != nil && part.Key == store.Digest(m.Key.PEM):
		return part.CheckSignature(m.Key.PublicKey)
	case part.DryRun:
		return problem.In(part.Path, "is a dry run, signed with a key that merge does not have").
			Hint("each dry run makes a throwaway key: run `caasrel keygen`, and pass that --key to every part and to merge")
	case m.Key == nil:
		return problem.In(part.Path, "is signed, and merge has no key").Hint("pass the parts' key as --key")
	}
	return problem.In(part.Path, "is signed with another key").Hint("pass the same --key to every part and to merge")
}

const fetchPartAgain = "copy the part's whole output folder from where it was built"
