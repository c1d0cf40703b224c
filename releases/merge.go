package releases

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// Merge gathers parts into the release that one build of them all would have
// made. name, if set, replaces theirs. The destination's key must be the one
// that signed the parts, and nil if none did.
func Merge(ctx context.Context, parts []*Release, name string, to Destination) (*Record, error) {
	for _, part := range parts {
		if err := admit(part, to.Key); err != nil {
			return nil, err
		}
	}
	record, err := joinRecords(parts, name)
	if err != nil {
		return nil, err
	}
	for _, rpm := range record.RPMs() {
		if to.Repo && rpm.SignedBy != "" && (to.RPMKey == nil || to.RPMKey.Fingerprint() != rpm.SignedBy) {
			return nil, problem.Usage("the repository needs the key that signed %s, %s", rpm.File, rpm.SignedBy).Hint("pass it as --rpm-key")
		}
	}
	if to.Key != nil {
		to.Trusted = append(to.Trusted, to.Key.PublicKey)
	}
	whole := NewDraft(record)
	for _, part := range parts {
		if err := whole.add(ctx, part, Trust{Keys: to.Trusted}); err != nil {
			return nil, err
		}
	}
	return Publish(ctx, *whole, to)
}

// admit lets the key vouch only for what it has signed already.
func admit(part *Release, key *images.Key) error {
	switch {
	case part.BuiltFor != nil:
		return problem.In(part.Path, "is a promoted record").Hint("merge the parts as they were built, and promote the result")
	case part.Key == "" && key == nil:
		return nil
	case part.Key == "":
		return problem.In(part.Path, "is not signed, so the key cannot vouch for it").Hint("build every part with --key, or merge with --no-sign")
	case key != nil && part.Key == store.Digest(key.PEM):
		return part.checkSignature(key.PublicKey)
	case part.DryRun:
		return problem.In(part.Path, "is a dry run, signed with a key that merge does not have").
			Hint("each dry run makes a throwaway key: run `caasrel keygen`, and pass that --key to every part and to merge")
	case key == nil:
		return problem.In(part.Path, "is signed, and merge has no key").Hint("pass the parts' key as --key")
	}
	return problem.In(part.Path, "is signed with another key").Hint("pass the same --key to every part and to merge")
}

// add verifies what a part's folder holds, and adds it to the draft. Images in a registry stay there.
func (d *Draft) add(ctx context.Context, part *Release, trust Trust) error {
	held := *part
	if part.Registry != "" {
		held.Record = part.withoutImages()
	}
	if err := held.verifyContent(ctx, verifying{Trust: trust}).Err(); err != nil {
		return problem.In(part.Path, "%w", err).Hint("copy the part's whole output folder from where it was built")
	}
	draft, err := held.draft(ctx)
	if err != nil {
		return err
	}
	maps.Copy(d.Files, draft.Files)
	maps.Copy(d.Images, draft.Images)
	return d.addRendered(part)
}

func (r *Record) withoutImages() *Record {
	rest := r.at(r.Registry)
	for i := range rest.Components {
		rest.Components[i].Images = nil
	}
	return rest
}

func (d *Draft) addRendered(part *Release) error {
	root := os.DirFS(part.Dir)
	return fs.WalkDir(root, RenderedDir, func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		if other, ok := d.Rendered[name]; ok && !bytes.Equal(data, other) {
			return problem.In(filepath.Join(part.Dir, name), "differs from an earlier part's").Hint("build every part from the same commit, into an empty folder")
		}
		d.Rendered[name] = data
		return nil
	})
}
