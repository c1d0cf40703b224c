package yum

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
)

// The files of MetadataDir that have fixed names.
const (
	IndexName     = "repomd.xml"
	signatureName = IndexName + ".asc"
)

// Metadata has an index, the lists that it names and its signature, by their names in MetadataDir.
type Metadata map[string][]byte

// ReadMetadata reads the metadata in dir, and checks the lists against the index. It returns nil if there is no index.
func ReadMetadata(dir string) (Metadata, error) {
	return readMetadata(func(name string) ([]byte, error) { return safefile.Read(filepath.Join(dir, MetadataDir, name)) })
}

// Checked checks metadata from elsewhere as ReadMetadata does, and returns only the files that its index names.
func (m Metadata) Checked() (Metadata, error) {
	return readMetadata(func(name string) ([]byte, error) {
		if m[name] == nil {
			return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
		}
		return m[name], nil
	})
}

func readMetadata(read func(name string) ([]byte, error)) (Metadata, error) {
	data, err := read(IndexName)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	m := Metadata{IndexName: data}
	signature, err := read(signatureName)
	if err == nil {
		m[signatureName] = signature
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var repomd index
	if err := xml.Unmarshal(data, &repomd); err != nil {
		return nil, fmt.Errorf("%s is no yum index: %w", IndexName, err)
	}
	for _, entry := range repomd.Data {
		name := path.Base(entry.Location.Href)
		if m[name], err = read(name); err != nil {
			return nil, err
		}
		if store.Hex(store.Digest(m[name])) != entry.Checksum.Hex {
			return nil, fmt.Errorf("%s does not match its digest", name)
		}
	}
	return m, nil
}

// Signed reports whether the index has a signature.
func (m Metadata) Signed() bool { return m[signatureName] != nil }

// decodeList reads one of the lists, and reports whether the index names it.
func (m Metadata) decodeList(kind string, document any) (found bool, err error) {
	var repomd index
	if err := xml.Unmarshal(m[IndexName], &repomd); err != nil {
		return false, err
	}
	i := slices.IndexFunc(repomd.Data, func(e indexEntry) bool { return e.Type == kind })
	if i < 0 {
		return false, nil
	}
	plain, err := compress.Decompress(bytes.NewReader(m[path.Base(repomd.Data[i].Location.Href)]))
	if err != nil {
		return true, err
	}
	defer plain.Close()
	return true, xml.NewDecoder(plain).Decode(document)
}

// listedPackage is what is read back of a primaryPackage.
type listedPackage struct {
	Name     string   `xml:"name"`
	Arch     string   `xml:"arch"`
	Version  version  `xml:"version"`
	Checksum checksum `xml:"checksum"`
	Location location `xml:"location"`
}

func (m Metadata) listed() ([]listedPackage, error) {
	var primary struct {
		Packages []listedPackage `xml:"package"`
	}
	found, err := m.decodeList("primary", &primary)
	if err == nil && !found {
		return nil, errors.New("it names no list of packages")
	}
	return primary.Packages, err
}

// Packages returns the digest of each package that the metadata lists, by its location.
func (m Metadata) Packages() (map[string]string, error) {
	packages, err := m.listed()
	if err != nil {
		return nil, err
	}
	digests := map[string]string{}
	for _, p := range packages {
		digests[p.Location.Href] = p.Checksum.digest()
	}
	return digests, nil
}

// Listed returns the Packages of the index in dir, if there is one.
func Listed(dir string) (listed map[string]string, err error) {
	m, err := ReadMetadata(dir)
	if m != nil {
		listed, err = m.Packages()
	}
	if err != nil {
		metadataDir := filepath.Join(dir, MetadataDir)
		return nil, problem.In(filepath.Join(metadataDir, IndexName), "the repository's index cannot be read: %w", err).
			Hint("restore it; or remove %s, if nothing was installed from there", metadataDir)
	}
	return listed, nil
}

// nextDir is where the next metadata is gathered.
const nextDir = ".caasrel-tmp-" + MetadataDir

// install replaces the metadata in dir. The lists of the previous index stay
// until the next change, for a client that has just read that index.
func (m Metadata) install(dir string, previous Metadata) error {
	live := filepath.Join(dir, MetadataDir)
	next := filepath.Join(dir, nextDir)
	safefile.RemoveTree(next)
	if maps.EqualFunc(m, previous, bytes.Equal) {
		return nil
	}
	defer safefile.RemoveTree(next)
	files := maps.Clone(m)
	for name, data := range previous {
		if name != IndexName && name != signatureName {
			files[name] = data
		}
	}
	if err := files.write(next); err != nil {
		return err
	}
	// The index and its signature change in one step, even if the process is killed.
	if exchange(next, live) == nil || os.Rename(next, live) == nil {
		return nil
	}
	return files.write(live)
}

// write puts the index after all that it names, and then removes every other file.
func (m Metadata) write(metadataDir string) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(name string) bool { return name == IndexName })
	for _, name := range append(names, IndexName) {
		if err := safefile.Write(filepath.Join(metadataDir, name), m[name], 0o644); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(metadataDir)
	for _, e := range entries {
		if m[e.Name()] == nil {
			err = errors.Join(err, os.Remove(filepath.Join(metadataDir, e.Name())))
		}
	}
	return err
}
