package oci

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/retry"
	"github.com/caasrel/caasrel/internal/store"
)

// WalkLayer visits a layer's regular files, until visit returns fs.SkipAll.
func (b Blob) WalkLayer(ctx context.Context, visit func(path string, size int64, content io.Reader) error) error {
	return b.Walk(ctx, func(header *tar.Header, content io.Reader) error {
		if header.Typeflag != tar.TypeReg {
			return nil
		}
		return visit(path.Clean("/"+header.Name), header.Size, content)
	})
}

// Walk visits every entry of a layer, until visit returns fs.SkipAll.
func (b Blob) Walk(ctx context.Context, visit func(*tar.Header, io.Reader) error) error {
	raw := Join(ctx, []Blob{b})
	defer raw.Close()
	if err := compress.WalkTar(raw, 0, visit); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

// ExtractPlaced writes a file of an image, and fails unless it has the expected content.
func (a *Artifact) ExtractPlaced(ctx context.Context, w io.Writer, f Placed) error {
	missing := problem.New("the image %s has no %s in its layer %d", a.Digest(), f.Path, f.Layer)
	if f.Layer < 0 || f.Layer >= len(a.Layers) {
		return missing
	}
	var result error = missing
	err := a.Layers[f.Layer].WalkLayer(ctx, func(path string, _ int64, content io.Reader) error {
		if path != f.Path {
			return nil
		}
		result = store.CopyVerified(w, content, f.Blob)
		return fs.SkipAll
	})
	return cmp.Or(err, result)
}

// CheckLayers reads an image's layers, and fails unless each has both its digest
// and the uncompressed digest that the configuration gives it. skip may be nil.
func (a *Artifact) CheckLayers(ctx context.Context, skip func(index int) bool) error {
	diffIDs := a.ConfigFile().RootFS.DiffIDs
	if len(diffIDs) != len(a.Layers) {
		return problem.New("the image %s has %d layers, and its configuration %d", a.Digest(), len(a.Layers), len(diffIDs)).Hint(untrustedHint)
	}
	for i, layer := range a.Layers {
		if !layer.MediaType.IsDistributable() || skip != nil && skip(i) {
			continue
		}
		err := retry.Do(ctx, "read "+layer.Digest.String(), func() error { return layer.checkPlain(ctx, diffIDs[i].String()) })
		if err != nil {
			return err
		}
	}
	return nil
}

const untrustedHint = "find out who wrote the image, and do not run it"

func (b Blob) checkPlain(ctx context.Context, diffID string) error {
	reader, writer := io.Pipe()
	plain := make(chan string, 1)
	go func() {
		plain <- digestOfPlain(reader, minAllowance+maxRatio*b.Size)
		_, _ = io.Copy(io.Discard, reader) // Drain the pipe, so that CopyTo can finish and check the compressed digest.
	}()
	err := b.CopyTo(ctx, writer)
	_ = writer.Close()
	if digest := <-plain; err == nil && digest != diffID {
		return problem.New("the layer %s does not hold %s, as its configuration says", b.Digest, diffID).Hint(untrustedHint)
	}
	return err
}

// digestOfPlain returns "" for a stream that cannot be decompressed.
func digestOfPlain(compressed io.Reader, limit int64) string {
	plain, err := compress.Decompress(compressed)
	if err != nil {
		return ""
	}
	defer plain.Close()
	digester := store.NewDigester()
	if _, err := io.Copy(digester, io.LimitReader(plain, limit)); err != nil {
		return ""
	}
	return digester.Blob().Digest
}
