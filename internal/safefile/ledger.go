package safefile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
)

// LedgerName is the list, in an output folder, of the rendered files that caasrel wrote there.
const LedgerName = ".caasrel-rendered.json"

// Ledger tells caasrel's files from a user's where their content cannot, as with
// the output of a template. Names are paths from its folder.
type Ledger struct {
	// Found is false if the folder has no list.
	Found   bool
	dir     string
	digests map[string]string
}

// ReadLedger returns the ledger of dir, which is empty if there is none.
func ReadLedger(dir string) (*Ledger, error) {
	l := &Ledger{dir: dir, digests: map[string]string{}}
	path := filepath.Join(dir, LedgerName)
	data, err := Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err != nil {
		return nil, Explain(dir, err)
	}
	err = json.Unmarshal(data, &l.digests)
	if err != nil || l.digests == nil || slices.ContainsFunc(l.Names(), func(name string) bool { return !filepath.IsLocal(name) }) {
		return nil, problem.In(path, "is no list of the files that caasrel wrote").Hint("remove it, and run the command again")
	}
	l.Found = true
	return l, nil
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Names returns the listed files in order.
func (l *Ledger) Names() []string { return slices.Sorted(maps.Keys(l.digests)) }

// Record lists a file as caasrel's, with this content.
func (l *Ledger) Record(name string, data []byte) { l.digests[name] = digestOf(data) }

// Lists reports whether caasrel wrote a file of this name, whatever it holds now.
func (l *Ledger) Lists(name string) bool { return l.digests[name] != "" }

func (l *Ledger) isUnchanged(name string) bool {
	data, err := Read(filepath.Join(l.dir, name))
	return err == nil && digestOf(data) == l.digests[name]
}

// MayWrite fails if giving the file this content would destroy something that caasrel did not write.
func (l *Ledger) MayWrite(name string, data []byte) error {
	err := MayReplace(filepath.Join(l.dir, name), func(path string) bool { return Holds(path, data) || l.isUnchanged(name) })
	if err != nil && !l.Found {
		return problem.New("%w", err).Hint("move it away, or write the output somewhere else; an earlier caasrel kept no list of what it rendered, so remove those files once")
	}
	return err
}

// Holds reports whether the file at path has this content.
func Holds(path string, data []byte) bool {
	old, err := Read(path)
	return err == nil && bytes.Equal(old, data)
}

// Write writes a file and lists it. A file that has the content already is left
// as it is, and stays its owner's.
func (l *Ledger) Write(name string, data []byte, mode fs.FileMode) error {
	path := filepath.Join(l.dir, name)
	if Holds(path, data) {
		if l.Lists(name) {
			l.Record(name, data)
		}
		return nil
	}
	if err := Write(path, data, mode); err != nil {
		return err
	}
	l.Record(name, data)
	return nil
}

// Remove removes a listed file, unless someone has changed it.
func (l *Ledger) Remove(name string) error {
	defer delete(l.digests, name)
	if !l.isUnchanged(name) {
		return nil
	}
	return remove(l.dir, filepath.Join(l.dir, name))
}

// Save writes the list. Even an empty one matters: it says that none of the files is caasrel's.
func (l *Ledger) Save() error {
	data, _ := json.MarshalIndent(l.digests, "", "  ") // Strings cannot fail.
	return Write(filepath.Join(l.dir, LedgerName), append(data, '\n'), 0o644)
}
