// Package stock decides how the stock components of a workspace are brought up
// to date. It returns edits, and writes nothing.
package stock

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/textfile"
)

const (
	// RecordName is the file in which a workspace lists the stock files that it was given.
	RecordName = "caasrel.stock"
	// NewSuffix ends the name of a stock file that lies beside an edited one.
	NewSuffix = ".new"

	recordVersion = 1
)

// Files holds the content of stock files, by their path in a workspace.
type Files map[string][]byte

// record holds the digest of each stock file.
type record struct {
	Version int               `json:"version"`
	Files   map[string]string `json:"files"`
}

// Read returns the files of a tree that has a folder for each component.
func Read(components fs.FS) (Files, error) {
	files := Files{}
	err := fs.WalkDir(components, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && path.Dir(name) != "." {
			files[path.Join("components", name)], err = fs.ReadFile(components, name)
		}
		return err
	})
	return files, err
}

// Record returns the content of RecordName for a workspace that was given these files.
func (f Files) Record() []byte {
	r := record{Version: recordVersion, Files: map[string]string{}}
	for name, data := range f {
		r.Files[name] = digest(name, data)
	}
	data, _ := json.MarshalIndent(r, "", "  ") // Strings always encode.
	return append(data, '\n')
}

// digest ignores what a checkout or a bump changes. Records hold it, so its recipe never changes.
func digest(name string, data []byte) string {
	text := textfile.Clean(data)
	if isSpec(name) {
		text = withoutBumps(text)
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
}

func parseRecord(file string, data []byte) (record, error) {
	const hint = "restore it from git, or delete it: files from a later release then count as edited"
	var r record
	if err := json.Unmarshal([]byte(textfile.Clean(data)), &r); err != nil {
		return r, problem.In(file, "cannot be read: %w", err).Hint(hint)
	}
	if r.Version > recordVersion {
		return r, problem.In(file, "has format version %d, and this caasrel reads %d", r.Version, recordVersion).Hint("use a newer caasrel")
	}
	if len(r.Files) == 0 {
		return r, problem.In(file, "lists no files").Hint(hint)
	}
	for name := range r.Files {
		if !fs.ValidPath(name) || !strings.HasPrefix(name, "components/") || strings.Count(name, "/") < 2 {
			return r, problem.In(file, "lists %q, which is no file of a component", name).Hint(hint)
		}
	}
	return r, nil
}

// baseline holds, for each file, the digests that it may have had when it was written.
type baseline map[string][]string

func (b baseline) add(file string, data []byte) error {
	r, err := parseRecord(file, data)
	for name, sum := range r.Files {
		b[name] = append(b[name], sum)
	}
	return err
}

// readBaseline also returns the workspace's own record, or nil.
func readBaseline(root string) (baseline, []byte, error) {
	b := baseline{}
	file := filepath.Join(root, RecordName)
	own, err := safefile.Read(file)
	if err == nil {
		return b, own, b.add(file, own)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, unreadable(file, err)
	}
	return b, nil, b.addLegacy()
}

func unreadable(file string, err error) error {
	return problem.In(file, "cannot be read: %w", err).Hint("check the path and its permissions")
}

// IsOffer reports whether file is the new version of a stock file, which waits
// to be merged and is no part of its component.
func IsOffer(root, file string) bool {
	edited, ok := strings.CutSuffix(file, NewSuffix)
	if !ok {
		return false
	}
	name := strings.TrimPrefix(edited, root+"/")
	b, own, err := readBaseline(root)
	if err != nil {
		return strings.HasPrefix(name, "components/") // A record in conflict must not let them into an RPM.
	}
	return own != nil && b[name] != nil
}
