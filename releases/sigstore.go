package releases

import (
	"context"
	"os"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/safefile"
)

// SigstoreSuffix is added to a record's path for its sigstore bundle. It does not
// end in .json, since every such file in releases/ is read as a record.
const SigstoreSuffix = ".sigstore"

// addSigstoreBundle puts the record's signature in a sigstore bundle too, if one
// of the keys made it. That takes no private key, so a bundle that travels is
// made anew from the signature that was verified.
func (d *Draft) addSigstoreBundle(keys ...*images.PublicKey) (err error) {
	signed := d.Record.asSigned().encode()
	for _, key := range keys {
		if key.Signed(signed, string(d.signature)) {
			d.sigstoreBundle, err = images.BlobBundle(key, signed, string(d.signature))
			return err
		}
	}
	return nil
}

// saveSigstoreBundle writes the bundle of the record at path, or removes that of an earlier one.
func (d *Draft) saveSigstoreBundle(path string) error {
	if d.sigstoreBundle == nil {
		_ = os.Remove(path + SigstoreSuffix)
		return nil
	}
	return safefile.WriteSynced(path+SigstoreSuffix, d.sigstoreBundle, 0o644)
}

// keepSigstoreBundle gives the draft of a release a bundle if the release has them.
func (r *Release) keepSigstoreBundle(ctx context.Context, d *Draft, keys []*images.PublicKey) error {
	bundled, err := r.hasSigstoreBundles(ctx, d)
	if err != nil || !bundled {
		return err
	}
	return d.addSigstoreBundle(keys...)
}

func (r *Release) hasSigstoreBundles(ctx context.Context, d *Draft) (bool, error) {
	if !r.inRegistry {
		_, err := os.Stat(r.Path + SigstoreSuffix)
		return err == nil, nil
	}
	// A registry keeps no file beside the record, so an image tells, or else the record's manifest.
	if all := r.Images(); len(all) > 0 {
		return r.store.HasBundles(ctx, all[0].Name, all[0].Digest)
	}
	artifact, err := d.artifact()
	if err != nil {
		return false, err
	}
	return r.store.HasBundles(ctx, IndexRepository, artifact.Digest())
}
