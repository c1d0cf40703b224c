package oci

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/caasrel/caasrel/internal/compress"
)

// WalkLayer visits a layer's regular files, until visit returns fs.SkipAll.
func (b Blob) WalkLayer(ctx context.Context, visit func(path string, size int64, content io.Reader) error) error {
	raw := Join(ctx, []Blob{b})
	defer raw.Close()
	plain, err := compress.Decompress(raw)
	if err != nil {
		return err
	}
	defer plain.Close()
	archive := tar.NewReader(plain)
	for {
		header, err := archive.Next()
		if err == nil && header.Typeflag == tar.TypeReg {
			err = visit(path.Clean("/"+header.Name), header.Size, archive)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, fs.SkipAll) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
