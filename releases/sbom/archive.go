package sbom

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
)

// Packed returns the facts of an RPM's file. If it is an image archive, they include its images.
func (in *Inspector) Packed(ctx context.Context, f store.File) (Facts, error) {
	facts, err := Inspect(in.Cache, f)
	if err != nil || !facts.ImageArchive {
		return facts, err
	}
	key := store.KeyOf("images of an archive", SchemaVersion, f.Digest)
	if in.Cache.GetResult(key, &facts.Images) {
		return facts, nil
	}
	images, err := in.archivedImages(ctx, f)
	if _, isDiskFault := errors.AsType[*fs.PathError](err); isDiskFault || ctx.Err() != nil {
		return facts, errors.Join(err, ctx.Err())
	}
	// A damaged archive stops no build. With no images, it is a gap.
	if err == nil {
		facts.Images = images
		in.Cache.PutResult(key, images)
	}
	return facts, nil
}

func (in *Inspector) archivedImages(ctx context.Context, f store.File) (images []Subject, err error) {
	all, err := oci.ListArchive(ctx, in.Cache, f)
	if err != nil {
		return nil, err
	}
	for _, archived := range all {
		layers, err := parallel.Map(ctx, archived.Layers, in.Layer)
		if err != nil {
			return nil, err
		}
		tree := Tree{}
		for _, layer := range layers {
			tree.Add(layer)
		}
		image := Subject{Name: archived.ID, Digest: archived.ID, PURL: "pkg:oci/image", Container: true}
		if len(archived.Tags) > 0 {
			image.Name = archived.Tags[0]
			repository, _, _ := strings.Cut(path.Base(image.Name), ":")
			image.PURL = "pkg:oci/" + repository
		}
		gaps, err := in.Describe(ctx, tree, &image, nil)
		if err != nil {
			return nil, err
		}
		image.AddGaps(gaps...)
		image.Files = slices.DeleteFunc(image.Files, func(f File) bool { return !f.holdsPackages() })
		images = append(images, image)
	}
	return images, nil
}

var archiveName = regexp.MustCompile(`(?i)\.(tar(\.\w+)?|t[gx]z|tzst|tbz2?|oci|docker|img|image)(\.(gz|xz|zst|bz2))?$`)

// IsNamedAsArchive reports whether the file has a suffix that image archives have.
func (f File) IsNamedAsArchive() bool { return archiveName.MatchString(f.Path) }

// MayHideImage reports whether a file in which no image was found is named as an archive, or is large and no Go program.
func (f File) MayHideImage() bool {
	return !f.holdsPackages() && (f.IsNamedAsArchive() || f.SHA1 == "")
}
