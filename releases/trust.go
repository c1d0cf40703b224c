package releases

import (
	"context"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/history"
)

type (
	// Trust says whose signatures count. Any one of its Keys must have signed a release,
	// each of its Approvers must have approved it, and no Revoked key may have signed it.
	Trust = history.Trust
	// Approver is a Key whose approval a release needs, with the Name that errors call it.
	Approver = history.Approver
	// Revoked are cosign Keys and OpenPGP RPMKeys that count for nothing, even where they are trusted.
	Revoked = history.Revoked
	// Approved has the digests of an approval's Record and Key, and the Reference or Path where it is kept.
	Approved = history.Approved
	// Faults each have the name of an Artifact and its Err. Their method Err joins them.
	Faults = history.Faults
	// SBOM is the SPDX Document of an RPM, or of an image for one platform. Its method Find searches it.
	SBOM = history.SBOM
	// Package is an OS package or a Go module that an SBOM lists.
	Package = history.Package
)

// Verify checks the record, its files and its images, and goes on past a fault.
// It reads the layers in a folder, and with deep also those in a registry.
func (r *Release) Verify(ctx context.Context, trust Trust, deep bool) Faults {
	return r.inner().Verify(ctx, trust, deep)
}

// Approve verifies the release, and keeps the key's approval of it in its registry
// and beside its record. If trust has no keys, it checks digests alone: an
// approval never stands in for the builder's signature.
func (r *Release) Approve(ctx context.Context, trust Trust, key *images.Key) (*Approved, error) {
	if err := history.CheckSigners(trust.Revoked, key, nil); err != nil {
		return nil, err
	}
	return r.inner().Approve(ctx, trust, key)
}

// SBOMs verifies the release, and returns the SBOM of each RPM, and of each image for each platform.
func (r *Release) SBOMs(ctx context.Context, trust Trust) ([]SBOM, error) {
	return r.inner().SBOMs(ctx, trust)
}
