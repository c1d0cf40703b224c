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
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/internal/yum"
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

// Trust says whose signatures count.
type Trust struct {
	// Keys are cosign public keys. Any one of them will do.
	Keys []*images.PublicKey
	// Approvers must each have approved the release.
	Approvers []Approver
	// Revoked are keys that must have signed neither the record nor an RPM.
	Revoked Revoked
}

// validKeys returns the keys that are not revoked.
func (t Trust) validKeys() []*images.PublicKey {
	return slices.DeleteFunc(slices.Clone(t.Keys), t.Revoked.Has)
}

// verifying says how much to check.
type verifying struct {
	Trust
	// deep reads a registry's layers too.
	deep bool
	// copying skips the registry's blobs, which the copy that follows checks, and
	// the folder's yum index and rendered files, which are not copied.
	copying bool
	// evenWithdrawn looks for no notice of withdrawal.
	evenWithdrawn bool
	// forged is set if the record's signature does not hold.
	forged bool
}

// Verify checks the record, its files and its images, and goes on past a fault.
// It reads the layers in a folder, and with deep also those in a registry.
func (r *Release) Verify(ctx context.Context, trust Trust, deep bool) Faults {
	return r.verify(ctx, verifying{Trust: trust, deep: deep})
}

func (r *Release) verify(ctx context.Context, how verifying) (faults Faults) {
	if err := how.Revoked.checkRecord(r); err != nil {
		return Faults{{"record", err}}
	}
	how.Keys = how.validKeys()
	faults.add("record", r.checkSignature(how.Keys...))
	how.forged = len(faults) > 0
	if !how.forged && !how.evenWithdrawn {
		if err := r.refuseWithdrawn(ctx, how.Trust); err != nil {
			return Faults{{"record", err}}
		}
	}
	faults = append(faults, r.checkApprovals(ctx, how.Approvers)...)
	faults = append(faults, r.verifyUnlessPruned(ctx, how)...)
	if !how.copying && r.Dir != "" {
		faults = append(faults, r.verifyFolder(ctx)...)
		faults = append(faults, r.verifyRepos(ctx, how.Trust)...)
	}
	return faults
}

// verifyContent checks all that the record lists. With no key, it checks digests alone.
func (r *Release) verifyContent(ctx context.Context, how verifying) (faults Faults) {
	ofRPMs, _ := parallel.Map(ctx, r.AllRPMs(), func(ctx context.Context, rpm RPM) (Faults, error) {
		return r.checkRPM(ctx, rpm, how), nil
	})
	ofImages, _ := parallel.Map(ctx, r.Images(), func(ctx context.Context, image Image) (faults Faults, _ error) {
		faults.add(image.Name+":"+image.Tag, r.checkImage(ctx, image, how)...)
		return faults, nil
	})
	return slices.Concat(append(ofRPMs, ofImages...)...)
}

func (r *Release) checkRPM(ctx context.Context, rpm RPM, how verifying) (faults Faults) {
	switch {
	case how.copying && r.fromRegistry(rpm.File):
		return nil
	case r.Dir == "":
		return r.checkStoredRPM(ctx, rpm, how)
	}
	err := r.checkFile(ctx, File{rpm.File, rpm.Blob})
	if err == nil {
		err = r.checkRPMSignature(filepath.Join(r.Dir, rpm.File), rpm, how)
	}
	faults.add(rpm.File, err)
	if rpm.SBOM != nil {
		faults.add(rpm.SBOM.File, r.checkFile(ctx, *rpm.SBOM))
	}
	return faults
}

// checkStoredRPM reads an RPM and its SBOM from the registry.
func (r *Release) checkStoredRPM(ctx context.Context, rpm RPM, how verifying) (faults Faults) {
	if rpm.SBOM != nil {
		faults.add(rpm.SBOM.File, r.SBOM(rpm).Check(ctx))
	}
	if r.RPMsApart {
		progress.Notef(ctx, "not checked: %s, which the registry does not keep; `caasrel verify --dir` takes its folder", rpm.File)
		return faults
	}
	file, err := safefile.Begin(os.TempDir())
	if err == nil {
		defer file.Discard()
		err = writeJoined(ctx, file, rpm.File, r.Chunks(rpm), rpm.Blob)
	}
	if err == nil {
		err = r.checkRPMSignature(file.Name(), rpm, how)
	}
	faults.add(rpm.File, err)
	return faults
}

func (r *Release) checkFile(ctx context.Context, want File) error {
	path := filepath.Join(r.Dir, want.File)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return problem.New("%w in %s", fs.ErrNotExist, r.Dir).Hint("put the release's files there, or name their folder, as in `caasrel verify --dir DIR`")
	}
	got, err := store.HashOnce(ctx, path)
	if err == nil && got.Blob != want.Blob {
		return problem.New("its digest is %s, and the record says %s", got.Digest, want.Digest).Hint(fetchAgain)
	}
	return err
}

func (r *Release) checkRPMSignature(path string, rpm RPM, how verifying) error {
	// rpmutils trusts a header's sizes, so give it only files whose digest a trusted key has signed.
	if how.forged || len(how.Keys) == 0 || rpm.SignedBy == "" {
		return nil
	}
	ring := yum.Keys(r.RPMKeys()).Ring()
	if len(ring) == 0 {
		return problem.New("the record has no OpenPGP key to check it with").Hint(fetchAgain)
	}
	f, err := os.Open(path)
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
func (r *Release) checkImage(ctx context.Context, image Image, how verifying) (errs []error) {
	from := r.store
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
	if errors.Is(err, images.ErrMissing) {
		err = problem.New("%w", err).Hint("run its build again, or promote or import the release again from where it is whole")
	}
	if err != nil {
		return append(errs, err)
	}
	var present, recorded []string
	for _, platform := range image.Platforms {
		recorded = append(recorded, platform.Platform+" "+platform.Digest)
	}
	for _, platform := range artifact.Images() {
		present = append(present, platform.Platform().String()+" "+platform.Digest())
		if r.inFolder || how.deep {
			errs = append(errs, platform.CheckLayers(ctx, nil))
		}
	}
	if !how.deep && !how.copying {
		errs = append(errs, from.ProbeLayers(ctx, image.Name, artifact))
	}
	if !slices.Equal(present, recorded) {
		errs = append(errs, fmt.Errorf("its platforms are %v, and the record says %v", present, recorded))
	}
	if len(how.Keys) == 0 {
		return errs
	}
	for _, digest := range artifact.Digests() {
		errs = append(errs, from.VerifySignature(ctx, image.Name, digest, how.Keys...))
		for _, predicateType := range image.Attestations {
			errs = append(errs, from.VerifyAttestation(ctx, image.Name, digest, predicateType, how.Keys...))
		}
	}
	return errs
}
