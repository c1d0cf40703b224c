package releases

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
)

const (
	contentsName = "bundle.json"
	maxEntries   = 50_000
	exportAgain  = "copy the export again, or export it again"
)

// contents is an export's first entry, and lists the others in their order. It
// is not signed: it detects damage, and the record's signature detects forgery.
type contents struct {
	Version int    `json:"version"`
	Files   []File `json:"files"`
}

// pack writes a tar of the files at paths, under their names. It holds no time and no owner.
func pack(ctx context.Context, export safefile.Output, paths map[string]string) (store.Blob, error) {
	if len(paths) > maxEntries {
		return store.Blob{}, problem.New("the export would have more than the limit of %d entries, so no site could import it", maxEntries).Hint("export the release in parts")
	}
	list, files := contents{Version: FormatVersion}, map[string]store.File{}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		f, err := store.HashOnce(ctx, paths[name])
		if err != nil {
			return store.Blob{}, err
		}
		list.Files, files[name] = append(list.Files, File{name, f.Blob}), f
	}
	first, _ := json.MarshalIndent(list, "", "  ") // Strings and numbers cannot fail.
	digester := store.NewDigester()
	err := export.Write(ctx, func(w io.Writer) error {
		archive := tar.NewWriter(io.MultiWriter(w, digester))
		begin := func(name string, size int64) error {
			return errors.Join(ctx.Err(), archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o644, ModTime: time.Unix(0, 0)}))
		}
		if err := begin(contentsName, int64(len(first))); err != nil {
			return err
		}
		if _, err := archive.Write(first); err != nil {
			return err
		}
		for _, f := range list.Files {
			if err := begin(f.File, f.Size); err != nil {
				return err
			}
			if err := files[f.File].CopyTo(archive); err != nil {
				return err
			}
		}
		return archive.Close()
	})
	return digester.Blob(), err
}

// isExport reports whether a file begins as an export does.
func isExport(path string) bool {
	first, err := tar.NewReader(bytes.NewReader(safefile.Head(path))).Next()
	return err == nil && first.Name == contentsName
}

// unpack writes an export's files in dir, and never more bytes than the export has.
func unpack(ctx context.Context, export, dir string) ([]File, error) {
	info, err := os.Stat(export)
	if err != nil || !info.Mode().IsRegular() {
		return nil, problem.In(export, "is no file that can be read").Hint("name the file that `caasrel export` wrote")
	}
	f, err := os.Open(export)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	rest := &io.LimitedReader{R: bufio.NewReaderSize(f, 1<<20), N: info.Size()}
	archive := tar.NewReader(rest)
	list, err := readContents(export, archive)
	if err != nil {
		return nil, err
	}
	refuse := func(format string, args ...any) error {
		return problem.In(export, format, args...).Hint(exportAgain)
	}
	room := info.Size()
	for _, want := range list.Files {
		switch h, err := archive.Next(); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err == nil && h.Size > min(rest.N, room):
			return nil, refuse("the export is cut short at %q", want.File)
		case err != nil:
			return nil, refuse("the export is damaged at %q: %w", want.File, err)
		case !staysInside(h.Name) || h.Typeflag != tar.TypeReg:
			return nil, refuse("the entry %q is not a plain file inside the export", h.Name)
		case h.Name != want.File:
			return nil, refuse("the export has %q in place of %q", h.Name, want.File)
		}
		got, err := extract(archive, filepath.Join(dir, want.File))
		if err != nil {
			return nil, safefile.Explain(filepath.Join(dir, want.File), err)
		} else if got != want.Blob {
			return nil, refuse("the entry %q does not match its digest", want.File)
		}
		room -= got.Size
	}
	// A whole tar file ends with two empty blocks.
	const trailerSize = 2 * 512
	before := rest.N
	if h, err := archive.Next(); err == nil {
		return nil, refuse("the entry %q is not in %s", h.Name, contentsName)
	} else if !errors.Is(err, io.EOF) || before-rest.N < trailerSize {
		return nil, refuse("the export is cut short at its end")
	}
	return list.Files, nil
}

func readContents(export string, archive *tar.Reader) (list contents, err error) {
	if h, err := archive.Next(); err != nil || h.Name != contentsName || h.Size > textfile.MaxSize {
		return list, problem.In(export, "is no export: it does not start with %s", contentsName).Hint("name the file that `caasrel export` wrote")
	}
	switch err := json.NewDecoder(archive).Decode(&list); {
	case list.Version > FormatVersion:
		return list, problem.In(export, "the export has format version %d, and this caasrel reads up to %d", list.Version, FormatVersion).Hint("use a newer caasrel")
	case err != nil || list.Version < 1:
		return list, problem.In(export, "%s is damaged or cut short", contentsName).Hint(exportAgain)
	case len(list.Files) > maxEntries:
		return list, problem.In(export, "the export has more than the limit of %d entries", maxEntries).Hint("export the release in parts")
	}
	return list, nil
}

// extract writes a new file. A name that comes twice is refused.
func extract(from io.Reader, path string) (store.Blob, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return store.Blob{}, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return store.Blob{}, err
	}
	digester := store.NewDigester()
	_, err = io.Copy(io.MultiWriter(f, digester), from)
	return digester.Blob(), errors.Join(err, f.Close())
}
