// Package unpack reads archives, the packages of operating systems and folders
// into the cache. It never writes to a path that they name, and runs nothing.
package unpack

import (
	"context"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// Limits on an archive or a package: its entries, and how far beyond its own size it may expand.
const (
	maxEntries   = 50_000
	maxRatio     = 200
	minAllowance = 256 << 20
)

// Entry is a regular file, a link or a folder.
type Entry struct {
	// Name is its clean path from the top, which is ".".
	Name string
	// Mode has Unix's twelve bits.
	Mode     int64
	UID, GID int    `json:",omitempty"`
	Dir      bool   `json:",omitempty"`
	Link     string `json:",omitempty"`
	// Hard marks a hard link, whose Link is the Name of a regular file.
	Hard    bool       `json:",omitempty"`
	Content store.File `json:",omitzero"`
	// Capabilities is the value of the attribute security.capability.
	Capabilities []byte `json:",omitempty"`
	// Xattrs has a package's other extended attributes.
	Xattrs map[string][]byte `json:",omitempty"`
	// User and Group are the names of a package's owners other than root. They count before the numbers.
	User, Group string `json:",omitempty"`
	// Inode is set by Flatten.
	Inode string `json:"-"`
}

// IsRegular reports whether the entry has content.
func (e Entry) IsRegular() bool { return !e.Dir && e.Link == "" }

// Restore finds the content of entries that were decoded from the cache. It reports whether all is still there.
func Restore(cache *store.Store, entries []Entry) bool {
	for i, e := range entries {
		if !e.IsRegular() {
			continue
		}
		content, ok := cache.Get(e.Content.Digest)
		if !ok {
			return false
		}
		entries[i].Content = content
	}
	return true
}

// collector gathers entries, within the limits.
type collector struct {
	cache *store.Store
	// room is how many more bytes may be unpacked.
	room      int64
	seen      int
	entries   []Entry
	byName    map[string]Entry
	isPackage bool
	// forbidden are the characters that no name may have.
	forbidden string
}

func newCollector(cache *store.Store, from store.File) *collector {
	return &collector{cache: cache, room: minAllowance + maxRatio*from.Size, byName: map[string]Entry{}, forbidden: "\x00\r\n"}
}

// count is called for each entry, before its content is read.
func (c *collector) count(ctx context.Context, size int64) error {
	c.seen++
	if c.seen > maxEntries {
		return problem.New("it has more than the limit of %d entries", maxEntries).Hint("split it")
	}
	if size < 0 || size > c.room {
		return problem.New("it expands beyond the limit of 256 MiB plus %d times its own size", maxRatio).Hint("check where it came from, or compress it less")
	}
	c.room -= size
	return context.Cause(ctx)
}

// clean refuses a name that could lead out of the folder, or that a layer reads as a deletion.
func (c *collector) clean(written string) (string, error) {
	name := strings.TrimSuffix(written, "/")
	for strings.HasPrefix(name, "./") {
		name = name[2:]
	}
	if name == "" && written != "" {
		name = "."
	}
	// ValidPath also wants UTF-8, which JSON needs to keep a name.
	if !fs.ValidPath(name) || len(name) > maxPath || strings.ContainsAny(name, c.forbidden) {
		return "", problem.New("the entry %q is no plain path inside it", written).Hint("pack it again with relative paths")
	}
	if strings.Contains("/"+name, "/.wh.") {
		return "", problem.New("the entry %q would delete a file of the image", written).Hint("rename it: in a layer, .wh. marks a deletion")
	}
	return name, nil
}

// add keeps an entry. Only a regular file's content is read.
func (c *collector) add(e Entry, size int64, content io.Reader) (err error) {
	if e.Name, err = c.clean(e.Name); err != nil {
		return err
	}
	earlier, repeated := c.byName[e.Name]
	if e.Dir && (e.Name == "." || earlier.Dir) {
		return nil
	}
	if repeated || e.Name == "." {
		return problem.New("the entry %q comes twice", e.Name).Hint("pack it again")
	}
	if len(e.Link) > maxPath {
		return unsupported(e.Name)
	}
	if e.Hard {
		if e.Link, err = c.clean(e.Link); err != nil {
			return err
		}
	}
	if e.IsRegular() {
		e.Content, err = c.cache.Put(func(w io.Writer) error {
			_, err := io.CopyN(w, content, size)
			return err
		})
		if err != nil {
			return err
		}
	}
	c.byName[e.Name] = e
	c.entries = append(c.entries, e)
	return nil
}

// finish makes the checks that need all entries. One below a link could land anywhere in the image.
func (c *collector) finish() ([]Entry, error) {
	for _, e := range c.entries {
		if target, ok := c.byName[e.Link]; e.Hard && (!ok || target.Dir || target.Hard) {
			return nil, problem.New("the entry %q is a hard link to %q, which is no file in it", e.Name, e.Link).Hint("pack it again")
		}
		for dir := path.Dir(e.Name); dir != "."; dir = path.Dir(dir) {
			if parent, ok := c.byName[dir]; ok && !parent.Dir {
				return nil, problem.New("the entry %q lies below %q, which is no folder", e.Name, dir).Hint("pack it again with each file under its real path")
			}
		}
	}
	return c.entries, nil
}

func unsupported(name string) error {
	return problem.New("the entry %q is no file, link or folder", name).Hint("leave devices, pipes and sockets out")
}

// explain names the file in an error, and gives a reader's error a hint.
func explain(name string, err error, hint string) error {
	if own := problem.HintOf(err); own != "" {
		hint = own
	}
	return problem.New("%s cannot be unpacked: %w", name, err).Hint("%s", hint)
}
