package check

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/elfarch"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/retry"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/releases/rpmchunk"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Contents are the files in a build's RPMs and layers. They are read from those
// bytes on every build, so that today's rules judge a result from the cache too.
type Contents struct {
	artifacts *pack.Artifacts
	// workspaces has one for each distribution and architecture.
	workspaces []*workspace.Workspace
	// text lends findings their position in the workspace, and stands for the
	// components that were not built.
	text     *render.Text
	origins  *origins
	listings []*listing
	systems  []system
	// secrets must be in no artifact. exposed is set if a spec can see one of them.
	secrets redact.Secrets
	exposed bool
}

// listing has those files of an RPM, or of one platform of an image, that a rule may need.
type listing struct {
	component *workspace.Component
	// name is the RPM's file name, or the image's name.
	name    string
	isImage bool
	// workspaces are those of the variants that it serves.
	workspaces []*workspace.Workspace
	read       func(context.Context, *listing) error
	secrets    redact.Secrets

	files []packedFile
	// programs are the known programs in it, by path.
	programs map[string]program
	// archives has the digests of its small archives and compressed files.
	archives []string

	// The rest is for a binary RPM. firstChunk is the digest of the chunk that has its header.
	firstChunk string
	header     header
	native     []nativeFile
	// unread are the large files whose processor is not known.
	unread []rpmchunk.File
}

// packedFile is a file of a role or a manifest, or one that may hold a secret.
type packedFile struct {
	path, digest string
	data         []byte
	mayBeSecret  bool
}

// Read reads the artifacts.
func Read(ctx context.Context, artifacts *pack.Artifacts, text *render.Text, workspaces []*workspace.Workspace, cache *store.Store, env []string) (*Contents, error) {
	c := &Contents{artifacts: artifacts, workspaces: workspaces, text: text, origins: newOrigins(text)}
	c.learnSecrets(workspaces, env)
	for _, build := range artifacts.Builds {
		if err := c.addRPMs(build, cache); err != nil {
			return nil, err
		}
	}
	for _, image := range artifacts.Images {
		c.addImage(image, workspaces, cache)
	}
	err := parallel.Each(ctx, c.listings, func(ctx context.Context, l *listing) error {
		l.programs = map[string]program{}
		l.secrets = c.secrets
		if err := l.read(ctx, l); err != nil {
			return problem.New("%s cannot be read: %w", l.name, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c, c.sortIntoSystems(workspaces)
}

func (c *Contents) addRPMs(build *pack.Build, cache *store.Store) error {
	for _, rpm := range build.RPMs {
		chunks, err := rpm.Chunks(cache, nil)
		if err != nil {
			return err
		}
		c.addRPM(build, rpm.FileName(), chunks, cache)
	}
	c.addSourceRPM(build)
	for _, rpm := range build.Reused {
		c.addRPM(build, rpm.FileName, rpm.Chunks, cache)
	}
	return nil
}

func (c *Contents) addRPM(build *pack.Build, name string, chunks rpmchunk.RPM, cache *store.Store) {
	firstChunk := chunks[0].Digest.String()
	if i := slices.IndexFunc(c.listings, func(l *listing) bool { return l.name == name && l.firstChunk == firstChunk }); i >= 0 {
		c.listings[i].workspaces = append(c.listings[i].workspaces, build.Workspace)
		return
	}
	c.listings = append(c.listings, &listing{
		component: build.Component, name: name, firstChunk: firstChunk, workspaces: []*workspace.Workspace{build.Workspace},
		read: func(ctx context.Context, l *listing) error { return l.readRPM(ctx, chunks, build.Sources, cache) },
	})
}

func (c *Contents) addImage(image *pack.Image, workspaces []*workspace.Workspace, cache *store.Store) {
	for _, platform := range image.Platforms {
		l := &listing{
			component: image.Component, name: image.Name, isImage: true,
			read: func(ctx context.Context, l *listing) error { return l.readImage(ctx, platform, cache) },
		}
		for _, w := range workspaces {
			if w.Options.Spec.Arch.Go == platform.Platform().Architecture {
				l.workspaces = append(l.workspaces, w)
			}
		}
		c.listings = append(c.listings, l)
	}
}

// isKnownProgram counts kubectl too, which is only asked for its version.
func isKnownProgram(file string) bool {
	return slices.Contains(deploy.Programs(), path.Base(file)) || path.Base(file) == "kubectl"
}

// add keeps a small file if a rule may need it.
func (l *listing) add(name string, content io.Reader) error {
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if l.header.Package != nil {
		l.addNative(name, elfarch.Of(data))
	}
	if isArchive(data) {
		l.archives = append(l.archives, store.Digest(data))
	}
	mayBeSecret := len(rules.FindLeaks(name, data, l.secrets)) > 0
	if mayBeSecret || render.MayHoldRoles(name) {
		l.files = append(l.files, packedFile{name, store.Digest(data), data, mayBeSecret})
	}
	return nil
}

func (l *listing) readRPM(ctx context.Context, rpm rpmchunk.RPM, sources map[string]store.File, cache *store.Store) error {
	// The walk would ask for one chunk after the other.
	err := parallel.Each(ctx, rpm, func(ctx context.Context, chunk oci.Blob) (err error) {
		if chunk.MountSource != "" && chunk.MediaType != rpmchunk.FileType {
			_, err = chunk.Keep(ctx, cache)
		}
		return err
	})
	if err != nil {
		return err
	}
	if l.header, err = readHeader(ctx, l.name, rpm); err != nil {
		return err
	}
	isWhole := !slices.ContainsFunc(rpm, func(chunk oci.Blob) bool { return !isLocal(cache, chunk) })
	err = rpm.Walk(ctx, func(f rpmchunk.File, open func() (io.Reader, error)) error {
		if isKnownProgram(f.Path) {
			l.programs[f.Path] = program{f.Blob, func(ctx context.Context) (store.File, error) {
				if file, ok := sources[f.Digest]; ok {
					return file, nil
				}
				return unpacked(ctx, cache, f.Digest, func(w io.Writer) error { return rpm.Extract(ctx, w, f.Digest) })
			}}
		}
		if f.Size > render.MaxText && isWhole {
			return l.addLarge(cache, f, open)
		}
		if f.Size > render.MaxText {
			l.unread = append(l.unread, f)
			return nil
		}
		content, err := open()
		if err != nil {
			return err
		}
		return l.add(f.Path, content)
	})
	if err != nil {
		return err
	}
	return l.lookUpUnread(ctx, cache)
}

// unpacked returns the file with a digest, and extracts it only if the cache lacks it.
func unpacked(ctx context.Context, cache *store.Store, digest string, extract func(io.Writer) error) (f store.File, err error) {
	if f, ok := cache.Get(digest); ok {
		return f, nil
	}
	err = retry.Do(ctx, "read "+digest, func() error {
		f, err = cache.Put(extract)
		return err
	})
	return f, err
}

func (l *listing) readImage(ctx context.Context, platform pack.Platform, cache *store.Store) error {
	// A layer with a large file has only large files, and all of them are placed.
	smallest := map[int]int64{}
	for _, f := range platform.Placed {
		if size, known := smallest[f.Layer]; !known || f.Size < size {
			smallest[f.Layer] = f.Size
		}
		if isKnownProgram(f.Path) {
			l.programs[f.Path] = program{f.Blob, func(ctx context.Context) (store.File, error) {
				return unpacked(ctx, cache, f.Digest, func(w io.Writer) error { return platform.ExtractPlaced(ctx, w, f) })
			}}
		}
	}
	for _, f := range platform.Files {
		if isKnownProgram(f.Path) && f.Content.Digest != "" {
			l.programs[f.Path] = atHand(f.Content)
		}
	}
	for i, layer := range platform.Layers {
		if smallest[i] > render.MaxText {
			continue
		}
		if layer.MountSource != "" {
			layer = layer.Through(cache) // That checks its digest, and tries again after a fault.
		}
		var err error
		if i >= platform.BaseLayers {
			err = layer.WalkLayer(ctx, func(name string, _ int64, content io.Reader) error { return l.add(name, content) })
		} else if platform.FromArchive {
			err = l.readArchivedLayer(ctx, layer, cache)
		}
		if err != nil {
			return err
		}
	}
	// Of two files at one path, the upper layer's counts.
	top := map[string]int{}
	for i, f := range l.files {
		top[f.path] = i
	}
	var visible []packedFile
	for i, f := range l.files {
		if top[f.path] == i {
			visible = append(visible, f)
		}
	}
	l.files = visible
	return nil
}

// readArchivedLayer takes the roles and manifests from a layer that %build made.
// Such a layer may be a whole system, so the cache keeps them by its digest.
func (l *listing) readArchivedLayer(ctx context.Context, layer oci.Blob, cache *store.Store) error {
	type entry struct {
		Path string
		Data []byte
	}
	var entries []entry
	key := store.KeyOf("roles and manifests", layer.Digest)
	if !cache.GetResult(key, &entries) {
		err := layer.WalkLayer(ctx, func(name string, size int64, content io.Reader) error {
			if size > render.MaxText || !render.MayHoldRoles(name) {
				return nil
			}
			data, err := io.ReadAll(content)
			if strings.Contains(name, "/roles/") || strings.Contains(string(data), "apiVersion") {
				entries = append(entries, entry{name, data})
			}
			return err
		})
		if err != nil {
			return err
		}
		cache.PutResult(key, entries)
	}
	for _, e := range entries {
		l.files = append(l.files, packedFile{path: e.Path, digest: store.Digest(e.Data), data: e.Data})
	}
	return nil
}

// texts yields the files in which a secret was seen, under the name that a user knows.
func (c *Contents) texts(yield func(string, []byte) bool) {
	for _, l := range c.listings {
		for _, f := range l.files {
			if f.mayBeSecret && !yield(c.origins.name(f, l.name+":"+f.path), f.data) {
				return
			}
		}
	}
}
