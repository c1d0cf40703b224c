package releases

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/yum"
)

// gathered is the parts' content, checked and not yet copied. Files are kept by
// their path in the output folder, and images by name.
type gathered struct {
	files    map[string]store.File
	rendered map[string][]byte
	images   map[string]laidOut
}

type laidOut struct {
	from     *images.Place
	tag      string
	artifact *images.Artifact
}

func (g gathered) addFiles(ctx context.Context, part *Release) error {
	for _, want := range part.files() {
		file := filepath.Join(part.Dir, want.File)
		got, err := store.HashOnce(ctx, file)
		if err != nil {
			return problem.In(file, "cannot be read: %w", err).Hint(fetchPartAgain)
		} else if got.Blob != want.Blob {
			return problem.In(file, "has the digest %s, but its record says %s", got.Digest, want.Digest).Hint(fetchPartAgain)
		}
		if _, ok := g.files[want.File]; !ok {
			g.files[want.File] = got
		}
	}
	return nil
}

func (g gathered) addRendered(part *Release) error {
	root := os.DirFS(part.Dir)
	return fs.WalkDir(root, RenderedDir, func(name string, d fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || !d.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		if other, ok := g.rendered[name]; err == nil && ok && !bytes.Equal(data, other) {
			return problem.In(filepath.Join(part.Dir, name), "differs from an earlier part's").Hint("build every part from the same commit, into an empty folder")
		}
		g.rendered[name] = data
		return err
	})
}

func (g gathered) addImages(ctx context.Context, part *Release, key *images.Key) error {
	if part.Registry != "" {
		return nil
	}
	dir := filepath.Join(part.Dir, LayoutDir)
	from := images.Layout(dir, nil)
	for _, image := range part.Images() {
		artifact, err := from.Get(ctx, image.Name, image.Digest)
		if err == nil && key != nil {
			for _, digest := range artifact.Digests() {
				err = cmp.Or(err, from.VerifySignature(ctx, image.Name, digest, key.PublicKey))
				for _, claim := range image.Attestations {
					err = cmp.Or(err, from.VerifyAttestation(ctx, image.Name, digest, claim, key.PublicKey))
				}
			}
		}
		if err != nil {
			return problem.In(dir, "%w", err).Hint(fetchPartAgain)
		}
		g.images[image.Name] = laidOut{from, image.Tag, artifact}
	}
	return nil
}

func (g gathered) write(ctx context.Context, record *Record, m Merging) error {
	if err := PrepareDir(m.Out); err != nil {
		return err
	}
	to := images.Layout(filepath.Join(m.Out, LayoutDir), nil)
	for name, image := range g.images {
		err := image.from.Copy(ctx, to, name, image.artifact) // It checks each layer as it passes.
		if err == nil {
			err = to.Tag(ctx, name, image.tag, image.artifact, true)
		}
		if err != nil {
			return problem.New("the image %s cannot be copied: %w", name, err).Hint(fetchPartAgain)
		}
	}
	for name, file := range g.files {
		if err := safefile.Stream(filepath.Join(m.Out, name), 0o644, file.CopyTo); err != nil {
			return err
		}
	}
	if err := WriteRendered(m.Out, g.rendered, slices.Collect(maps.Keys(record.byName()))); err != nil {
		return err
	}
	if m.Key != nil {
		if err := safefile.Write(filepath.Join(m.Out, PublicKeyName), m.Key.PEM, 0o644); err != nil {
			return err
		}
	}
	if !m.Repo {
		return nil
	}
	return yum.Index(ctx, filepath.Join(m.Out, RPMDir), store.HashOnce, m.RPMKey)
}
