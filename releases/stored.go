package releases

import (
	"cmp"
	"context"
	"maps"
	"slices"

	v1 "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
)

// A registry keeps a blob only while a manifest lists it. The record's manifest lists no RPM, so
// that it does not grow with the release, and so that a name stays guarded when its files are pruned.
const (
	// buildPrefix starts the tag of a manifest that lists the RPMs and SBOMs of one build.
	buildPrefix = "build_"
	// maxBlobs leaves room for a manifest's configuration, within 100 references.
	maxBlobs = 99
)

// artifact returns the record's manifest. It holds the record as it was signed, and
// so has the same digest in every registry.
func (d *Draft) artifact() (*images.Artifact, error) {
	record := oci.InMemory("", d.Record.asSigned().encode())
	blobs := []images.Blob{record}
	annotations := map[string]string{recordAnnotation: record.Digest.String()}
	if d.Record.Name != "" {
		annotations[v1.AnnotationTitle] = d.Record.Name
	}
	if commit := d.Record.Commit; commit != nil {
		annotations[v1.AnnotationRevision] = commit.ID
		annotations[v1.AnnotationCreated] = commit.Date
	}
	if d.signature != nil {
		signature := oci.InMemory("", d.signature)
		blobs = append(blobs, signature)
		annotations[signatureAnnotation] = signature.Digest.String()
		annotations[signatureTextAnnotation] = string(d.signature)
		annotations[keyAnnotation] = d.Record.Key
	}
	if len(d.yumIndex) > 0 && d.Record.Name != "" {
		index := oci.InMemory("", d.yumIndex.encode())
		blobs = append(blobs, index)
		annotations[yumIndexAnnotation] = index.Digest.String()
	}
	return oci.NewArtifact(blobs, annotations)
}

// storedFiles returns what a registry keeps of some RPMs and their SBOMs.
func (d *Draft) storedFiles(rpms []RPM) (blobs []images.Blob) {
	for _, rpm := range rpms {
		if !d.Record.RPMsApart {
			blobs = append(blobs, d.Files[rpm.File]...)
		}
		if rpm.SBOM != nil {
			blobs = append(blobs, d.Files[rpm.SBOM.File]...)
		}
	}
	return blobs
}

// buildManifests returns the manifests that list the draft's RPMs and SBOMs. Every
// release with the same build has the same ones for it.
func (d *Draft) buildManifests() ([]*images.Artifact, error) {
	byTag := map[string]*images.Artifact{}
	for _, c := range d.Record.Components {
		for _, rpms := range c.rpmsByTarget() {
			for page := range slices.Chunk(d.storedFiles(rpms), maxBlobs) {
				manifest, err := oci.NewArtifact(page, map[string]string{v1.AnnotationTitle: rpms[0].FileName()})
				if err != nil {
					return nil, err
				}
				byTag[buildTag(manifest)] = manifest
			}
		}
	}
	return slices.Collect(maps.Values(byTag)), nil
}

// rpmsByTarget groups the component's packages by distribution and architecture, each group in the order of its names.
func (c Component) rpmsByTarget() map[[2]string][]RPM {
	rpms := c.AllRPMs()
	slices.SortFunc(rpms, func(a, b RPM) int { return cmp.Compare(a.FileName(), b.FileName()) })
	groups := map[[2]string][]RPM{}
	for _, rpm := range rpms {
		target := [2]string{rpm.Dist, rpm.Arch}
		groups[target] = append(groups[target], rpm)
	}
	return groups
}

func buildTag(manifest *images.Artifact) string { return buildPrefix + store.Hex(manifest.Digest()) }

// putFiles makes sure that the registry has the draft's RPMs and SBOMs, and a manifest that lists each.
// Their index tags do not show that, after a clean-up or a change of storeRPMs.
func (to Destination) putFiles(ctx context.Context, draft *Draft, free ...name) error {
	manifests, err := draft.buildManifests()
	if err != nil {
		return err
	}
	repository := to.Registry.Repository(IndexRepository)
	return parallel.EachRequest(ctx, manifests, func(ctx context.Context, manifest *images.Artifact) error {
		// What was read from this registry has been asked for already.
		if !slices.ContainsFunc(manifest.Layers, func(b images.Blob) bool { return b.MountSource != repository }) {
			if listed, err := to.Registry.HasTag(ctx, IndexRepository, buildTag(manifest)); listed || err != nil {
				return err
			}
		}
		parsed, err := oci.ParseManifest(manifest.Manifest)
		if err != nil {
			return err
		}
		firstRPM := parsed.Annotations[v1.AnnotationTitle]
		return storeFor(to.Registry, free, firstRPM).PutUnder(ctx, IndexRepository, buildTag(manifest), manifest)
	})
}

// filesDraft returns a draft with the release's RPMs and SBOMs, and no image.
func (r *Release) filesDraft() *Draft {
	d := NewDraft(r.Record)
	for _, rpm := range r.AllRPMs() {
		d.Files[rpm.File] = r.Chunks(rpm)
		if rpm.SBOM != nil {
			d.Files[rpm.SBOM.File] = []images.Blob{r.SBOM(rpm)}
		}
	}
	return d
}
