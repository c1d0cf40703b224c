package publish

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Prepared is a release that is signed and described, and written nowhere but to the cache.
type Prepared struct {
	draft *releases.Draft
	keys  keys
}

// Prepare does all that can go on beside the checks. It refuses a version that is published with other content.
func (t *Target) Prepare(ctx context.Context, artifacts *pack.Artifacts) (*Prepared, error) {
	k, err := t.keys()
	if err != nil {
		return nil, err
	}
	draft := &releases.Draft{
		Record: t.describe(artifacts, k),
		Files:  map[string][]images.Blob{}, Rendered: map[string][]byte{}, Images: map[string]releases.DraftImage{},
	}
	if draft.Markers, err = t.guardRegistry(ctx, artifacts); err != nil {
		return nil, err
	}
	if err := t.guardFolder(ctx, artifacts, k); err != nil {
		return nil, err
	}
	for _, image := range artifacts.Images {
		draft.Images[image.Name] = releases.DraftImage{
			Name: image.Name, Tag: image.Tag, Artifact: image.Artifact,
			Attestations: func(digest string) []images.Attestation { return t.attestations(image, digest) },
		}
	}
	if !t.survey(ctx, draft) && k.cosign != nil {
		if err := k.cosign.Ready(); err != nil {
			return nil, err
		}
	}
	for _, r := range artifacts.Rendered {
		name := path.Join(releases.RenderedDir, render.Name(r.Component, r.Output))
		if draft.Rendered[name], err = r.File.Bytes(); err != nil {
			return nil, err
		}
	}
	return &Prepared{draft, k}, t.addRPMs(ctx, draft, artifacts, k)
}

// survey asks the registry what it has, and reports whether every tag is there already.
func (t *Target) survey(ctx context.Context, draft *releases.Draft) bool {
	if t.pushTo() == nil {
		return false
	}
	all := slices.AppendSeq(slices.Clone(draft.Markers), maps.Values(draft.Images))
	present, _ := parallel.Map(ctx, all, func(ctx context.Context, image releases.DraftImage) (bool, error) {
		return t.registry.Survey(ctx, image.Name, image.Tag, image.Artifact), nil
	})
	return !slices.Contains(present, false)
}

// signedRPM is an RPM and its SBOM, as they are published.
type signedRPM struct {
	entry        releases.RPM
	pieces, sbom []images.Blob
}

func (t *Target) addRPMs(ctx context.Context, draft *releases.Draft, artifacts *pack.Artifacts, k keys) error {
	for i := range draft.Record.Components {
		entry := &draft.Record.Components[i]
		c, err := t.workspace().Find(entry.Name)
		if err != nil {
			return err
		}
		signed, err := parallel.Map(ctx, artifacts.RPMs(c.Name), func(ctx context.Context, rpm rpmbuild.Built) (signedRPM, error) {
			return t.signRPM(ctx, c, rpm, k)
		})
		if err != nil {
			return err
		}
		for _, rpm := range signed {
			entry.RPMs = append(entry.RPMs, rpm.entry)
			draft.Files[rpm.entry.File] = rpm.pieces
			draft.Files[rpm.entry.SBOM.File] = rpm.sbom
		}
	}
	return nil
}

func (t *Target) signRPM(ctx context.Context, c *workspace.Component, rpm rpmbuild.Built, k keys) (signedRPM, error) {
	entry := releases.RPM{Name: rpm.Name, Arch: rpm.Arch, File: path.Join(releases.RPMDir, rpm.FileName())}
	var signer rpmfile.Signer
	if k.rpm != nil {
		signer = k.rpm
		entry.SignedBy = k.rpm.Fingerprint()
	}
	pieces, err := rpm.Pieces(t.Cache, signer)
	if err != nil {
		return signedRPM{}, err
	}
	if entry.Blob, err = rpm.Digest(ctx, t.Cache, pieces); err != nil {
		return signedRPM{}, err
	}
	document, err := t.rpmSBOM(c, rpm, entry.Digest)
	if err != nil {
		return signedRPM{}, err
	}
	entry.SBOM = &releases.File{File: entry.File + ".spdx.json", Blob: document.Blob}
	return signedRPM{entry, pieces, []images.Blob{oci.FromCache(t.Cache, "", document)}}, nil
}
