package oci

import (
	"archive/tar"
	"cmp"
	"context"
	"io"
	"io/fs"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/notes"
	"github.com/caasrel/caasrel/internal/store"
)

// FromRemote returns a blob that a registry has. It is downloaded only if it is read.
func FromRemote(mediaType types.MediaType, stored notes.Stored) Blob {
	descriptor := v1.Descriptor{MediaType: mediaType, Digest: Hash(stored.Digest), Size: stored.Size}
	return Blob{Descriptor: descriptor, Open: stored.Open, MountSource: stored.MountSource}
}

// layerKey files a layer under its first large file. A layer of small files has no note.
func layerKey(files []File, codec compress.Codec) notes.Topic {
	i := slices.IndexFunc(files, func(f File) bool { return f.Content.Size >= ownLayer })
	if i < 0 {
		return notes.Topic{}
	}
	// Only what the tar holds counts, so that whoever reads the layer finds the same key.
	written := slices.Clone(files)
	for j := range written {
		written[j].Yields = false
	}
	return notes.Topic{File: files[i].Content.Blob, Key: store.KeyOf("layer", written, codec)}
}

// CacheLayer makes a layer of one large file again, from the content that it proves to hold, so
// that the note of it rests on nobody's word. It calls inspect with that file. It does nothing
// for a layer that has a note, or that holds more than the file and its folders.
func CacheLayer(ctx context.Context, cache *store.Store, given Blob, large Placed, inspect func(store.File) error) error {
	codec := Gzip
	if given.MediaType == types.OCILayerZStd {
		codec = Zstd
	}
	var folders []File
	return given.Walk(ctx, func(header *tar.Header, content io.Reader) error {
		f := File{Path: path.Clean("/" + header.Name), Mode: header.Mode, UID: header.Uid, GID: header.Gid, Dir: header.Typeflag == tar.TypeDir}
		if f.Dir && len(folders) < maxFolders {
			folders = append(folders, f)
			return nil
		}
		if header.Typeflag != tar.TypeReg || f.Path != large.Path || header.Size != large.Size {
			return fs.SkipAll
		}
		if capabilities, ok := header.PAXRecords["SCHILY.xattr.security.capability"]; ok {
			f.Capabilities = []byte(capabilities)
		}
		f.Content.Blob = large.Blob
		topic := layerKey(slices.Concat(folders, []File{f}), codec)
		if _, noted := notes.Find(ctx, topic, new(string)); noted {
			return fs.SkipAll
		}
		var err error
		f.Content, err = cache.Put(func(w io.Writer) error { return store.CopyVerified(w, content, large.Blob) })
		if err != nil {
			return err
		}
		defer cache.Evict(large.Digest)
		fill := func(w io.Writer) error { return writeTar(ctx, w, slices.Concat(folders, []File{f})) }
		if _, err := makeLayer(ctx, cache, codec, topic.Key, topic, fill); err != nil {
			return err
		}
		return cmp.Or(inspect(f.Content), fs.SkipAll)
	})
}

// maxFolders bounds the folders on the way to a file.
const maxFolders = 1000
