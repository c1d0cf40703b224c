package oci

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
)

// fixedTime is every timestamp in an image, so that a rebuild has the same digest.
var fixedTime = time.Unix(0, 0).UTC()

// emptyTar is a tar with no entries. It is the layer of an image with no files,
// because ECR and GCR refuse a manifest with no layers.
var emptyTar = make([]byte, 1024)

// The codecs for layers.
var (
	Gzip = compress.Codec{Format: compress.Gzip, Level: 2}
	Zstd = compress.Codec{Format: compress.Zstd, Level: 3}
)

// File is a regular file, a symbolic link or a folder in an image.
type File struct {
	Path     string
	Mode     int64
	UID, GID int
	Link     string
	Dir      bool
	Content  store.File
	// Capabilities is the value of the attribute security.capability.
	Capabilities []byte `json:",omitempty"`
	// Xattrs has its other extended attributes.
	Xattrs map[string][]byte `json:",omitempty"`
	// Inode is the same for the names of one file, which become hard links. Each has the content.
	Inode string `json:",omitempty"`
	// Removed takes the base's file at Path away, or its folder if that ends up empty. Path has no link among its folders.
	Removed bool `json:",omitempty"`
	// Owner is set if a package names an owner other than root. Whoever gathers the files turns it into UID and GID.
	Owner *Owner `json:"-"`
	// Yields marks a folder that keeps the base's mode and owner if the base has it,
	// or a file that gives way to another of the image's own.
	Yields bool `json:",omitempty"`
	// Pos is the line that asks for the file, for errors.
	Pos problem.Pos `json:"-"`
}

// Owner is a user and a group as a package names them. Root's name is empty.
type Owner struct {
	User, Group, Package string
	// Required is set if the package has no numbers to fall back on.
	Required bool
}

// Settings are the parts of the configuration to change.
type Settings struct {
	User, WorkDir   string
	Entrypoint, Cmd []string
	Env, Labels     map[string]string
	Ports           []string
}

// Recipe describes an image for one architecture. Base is nil for scratch.
type Recipe struct {
	Base  *Artifact
	Arch  string
	Files []File
	Settings
	Codec compress.Codec
	// tree has the image's folders. Resolve sets it, and Verbatim leaves it nil.
	tree *tree
}

// Assemble makes an image, with its new layers in the cache.
func Assemble(ctx context.Context, cache *store.Store, r Recipe) (*Artifact, error) {
	config := &v1.ConfigFile{OS: "linux", Architecture: r.Arch, RootFS: v1.RootFS{Type: "layers", DiffIDs: []v1.Hash{}}}
	var layers []Blob
	if r.Base != nil {
		config = r.Base.ConfigFile()
		layers = slices.Clone(r.Base.Layers)
	}
	changed := r.apply(&config.Config)
	if r.Base != nil && !changed && len(r.Files) == 0 {
		if r.Base.MediaType == types.OCIManifestSchema1 {
			return r.Base, nil
		}
		// Convert the manifest, because skopeo and podman ignore Docker's kind in an OCI layout.
		return NewImage(r.Base.RawConfig, layers, nil)
	}
	groups := r.groups()
	needsEmptyLayer := len(layers) == 0 && len(groups) == 0
	if needsEmptyLayer {
		groups = [][]File{nil}
	}
	added := make([]layer, len(groups))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, files := range groups {
		group.Go(func() (err error) {
			fill := func(w io.Writer) error { return writeTar(ctx, w, files) }
			added[i], err = makeLayer(ctx, cache, r.Codec, store.KeyOf("layer", store.KeyOfList(files), r.Codec), layerKey(files, r.Codec), fill)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	config.Created = v1.Time{Time: fixedTime}
	keepsHistory := len(config.History) > 0 || len(layers) == 0
	for _, l := range added {
		layers = append(layers, l.blob)
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, Hash(l.DiffID))
		if keepsHistory && !needsEmptyLayer {
			config.History = append(config.History, v1.History{Created: config.Created, CreatedBy: "caasrel"})
		}
	}
	raw, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	return NewImage(raw, layers, nil)
}

// apply changes a configuration as a Dockerfile would, and reports whether it did.
func (s Settings) apply(c *v1.Config) bool {
	c.User = cmp.Or(s.User, c.User)
	c.WorkingDir = cmp.Or(s.WorkDir, c.WorkingDir)
	if s.Entrypoint != nil {
		c.Entrypoint = s.Entrypoint
		c.Cmd = nil
	}
	if s.Cmd != nil {
		c.Cmd = s.Cmd
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		c.Env = slices.DeleteFunc(c.Env, func(e string) bool { return strings.HasPrefix(e, name+"=") })
		c.Env = append(c.Env, name+"="+s.Env[name])
	}
	if c.Labels == nil {
		c.Labels = map[string]string{}
	}
	maps.Copy(c.Labels, s.Labels)
	if c.ExposedPorts == nil {
		c.ExposedPorts = map[string]struct{}{}
	}
	for _, port := range s.Ports {
		if !strings.Contains(port, "/") {
			port += "/tcp"
		}
		c.ExposedPorts[port] = struct{}{}
	}
	return s.User != "" || s.WorkDir != "" || s.Entrypoint != nil || s.Cmd != nil ||
		len(s.Env) > 0 || len(s.Labels) > 0 || len(s.Ports) > 0
}

func writeTar(ctx context.Context, w io.Writer, files []File) error {
	for _, f := range files {
		if _, err := f.Content.Local(ctx); err != nil {
			return err
		}
		progress.Expect(ctx, f.Content.Size)
	}
	archive := tar.NewWriter(w)
	firstNames := map[string]string{}
	for _, f := range files {
		h := &tar.Header{Typeflag: tar.TypeReg, Name: f.Path[1:], Mode: f.Mode, Uid: f.UID, Gid: f.GID, Size: f.Content.Size, ModTime: fixedTime}
		if f.Dir {
			h.Typeflag = tar.TypeDir
			h.Name += "/"
		} else if f.Link != "" {
			h.Typeflag = tar.TypeSymlink
			h.Linkname = f.Link
		}
		if first, ok := firstNames[f.Inode]; ok {
			h.Typeflag = tar.TypeLink
			h.Linkname = first
			h.Size = 0
		} else if f.Inode != "" {
			firstNames[f.Inode] = h.Name
		}
		h.PAXRecords = f.paxRecords()
		err := archive.WriteHeader(h)
		if err == nil && h.Typeflag == tar.TypeReg {
			err = f.Content.CopyTo(archive)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// XattrPrefix starts the name of an extended attribute among a tar's PAX records.
const XattrPrefix = "SCHILY.xattr."

func (f File) paxRecords() map[string]string {
	if f.Capabilities == nil && f.Xattrs == nil {
		return nil
	}
	records := map[string]string{}
	for name, value := range f.Xattrs {
		records[XattrPrefix+name] = string(value)
	}
	if f.Capabilities != nil {
		records[XattrPrefix+"security.capability"] = string(f.Capabilities)
	}
	return records
}

type layer struct {
	Digest, DiffID string
	blob           Blob
}

// makeLayer compresses the tar that fill writes, unless the local or the remote cache has the result.
func makeLayer(ctx context.Context, cache *store.Store, codec compress.Codec, key store.Key, remoteKey store.RemoteKey, fill func(io.Writer) error) (layer, error) {
	mediaType := types.OCILayer
	if codec.Format == compress.Zstd {
		mediaType = types.OCILayerZStd
	}
	var l layer
	if cache.GetResult(key, &l) {
		if f, ok := cache.Get(l.Digest); ok {
			l.blob = FromCache(cache, mediaType, f)
			cache.Remote.Put(remoteKey, l.DiffID, f.Blob)
			return l, nil
		}
	}
	if stored, ok := cache.Remote.Get(ctx, remoteKey, &l.DiffID); ok {
		return layer{Digest: stored.Digest, DiffID: l.DiffID, blob: FromRemote(mediaType, stored).Through(cache)}, nil
	}
	plain := store.NewDigester()
	f, err := cache.Put(func(w io.Writer) error {
		return codec.Stream(ctx, w, func(w io.Writer) error { return fill(io.MultiWriter(plain, w)) })
	})
	if err != nil {
		return layer{}, err
	}
	l = layer{Digest: f.Digest, DiffID: plain.Blob().Digest, blob: FromCache(cache, mediaType, f)}
	cache.PutResult(key, l)
	cache.Remote.Put(remoteKey, l.DiffID, f.Blob)
	return l, nil
}
