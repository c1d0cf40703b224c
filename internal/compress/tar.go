package compress

import (
	"archive/tar"
	"errors"
	"io"
)

// WalkTar visits each entry of a tar file that may be compressed, and stops at the first error.
// It then reads up to trailer more bytes, because the compression's checksum comes after the tar's end.
func WalkTar(r io.Reader, trailer int64, visit func(*tar.Header, io.Reader) error) error {
	plain, err := Decompress(r)
	if err != nil {
		return err
	}
	defer plain.Close()
	archive := tar.NewReader(plain)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, io.LimitReader(plain, trailer))
			return err
		}
		if err == nil {
			err = visit(header, archive)
		}
		if err != nil {
			return err
		}
	}
}
