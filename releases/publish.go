package releases

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/pgp"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
)

// RPMKey signs RPMs and a yum repository's index.
type RPMKey = pgp.Key

// Destination is where a release is published, and what signs it there.
type Destination struct {
	// Registry, if set, gets the images.
	Registry *images.Place
	// Dir, if set, is the output folder. It gets the files, and the images too if
	// the record names no registry.
	Dir string
	// Repo makes the folder's RPMs a yum repository.
	Repo bool
	// Named, if set, is the file that keeps the record under its name.
	Named string
	// Overwrite lets tags move.
	Overwrite bool
	// Key signs all that it has not signed yet. Either key may be nil.
	Key    *images.Key
	RPMKey *RPMKey
	// Cache, if set, spares reading the folder's files again.
	Cache *store.Store

	// trusted checks the signatures that were copied.
	trusted *images.PublicKey
}

// Publish puts a release in its destination. Every name is checked, and every
// file is written under a temporary name, before the first push. The record comes last.
func Publish(ctx context.Context, draft *Draft, to Destination) error {
	if err := to.checkNames(ctx, draft); err != nil {
		return err
	}
	staged, err := to.stage(ctx, draft)
	defer staged.discard()
	if err != nil {
		return err
	}
	if to.Registry != nil {
		if err := to.push(ctx, to.Registry, draft.Markers, draft.images(), to.Overwrite); err != nil {
			return err
		}
	}
	if to.Dir == "" {
		return nil
	}
	if err := to.fill(ctx, draft, staged); err != nil {
		return err
	}
	if to.Named != "" {
		if err := draft.save(to.Named, to.Key); err != nil {
			return err
		}
	}
	return draft.save(filepath.Join(to.Dir, RecordName), to.Key)
}

// checkNames refuses a draft that would give a name to other content.
func (to Destination) checkNames(ctx context.Context, draft *Draft) error {
	if to.Named != "" {
		if err := draft.Record.mayReplace(to.Named); err != nil {
			return err
		}
	}
	if to.Registry == nil || to.Overwrite || to.Key != nil {
		return nil
	}
	taken, err := parallel.Map(ctx, slices.Concat(draft.Markers, draft.images()), func(ctx context.Context, image DraftImage) (error, error) {
		current, err := to.Registry.Resolve(ctx, image.Name, image.Tag)
		if current == "" || current == image.Digest {
			return nil, err
		}
		return images.TagTaken(to.Registry.Reference(image.Name, image.Tag), current), nil
	})
	return cmp.Or(err, errors.Join(taken...))
}

// save writes the record, and beside it a signature that `cosign verify-blob` reads.
func (d *Draft) save(path string, key *images.Key) error {
	data := d.Record.encode()
	signature := d.signature
	if key != nil {
		signature, _ = os.ReadFile(path + SignatureSuffix)
	}
	if key != nil && !key.Signed(data, string(signature)) {
		text, err := key.Sign(data)
		if err != nil {
			return err
		}
		signature = []byte(text)
	}
	if signature == nil {
		_ = os.Remove(path + SignatureSuffix)
	} else if err := safefile.Write(path+SignatureSuffix, signature, 0o644); err != nil {
		return err
	}
	return safefile.Write(path, data, 0o644)
}
