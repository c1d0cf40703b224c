package oci

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
)

// These limits keep a small archive from expanding until it fills the disk.
const (
	maxEntries   = 10_000
	maxRatio     = 200
	minAllowance = 256 << 20
)

// WriteArchive writes an image as `docker load` takes it.
func (a *Artifact) WriteArchive(ctx context.Context, w io.Writer, tag string) error {
	entry := tarball.Descriptor{Config: a.Config.Digest.Hex + ".json", RepoTags: []string{tag}}
	names := []string{entry.Config}
	blobs := []Blob{a.Config}
	for _, l := range a.Layers {
		name := l.Digest.Hex + ".tar"
		entry.Layers = append(entry.Layers, name)
		if !slices.Contains(names, name) {
			names = append(names, name)
			blobs = append(blobs, l)
		}
	}
	manifest, err := json.Marshal(tarball.Manifest{entry})
	if err != nil {
		return err
	}
	names = append(names, "manifest.json")
	blobs = append(blobs, InMemory("", manifest))
	archive := tar.NewWriter(w)
	for i, b := range blobs {
		if err := archive.WriteHeader(&tar.Header{Name: names[i], Mode: 0o644, Size: b.Size, ModTime: fixedTime}); err != nil {
			return err
		}
		if err := b.CopyTo(ctx, archive); err != nil {
			return err
		}
	}
	return archive.Close()
}

// unpacked maps the paths in an archive to their content in the cache.
type unpacked map[string]store.File

// FromArchive reads the image for arch from what `docker save` wrote, or from an
// OCI archive, compressed or not.
func FromArchive(ctx context.Context, cache *store.Store, file store.File, arch string, codec compress.Codec) (*Artifact, error) {
	files, err := unpack(ctx, cache, file)
	if err != nil {
		return nil, err
	}
	configName, layerNames, err := files.find(arch)
	if err != nil {
		return nil, err
	}
	config, err := files.document(configName)
	if err != nil {
		return nil, err
	}
	diffIDs := (&Artifact{RawConfig: config}).ConfigFile().RootFS.DiffIDs
	if len(diffIDs) != len(layerNames) {
		return nil, badArchive(fmt.Errorf("it has %d layers, and its configuration %d", len(layerNames), len(diffIDs)))
	}
	var layers []Blob
	for i, name := range layerNames {
		f, ok := files[path.Clean(name)]
		if !ok {
			return nil, badArchive(errors.New("it lacks the layer " + name))
		}
		mediaType := compressedType(f)
		diffID := f.Digest
		if mediaType != "" {
			if diffID, err = plainDigest(ctx, cache, f); err != nil {
				return nil, badArchive(err)
			}
		}
		if diffID != diffIDs[i].String() {
			return nil, badArchive(errors.New("the layer " + name + " does not match the configuration"))
		}
		if mediaType != "" {
			layers = append(layers, FromCache(cache, mediaType, f))
			continue
		}
		key := store.KeyOf("archived layer", f.Digest, codec)
		l, err := makeLayer(ctx, cache, codec, key, store.RemoteKey{File: f.Blob, Key: key}, f.CopyTo)
		if err != nil {
			return nil, err
		}
		layers = append(layers, l.blob)
	}
	return NewImage(config, layers, nil)
}

// plainDigest returns the digest of a compressed layer's content, by which a runtime checks it.
func plainDigest(ctx context.Context, cache *store.Store, layer store.File) (digest string, err error) {
	key := store.KeyOf("plain digest", layer.Digest)
	if cache.GetResult(key, &digest) {
		return digest, nil
	}
	raw, err := layer.Open()
	if err != nil {
		return "", err
	}
	defer raw.Close()
	plain, err := compress.Decompress(raw)
	if err != nil {
		return "", err
	}
	defer plain.Close()
	digester := store.NewDigester()
	allowance := minAllowance + maxRatio*layer.Size
	n, err := io.Copy(io.MultiWriter(digester, progress.Meter{Ctx: ctx}), io.LimitReader(plain, allowance))
	if err != nil {
		return "", err
	}
	if n == allowance {
		return "", fmt.Errorf("a layer expands past the limit of %d times its size", maxRatio)
	}
	cache.PutResult(key, digester.Blob().Digest)
	return digester.Blob().Digest, nil
}

func badArchive(err error) error {
	if _, explained := errors.AsType[*problem.Error](err); explained || errors.Is(err, context.Canceled) {
		return err
	}
	return problem.New("the image archive cannot be used: %w", err).Hint("have %%build write it with `docker save`, or as an OCI archive")
}

func compressedType(f store.File) types.MediaType {
	return map[compress.Format]types.MediaType{compress.Gzip: types.OCILayer, compress.Zstd: types.OCILayerZStd}[compress.FormatOf(f.Head(4))]
}

func unpack(ctx context.Context, cache *store.Store, file store.File) (unpacked, error) {
	raw, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	files := unpacked{}
	links := map[string]string{}
	allowance := minAllowance + maxRatio*file.Size
	entries := 0
	err = compress.WalkTar(raw, 0, func(h *tar.Header, content io.Reader) (err error) {
		allowance -= h.Size
		entries++
		if allowance < 0 || entries > maxEntries {
			return problem.New("the image archive expands past the limit of %d entries, or of %d times its size", maxEntries, maxRatio).
				Hint("check that it is an image; if so, leave it uncompressed")
		}
		name := path.Clean(h.Name)
		switch h.Typeflag {
		case tar.TypeSymlink:
			links[name] = path.Join(path.Dir(name), h.Linkname)
		case tar.TypeLink:
			links[name] = path.Clean(h.Linkname)
		case tar.TypeReg:
			files[name], err = cache.Put(func(w io.Writer) error {
				_, err := io.Copy(io.MultiWriter(w, progress.Meter{Ctx: ctx}), content)
				return err
			})
		}
		return err
	})
	if err != nil {
		return nil, badArchive(err)
	}
	for name, target := range links {
		if f, ok := files[target]; ok {
			files[name] = f
		}
	}
	return files, nil
}

func (u unpacked) document(name string) ([]byte, error) {
	f, ok := u[path.Clean(name)]
	if !ok || f.Size > MaxDocument {
		return nil, badArchive(errors.New("it lacks " + name))
	}
	return f.Bytes()
}

// descriptors returns the paths of each image's configuration and layers.
func (u unpacked) descriptors() (all tarball.Manifest, err error) {
	data, missing := u.document("manifest.json")
	if missing != nil {
		return u.walkIndex("index.json", 0)
	}
	err = json.Unmarshal(data, &all)
	return all, err
}

// find returns the paths of the configuration and layers of the one image for arch.
func (u unpacked) find(arch string) (config string, layers []string, err error) {
	all, err := u.descriptors()
	if err != nil {
		return "", nil, badArchive(err)
	}
	for _, d := range all {
		data, _ := u.document(d.Config)
		image := &Artifact{RawConfig: data}
		if image.Platform().Architecture != arch || d.Config == config {
			continue
		}
		if config != "" {
			return "", nil, problem.New("the archive holds more than one image").Hint("save each image to an archive of its own")
		}
		config, layers = d.Config, d.Layers
	}
	if config == "" {
		return "", nil, problem.New("the archive holds no image for %s", arch).Hint("have %%build make it for %%{goarch}")
	}
	return config, layers, nil
}

func (u unpacked) walkIndex(name string, depth int) (tarball.Manifest, error) {
	blobPath := func(d v1.Descriptor) string { return "blobs/" + d.Digest.Algorithm + "/" + d.Digest.Hex }
	data, err := u.document(name)
	if err != nil || depth > 3 {
		return nil, err
	}
	m, err := ParseManifest(data)
	if err != nil {
		return nil, err
	}
	if !m.MediaType.IsIndex() {
		image := tarball.Descriptor{Config: blobPath(m.Config)}
		for _, l := range m.Layers {
			image.Layers = append(image.Layers, blobPath(l))
		}
		return tarball.Manifest{image}, nil
	}
	var all tarball.Manifest
	for _, d := range m.Manifests[:min(len(m.Manifests), 64)] {
		below, _ := u.walkIndex(blobPath(d), depth+1) // An index may name platforms that were left out.
		all = append(all, below...)
	}
	return all, nil
}
