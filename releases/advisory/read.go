package advisory

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/google/osv-scalibr/semantic"
	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/textfile"
)

// maxRecord bounds one advisory. The largest are Ubuntu's for its kernels.
const maxRecord = 64 << 20

// exportName is the file that OSV's export has for each ecosystem.
const exportName = "all.zip"

const copyAgain = "copy the data again, or remove that file if it is no advisory"

// file is one record that has not been read.
type file struct {
	name string
	open func() (io.ReadCloser, error)
}

// Read reads a zip file, one record, or a folder with any number of either at any depth.
func (s *Scanner) Read(ctx context.Context, location string) error {
	var records []file
	if err := s.walk(ctx, location, true, &records); err != nil {
		return err
	}
	return s.readAll(ctx, records, "")
}

// walk follows links, reads the zip files that it meets, and lists the records.
func (s *Scanner) walk(ctx context.Context, location string, named bool, records *[]file) error {
	info, err := os.Stat(location)
	if err != nil {
		return problem.In(location, "cannot be read: %w", errors.Unwrap(err)).Hint("name a folder, a zip file or a URL of OSV data")
	}
	switch extension := strings.ToLower(filepath.Ext(location)); {
	case info.IsDir():
		entries, err := os.ReadDir(location)
		if err != nil {
			return problem.In(location, "cannot be read: %w", errors.Unwrap(err)).Hint("make it readable")
		}
		for _, entry := range entries {
			if child := filepath.Join(location, entry.Name()); !hiddenPart.MatchString(entry.Name()) {
				if err := s.walk(ctx, child, false, records); err != nil {
					return err
				}
			}
		}
	case extension == ".zip" || named && extension != ".json":
		export := exportOf(location)
		if named || export == "" || slices.Contains(s.Ecosystems(), export) {
			return s.readZip(ctx, location, location, export)
		}
	default:
		isRecord, err := classify(location)
		if isRecord {
			*records = append(*records, file{location, func() (io.ReadCloser, error) { return safefile.Open(location) }})
		}
		return err
	}
	return nil
}

var hiddenPart = regexp.MustCompile(`(^|/)\.+[^./]`)

// exportOf returns the ecosystem of a file ECOSYSTEM/all.zip, or "" for any other.
func exportOf(location string) string {
	folder := packageName{Ecosystem: filepath.Base(filepath.Dir(location))}.family()
	if _, err := semantic.Parse("1", folder); filepath.Base(location) != exportName || errors.Is(err, semantic.ErrUnsupportedEcosystem) {
		return ""
	}
	return folder
}

// goIndexes lie beside the records in a copy of Go's database.
var goIndexes = []string{"index/db.json", "index/modules.json", "index/vulns.json"}

// classify passes over such files as a README, and refuses those that may hold advisories in another form.
func classify(name string) (isRecord bool, err error) {
	switch strings.ToLower(path.Ext(name)) {
	case ".json":
		return !slices.Contains(goIndexes, path.Join(path.Base(path.Dir(name)), path.Base(name))), nil
	case ".zip", ".gz", ".tgz", ".tar", ".xz", ".zst", ".bz2", ".yaml", ".yml", ".jsonl", ".ndjson":
		return false, problem.In(name, "may hold advisories, but only JSON files and zip files of them are read").Hint("unpack or convert it, or move it out of the data")
	}
	return false, nil
}

// readZip calls the file name in errors.
func (s *Scanner) readZip(ctx context.Context, location, name, export string) error {
	f, err := safefile.Open(location)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(f, info.Size())
	if err != nil {
		return problem.In(name, "cannot be read as a zip file: %w", err).Hint(copyAgain)
	}
	var records []file
	for _, entry := range archive.File {
		if entry.FileInfo().IsDir() || hiddenPart.MatchString(entry.Name) {
			continue
		}
		isRecord, err := classify(name + "/" + entry.Name)
		if err != nil {
			return err
		}
		if isRecord {
			records = append(records, file{name + "/" + entry.Name, entry.Open})
		}
	}
	return s.readAll(ctx, records, export)
}

// maxReaders bounds the records that are in memory at once.
const maxReaders = 4

func (s *Scanner) readAll(ctx context.Context, records []file, export string) error {
	group, ctx := errgroup.WithContext(ctx)
	readers := min(runtime.GOMAXPROCS(0), maxReaders)
	for first := range readers {
		group.Go(func() error {
			var buffer bytes.Buffer
			for i := first; i < len(records); i += readers {
				if err := cmp.Or(ctx.Err(), s.readFile(records[i], &buffer, export)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *Scanner) readFile(f file, buffer *bytes.Buffer, export string) error {
	content, err := f.open()
	if err == nil {
		defer content.Close()
		buffer.Reset()
		_, err = buffer.ReadFrom(io.LimitReader(content, maxRecord+1))
	}
	if err != nil {
		return problem.In(f.name, "cannot be read: %w", err).Hint(copyAgain)
	}
	data := buffer.Bytes()
	if len(data) > maxRecord {
		return problem.In(f.name, "is larger than the limit of %d MiB for one advisory", maxRecord>>20).Hint(copyAgain)
	}
	if !bytes.HasPrefix(data, []byte("{")) || textfile.IsUTF16(data) {
		data = []byte(textfile.Clean(data))
	}
	if err = s.readRecord(data, export); err == nil {
		return nil
	}
	at := problem.Pos{File: f.name}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at.Line = textfile.LineAt(string(data), int(syntax.Offset))
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		at.Line = textfile.LineAt(string(data), int(wrong.Offset))
		err = problem.New("%s cannot be of the type %s", cmp.Or(wrong.Field, "a record"), wrong.Value)
	}
	return at.Errorf("is no OSV record: %w", err).Hint(copyAgain)
}
