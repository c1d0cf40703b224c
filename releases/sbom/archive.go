package sbom

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
)

// tarHead is the size of a tar header.
const tarHead = 512

// imageMember matches the names that only an image archive has, as docker, podman, skopeo and crane write them.
var imageMember = regexp.MustCompile(`(^|/)(oci-layout|blobs/sha256(/.*)?|sha256:[0-9a-f]{64}|[0-9a-f]{64}(\.json|\.tar(\.\w+)?|/(VERSION|json|layer\.tar)))$`)

// mayBeTar tells by a file's first bytes whether isImageArchive need read it.
func mayBeTar(head []byte) bool {
	const magicAt = 257
	return compress.IsCompressed(head) || len(head) > magicAt && bytes.HasPrefix(head[magicAt:], []byte("ustar"))
}

// isImageArchive reads only the first members, so that other archives cost little.
func isImageArchive(content io.Reader) (found bool) {
	const maxMembers, maxSkipped = 16, 1 << 20
	var members, skipped int64
	_ = compress.WalkTar(content, 0, func(header *tar.Header, _ io.Reader) error { // What is no tar file is no image.
		found = imageMember.MatchString(path.Clean(header.Name))
		members++
		skipped += header.Size
		if found || members == maxMembers || skipped > maxSkipped {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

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
