package publish

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/releases"
)

// CheckRPMKey waits for the RPM key, and fails if hosts could not check what it signs.
func (t *Target) CheckRPMKey(ctx context.Context, found *published.Found) error {
	k, err := t.openedKeys()
	if err != nil {
		return err
	}
	var builds []releases.Build
	for _, build := range found.Builds {
		builds = append(builds, build.Entry())
	}
	if err := releases.CheckRPMKey(k.rpm, builds); err != nil {
		return err
	}
	return t.History.CheckKeyChange(ctx, k.rpm, k.trusted)
}

// addBuild adds one variant of a component, with its RPMs if those are wanted.
func (p preparation) addBuild(ctx context.Context, entry *releases.Component, build *published.Build) (err error) {
	described := build.Entry()
	if described.Inputs, err = build.DigestV1(p.digests); err != nil {
		return err
	}
	described.Environment = p.packed(build).Environment
	described.AfterInstall = p.packed(build).AfterInstall
	// What is reused keeps the statement of how it was made, even if that says less.
	if build.Match != nil {
		described.NamedInputs = build.Match.Build.NamedInputs
		described.Environment = build.Match.Build.Environment
		described.AfterInstall = build.Match.Build.AfterInstall
	}
	if entry.Inputs[described.Arch] == "" {
		entry.Inputs[described.Arch] = described.Inputs
	}
	p.addSources(entry, slices.Concat(build.URLs, build.RootSources()))
	if err := p.addRootCopies(ctx, build); err != nil {
		return err
	}
	rpms, err := p.rpmsOf(ctx, build)
	if err != nil {
		return err
	}
	for _, rpm := range rpms {
		described.RPMs = append(described.RPMs, rpm.FileName())
		described.Embeds = p.embedded(build.Embeds)
		// Architectures share a noarch package. If theirs differ, both stay, and publishing refuses them.
		if !slices.ContainsFunc(entry.RPMs, func(other releases.RPM) bool { return other.File == rpm.File && other.Digest == rpm.Digest }) {
			entry.RPMs = append(entry.RPMs, rpm)
		}
	}
	entry.Builds = append(entry.Builds, described)
	return p.addSourceRPM(ctx, entry, build)
}

func (p preparation) packed(build *published.Build) *pack.Build {
	return p.artifacts.Builds[slices.IndexFunc(p.artifacts.Builds, func(b *pack.Build) bool { return b.Variant == build.Variant })]
}

func (p preparation) rpmsOf(ctx context.Context, build *published.Build) (entries []releases.RPM, err error) {
	packed := p.packed(build)
	if build.Match != nil {
		rpms := published.RPMsOf(*build.Match)
		if p.Rebuild {
			if err := p.compareRebuilt(ctx, build, packed.RPMs, rpms); err != nil {
				return nil, err
			}
		}
		for _, rpm := range rpms {
			entries = append(entries, p.reuseRPM(build.Match.Release, rpm, build.Dist))
			p.reused[rpm.Digest] = !p.Rebuild
		}
		return entries, nil
	}
	unfound, err := p.unfoundImages(build)
	if err != nil {
		return nil, err
	}
	signed, err := parallel.Map(ctx, packed.RPMs, func(ctx context.Context, rpm rpmbuild.Built) (signedRPM, error) {
		return p.signRPM(ctx, build, unfound, rpm)
	})
	if err != nil {
		return nil, err
	}
	for _, rpm := range signed {
		entries = append(entries, rpm.entry)
		p.draft.Files[rpm.entry.File] = rpm.chunks
		p.draft.Files[rpm.entry.SBOM.File] = []images.Blob{rpm.sbom}
	}
	return entries, nil
}

// reuseRPM takes a published RPM as it is. It is never signed again, so the record names its key too.
func (p preparation) reuseRPM(from *releases.Release, rpm releases.RPM, dist string) releases.RPM {
	entry := p.draft.AddRPM(from, rpm, dist)
	p.draft.Files[entry.File] = published.Checked(p.Cache, p.draft.Files[entry.File])
	p.reused[rpm.Digest] = true
	p.draft.Record.AddKeyOf(rpm, from.RPMKeys())
	return entry
}

// signedRPM is an RPM and its SBOM, as they are published.
type signedRPM struct {
	entry  releases.RPM
	chunks []images.Blob
	sbom   images.Blob
}

func (p preparation) signRPM(ctx context.Context, build *published.Build, unfound []string, rpm rpmbuild.Built) (signedRPM, error) {
	entry, chunks, err := p.sign(ctx, rpm.Packed)
	if err != nil {
		return signedRPM{}, err
	}
	document, err := p.rpmSBOM(build.Component, unfound, rpm, entry.Digest)
	if err != nil {
		return signedRPM{}, err
	}
	entry.SBOM = &releases.File{Blob: document.Blob}
	entry.Debug = rpm.Debug
	for _, pkg := range build.Spec.Packages {
		if epoch := pkg.EVR().Epoch; pkg.Name == rpm.Name && epoch != build.Spec.Main().EVR().Epoch {
			entry.Epoch = epoch
		}
	}
	return signedRPM{entry.InDist(build.Dist), chunks, oci.FromCache(p.Cache, "", document)}, nil
}

// sign returns a package as it is published, and its entry with no folder yet.
func (p preparation) sign(ctx context.Context, rpm rpmfile.Packed) (releases.RPM, []images.Blob, error) {
	entry := releases.RPM{Name: rpm.Name, Arch: rpm.Arch, File: rpm.FileName()}
	var signer rpmfile.Signer
	if key := p.keys.rpm; key != nil {
		signer = key
		entry.SignedBy = key.Fingerprint()
	}
	chunks, err := rpm.Chunks(p.Cache, signer)
	if err != nil {
		return entry, nil, err
	}
	if entry.Blob, err = rpm.Digest(ctx, p.Cache, chunks); err != nil {
		return entry, nil, err
	}
	entry.Chunks = releases.ChunksOf(chunks)
	return entry, chunks, nil
}
