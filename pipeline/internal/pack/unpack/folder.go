package unpack

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/caasrel/caasrel/internal/store"
)

// Path copies a temporary file or folder into the cache. Its first entry is the top, ".".
func Path(ctx context.Context, cache *store.Store, top string) (entries []Entry, err error) {
	err = filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(top, path)
		if err != nil {
			return err
		}
		e := Entry{Name: filepath.ToSlash(name), Mode: int64(info.Mode().Perm()), Dir: info.IsDir()}
		switch info.Mode().Type() {
		case fs.ModeDir:
		case fs.ModeSymlink:
			e.Link, err = os.Readlink(path)
		case 0:
			e.Content, err = keep(ctx, cache, path)
		default:
			err = unsupported(e.Name)
		}
		entries = append(entries, e)
		return err
	})
	return entries, err
}

func keep(ctx context.Context, cache *store.Store, path string) (store.File, error) {
	file, err := store.HashOnce(ctx, path)
	if err != nil {
		return file, err
	}
	if kept, ok := cache.Get(file.Digest); ok {
		return kept, nil
	}
	return cache.Put(file.CopyTo)
}
