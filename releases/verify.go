package releases

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/pgp"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

const fetchAgain = "get it again from where it was built"

// Fault is one thing that is wrong with one artifact.
type Fault struct {
	Artifact string
	Err      error
}

func (f Fault) Error() string { return f.Artifact + ": " + f.Err.Error() }
func (f Fault) Unwrap() error { return f.Err }

// Faults are all that is wrong with a release.
type Faults []Fault

// Err returns the faults as one error, or nil.
func (faults Faults) Err() error {
	var errs []error
	for _, f := range faults {
		errs = append(errs, f)
	}
	return errors.Join(errs...)
}

func (faults *Faults) add(artifact string, errs ...error) {
	for _, err := range errs {
		if err != nil {
			*faults = append(*faults, Fault{artifact, err})
		}
	}
}

// Verify checks the record, its files and its images, and goes on past a fault.
func (r *Release) Verify(ctx context.Context, key *images.PublicKey) (faults Faults) {
	faults.add("record", r.checkSignature(key))
	return append(faults, r.verifyContent(ctx, key, len(faults) == 0)...)
}

// verifyContent checks all that the record lists. With no key, it checks digests alone.
func (r *Release) verifyContent(ctx context.Context, key *images.PublicKey, genuine bool) (faults Faults) {
	for _, rpm := range r.RPMs() {
		err := r.checkFile(ctx, File{rpm.File, rpm.Blob})
		// rpmutils trusts a header's sizes, so it reads only what the key has vouched for.
		if err == nil && genuine && key != nil && r.RPMKey+rpm.SignedBy != "" {
			err = r.checkRPMSignature(rpm)
		}
		faults.add(rpm.File, err)
		if rpm.SBOM != nil {
			faults.add(rpm.SBOM.File, r.checkFile(ctx, *rpm.SBOM))
		}
	}
	all := r.Images()
	found, _ := parallel.Map(ctx, all, func(ctx context.Context, image Image) ([]error, error) {
		return r.checkImage(ctx, image, key), nil
	})
	for i, image := range all {
		faults.add(image.Name+":"+image.Tag, found[i]...)
	}
	return faults
}

func (r *Release) checkFile(ctx context.Context, want File) error {
	path := filepath.Join(r.Dir, want.File)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return problem.New("%w in %s", fs.ErrNotExist, r.Dir).Hint("name the folder of the release's files with --dir")
	}
	got, err := store.HashOnce(ctx, path)
	if err == nil && got.Blob != want.Blob {
		return problem.New("its digest is %s, and the record says %s", got.Digest, want.Digest).Hint(fetchAgain)
	}
	return err
}

func (r *Release) checkRPMSignature(rpm RPM) error {
	ring, err := pgp.ReadRing([]byte(r.RPMKey))
	if err != nil || len(ring) == 0 {
		return problem.New("the record has no OpenPGP key to check it with").Hint(fetchAgain)
	}
	f, err := os.Open(filepath.Join(r.Dir, rpm.File))
	if err != nil {
		return err
	}
	defer f.Close()
	_, signatures, err := rpmutils.Verify(bufio.NewReader(f), ring)
	if err == nil && len(signatures) == 0 {
		err = errors.New("there is none")
	}
	if err != nil {
		return problem.New("its OpenPGP signature does not hold: %w", err).Hint(fetchAgain)
	}
	return nil
}

// checkImage returns the outcome of each check, nil or not.
func (r *Release) checkImage(ctx context.Context, image Image, key *images.PublicKey) (errs []error) {
	from := r.place
	switch current, err := from.Resolve(ctx, image.Name, image.Tag); {
	case err != nil:
		return []error{err}
	case current == "":
		errs = append(errs, problem.New("the tag %s does not exist", from.Reference(image.Name, image.Tag)).Hint("build, promote or import the release again"))
	case current != image.Digest:
		errs = append(errs, problem.New("the tag %s was moved to %s, and the record says %s", from.Reference(image.Name, image.Tag), current, image.Digest).
			Hint("find out who moved it, and point it back"))
	}
	artifact, err := from.Get(ctx, image.Name, image.Digest)
	if err != nil {
		return append(errs, err)
	}
	var platforms []Platform
	for _, part := range artifact.Images() {
		platforms = append(platforms, Platform{part.Platform().String(), part.Digest})
		for _, layer := range part.Layers {
			// A registry checks layers as they arrive, and a folder does not.
			if r.inFolder && layer.MediaType.IsDistributable() {
				errs = append(errs, layer.Check(ctx))
			}
		}
	}
	if !slices.Equal(platforms, image.Platforms) {
		errs = append(errs, fmt.Errorf("its platforms are %v, and the record says %v", platforms, image.Platforms))
	}
	if key == nil {
		return errs
	}
	return append(errs, checkAttached(ctx, from, image, artifact, key)...)
}

func checkAttached(ctx context.Context, place *images.Place, image Image, artifact *images.Artifact, key *images.PublicKey) (errs []error) {
	for _, digest := range artifact.Digests() {
		errs = append(errs, place.VerifySignature(ctx, image.Name, digest, key))
		for _, predicateType := range image.Attestations {
			errs = append(errs, place.VerifyAttestation(ctx, image.Name, digest, predicateType, key))
		}
	}
	return errs
}
