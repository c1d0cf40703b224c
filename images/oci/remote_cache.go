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
	"github.com/caasrel/caasrel/internal/store"
)

// FromRemote returns a blob that a registry has. It is downloaded only if it is read.
func FromRemote(mediaType types.MediaType, stored store.RemoteBlob) Blob {
	descriptor := v1.Descriptor{MediaType: mediaType, Digest: Hash(stored.Digest), Size: stored.Size}
	return Blob{Descriptor: descriptor, Open: stored.Open, MountSource: stored.MountSource}
}

// layerKey returns a layer's key in the remote cache, under its first large file.
// A layer of small files has none.
func layerKey(files []File, codec compress.Codec) store.RemoteKey {
	i := slices.IndexFunc(files, func(f File) bool { return f.Content.Size >= ownLayerSize })
	if i < 0 {
		return store.RemoteKey{}
	}
	// Yields is not in the tar, and CacheLayer must find the same key from the tar alone.
	written := slices.Clone(files)
	for j := range written {
		written[j].Yields = false
	}
	return store.RemoteKey{File: files[i].Content.Blob, Key: store.KeyOf("layer", written, codec)}
}

// CacheLayer adds a layer of one large file to the remote cache. It recompresses the layer,
// because the job that built it is untrusted. It calls inspect with the file. It does nothing
// for a layer that is cached already, or that holds more than the file and its folders.
func CacheLayer(ctx context.Context, cache *store.Store, layer Blob, large Placed, inspect func(store.File) error) error {
	codec := Gzip
	if layer.MediaType == types.OCILayerZStd {
		codec = Zstd
	}
	var folders []File
	return layer.Walk(ctx, func(header *tar.Header, content io.Reader) error {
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
		key := layerKey(slices.Concat(folders, []File{f}), codec)
		if _, cached := cache.Remote.Get(ctx, key, new(string)); cached {
			return fs.SkipAll
		}
		var err error
		f.Content, err = cache.Put(func(w io.Writer) error { return store.CopyVerified(w, content, large.Blob) })
		if err != nil {
			return err
		}
		defer cache.Evict(large.Digest)
		fill := func(w io.Writer) error { return writeTar(ctx, w, slices.Concat(folders, []File{f})) }
		if _, err := makeLayer(ctx, cache, codec, key.Key, key, fill); err != nil {
			return err
		}
		return cmp.Or(inspect(f.Content), fs.SkipAll)
	})
}

// maxFolders bounds the folders on the way to a file.
const maxFolders = 1000
