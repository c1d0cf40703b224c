package releases

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

// heldRPM is a package with its content.
type heldRPM struct {
	RPM
	chunks []images.Blob
	sbom   images.Blob
	// from is set if it is published already.
	from *Release
}

// addRPMs adds a part's packages to the draft, and returns their new entries.
func (s Signing) addRPMs(ctx context.Context, draft *Draft, part *Release, rpms []RPM) ([]RPM, error) {
	signed, err := parallel.Map(ctx, rpms, func(ctx context.Context, rpm RPM) (heldRPM, error) {
		held, err := s.signRPM(ctx, part, rpm)
		if err != nil {
			return held, problem.New("%s: %w", rpm.File, err)
		}
		return held, nil
	})
	if err != nil {
		return nil, err
	}
	entries := slices.Clone(rpms)
	for i, rpm := range signed {
		entries[i] = rpm.RPM
		draft.Files[rpm.File] = rpm.chunks
		if rpm.SBOM != nil {
			draft.Files[rpm.SBOM.File] = []images.Blob{rpm.sbom}
		}
		if rpm.from != nil {
			draft.Record.AddKeyOf(rpm.RPM, rpm.from.RPMKeys())
		}
	}
	return entries, nil
}

// signRPM signs a package, unless it is published. The build job is untrusted, so
// a package counts as signed only if a trusted release lists it.
func (s Signing) signRPM(ctx context.Context, part *Release, rpm RPM) (heldRPM, error) {
	from, theirs, err := s.publishedRPM(ctx, rpm.FileName())
	if err != nil {
		return heldRPM{}, err
	}
	if from != nil && theirs.Blob == rpm.Blob && slices.Equal(theirs.InDist(rpm.Dist).files(), rpm.files()) {
		return hold(part, theirs.InDist(rpm.Dist), rpm.Dist, from), nil
	}
	if rpm.SignedBy != "" {
		return heldRPM{}, problem.New("it is signed already, and no trusted release in %s lists it", s.Registry.Address()).
			Hint("build against the registry that you publish to; " + trustEarlierKey)
	}
	held := hold(part, rpm, rpm.Dist, nil)
	if held.chunks, err = parallel.Map(ctx, held.chunks, s.copyOf); err != nil {
		return held, err
	}
	if whole, err := digestOf(ctx, held.chunks); err != nil || whole != rpm.Blob {
		return held, problem.New("the chunks in the record do not make this file").Hint(buildAgain)
	}
	if held.chunks, err = s.SignRPM(ctx, rpm.FileName(), held.chunks); err != nil {
		return held, err
	}
	if from != nil {
		if same, err := sameHeader(ctx, held.chunks, from, theirs, s.Copies); same || err != nil {
			return hold(from, theirs, rpm.Dist, from), err
		}
	}
	return s.describe(ctx, held)
}

// hold returns a release's package for the folder of a distribution.
func hold(r *Release, rpm RPM, dist string, from *Release) heldRPM {
	held := heldRPM{RPM: rpm.InDist(dist), chunks: r.Chunks(rpm), from: from}
	if rpm.SBOM != nil {
		held.sbom = r.SBOM(rpm)
	}
	return held
}

// publishedRPM returns no release unless a trusted one in the registry lists the file.
func (s Signing) publishedRPM(ctx context.Context, fileName string) (*Release, RPM, error) {
	entry, err := s.index.listing(ctx, rpmTag(fileName))
	if entry == nil || entry.release == nil || !entry.release.Trusted(s.Trusted...) {
		return nil, RPM{}, ignoreLost(err)
	}
	for _, rpm := range entry.release.AllRPMs() {
		if rpm.FileName() == fileName {
			return entry.release, rpm, nil
		}
	}
	return nil, RPM{}, nil
}

// sameHeader reports whether the registry has a package that differs from ours at most in its signatures.
func sameHeader(ctx context.Context, ours rpmchunk.RPM, from *Release, theirs RPM, cache *store.Store) (bool, error) {
	if present, err := from.HasRPM(ctx, theirs, cache); !present {
		return false, err
	}
	published, err := rpmchunk.RPM{from.Chunks(theirs)[0].Through(cache)}.HeaderDigest(ctx)
	if err != nil {
		return false, err
	}
	own, err := ours.HeaderDigest(ctx)
	return own == published, err
}

// describe makes a package's entry and its SBOM name the signed file.
func (s Signing) describe(ctx context.Context, held heldRPM) (_ heldRPM, err error) {
	unsigned := held.Digest
	if held.Blob, err = digestOf(ctx, held.chunks); err != nil {
		return held, err
	}
	if s.RPMKey != nil {
		held.SignedBy = s.RPMKey.Fingerprint()
	}
	held.Chunks = ChunksOf(held.chunks)
	if held.SBOM == nil {
		return held, nil
	}
	document, err := held.sbom.Bytes(ctx)
	if err != nil {
		return held, err
	}
	if !bytes.Contains(document, []byte(store.Hex(unsigned))) {
		return held, problem.New("its SBOM describes another file").Hint(buildAgain)
	}
	kept, err := s.Copies.PutBytes(bytes.ReplaceAll(document, []byte(store.Hex(unsigned)), []byte(store.Hex(held.Digest))))
	held.sbom = oci.FromCache(s.Copies, "", kept)
	held.SBOM = &File{held.SBOM.File, kept.Blob}
	return held, err
}

func digestOf(ctx context.Context, chunks []images.Blob) (store.Blob, error) {
	content := oci.Join(ctx, chunks)
	defer content.Close()
	digester := store.NewDigester()
	_, err := io.Copy(digester, content)
	return digester.Blob(), err
}
