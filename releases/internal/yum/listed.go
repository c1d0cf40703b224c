package yum

import (
	"encoding/xml"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
)

// Listed returns the digest of each package that the index in dir lists, by its location.
func Listed(dir string) (map[string]string, error) {
	path := filepath.Join(dir, MetadataDir, "repomd.xml")
	listed, err := readListed(dir, path)
	if err != nil {
		return nil, problem.In(path, "the repository's index cannot be read: %w", err).
			Hint("restore it; or remove %s, if nothing was installed from there", filepath.Dir(path))
	}
	return listed, nil
}

func readListed(dir, path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var repomd index
	if err := xml.Unmarshal(data, &repomd); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(repomd.Data, func(e indexEntry) bool { return e.Type == "primary" })
	if i < 0 {
		return nil, errors.New("it names no list of packages")
	}
	f, err := os.Open(filepath.Join(dir, MetadataDir, filepath.Base(repomd.Data[i].Location.Href)))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	plain, err := compress.Decompress(f)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	var primary struct {
		Packages []struct {
			Checksum checksum `xml:"checksum"`
			Location location `xml:"location"`
		} `xml:"package"`
	}
	if err := xml.NewDecoder(plain).Decode(&primary); err != nil {
		return nil, err
	}
	listed := map[string]string{}
	for _, p := range primary.Packages {
		listed[p.Location.Href] = p.Checksum.Type + ":" + p.Checksum.Hex
	}
	return listed, nil
}
