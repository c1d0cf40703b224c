// Package yum makes a folder of RPMs a repository that dnf and yum install from.
package yum

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/pgp"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
)

// The files that a repository has besides its RPMs.
const (
	MetadataDir = "repodata"
	KeyName     = "RPM-GPG-KEY-caasrel"
	RepoName    = "caasrel.repo"
)

// Hasher names a file's content.
type Hasher func(ctx context.Context, path string) (store.File, error)

type list[T any] struct {
	XMLName  xml.Name
	RPM      string `xml:"xmlns:rpm,attr"`
	Count    int    `xml:"packages,attr"`
	Packages []T    `xml:"package"`
}

func newList[T any](element, space string, packages []T) list[T] {
	return list[T]{xml.Name{Space: "http://linux.duke.edu/metadata/" + space, Local: element}, "http://linux.duke.edu/metadata/rpm", len(packages), packages}
}

type indexEntry struct {
	Type         string   `xml:"type,attr"`
	Checksum     checksum `xml:"checksum"`
	OpenChecksum checksum `xml:"open-checksum"`
	Location     location `xml:"location"`
	Timestamp    int64    `xml:"timestamp"`
	Size         int      `xml:"size"`
	OpenSize     int      `xml:"open-size"`
}

type index struct {
	XMLName  xml.Name     `xml:"http://linux.duke.edu/metadata/repo repomd"`
	Revision int64        `xml:"revision"`
	Data     []indexEntry `xml:"data"`
}

func encode(document any) ([]byte, error) {
	data, err := xml.MarshalIndent(document, "", "  ")
	return slices.Concat([]byte(xml.Header), data, []byte("\n")), err
}

// Index writes the metadata for every RPM in dir, old versions too, and signs
// it if there is a key.
func Index(ctx context.Context, dir string, hash Hasher, key *pgp.Key) error {
	entries, _ := os.ReadDir(dir)
	var primary []primaryPackage
	var files, other []detail
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".rpm") || strings.HasSuffix(e.Name(), ".src.rpm") {
			continue
		}
		p, f, o, err := describe(ctx, hash, filepath.Join(dir, e.Name()))
		if err != nil {
			return err
		}
		primary, files, other = append(primary, p), append(files, f), append(other, o)
	}
	var repomd index
	for i, document := range []any{newList("metadata", "common", primary), newList("filelists", "filelists", files), newList("otherdata", "other", other)} {
		entry, err := writeList(ctx, dir, []string{"primary", "filelists", "other"}[i], document)
		if err != nil {
			return err
		}
		repomd.Data = append(repomd.Data, entry)
	}
	if err := writeIndex(dir, repomd, key); err != nil {
		return err
	}
	if key != nil {
		if err := safefile.Write(filepath.Join(dir, KeyName), key.Public, 0o644); err != nil {
			return err
		}
	}
	return WriteRepoFile(dir, key != nil, key != nil)
}

func writeList(ctx context.Context, dir, kind string, document any) (indexEntry, error) {
	plain, err := encode(document)
	if err != nil {
		return indexEntry{}, err
	}
	var packed bytes.Buffer
	if err := compress.ForName(".gz").Stream(ctx, &packed, func(w io.Writer) error {
		_, err := w.Write(plain)
		return err
	}); err != nil {
		return indexEntry{}, err
	}
	sum := func(data []byte) checksum { return checksum{Type: "sha256", Hex: store.Hex(store.Digest(data))} }
	entry := indexEntry{Type: kind, Checksum: sum(packed.Bytes()), OpenChecksum: sum(plain), Size: packed.Len(), OpenSize: len(plain)}
	entry.Location.Href = MetadataDir + "/" + entry.Checksum.Hex + "-" + kind + ".xml.gz"
	return entry, safefile.Write(filepath.Join(dir, entry.Location.Href), packed.Bytes(), 0o644)
}

// writeIndex writes repomd.xml last, and then removes the lists that it no longer names.
func writeIndex(dir string, repomd index, key *pgp.Key) error {
	path := filepath.Join(dir, MetadataDir, "repomd.xml")
	// yum ignores metadata that is no newer than what it has, so a change gets the time of day.
	var old index
	previous, _ := os.ReadFile(path)
	repomd.Revision = time.Now().Unix()
	if xml.Unmarshal(previous, &old) == nil && len(old.Data) > 0 && old.Data[0].Checksum == repomd.Data[0].Checksum {
		repomd.Revision = old.Revision
	}
	current := []string{"repomd.xml"}
	for i := range repomd.Data {
		repomd.Data[i].Timestamp, current = repomd.Revision, append(current, filepath.Base(repomd.Data[i].Location.Href))
	}
	data, err := encode(repomd)
	if err == nil && key != nil {
		var signature []byte
		if signature, err = key.SignArmoured(data); err == nil {
			current, err = append(current, "repomd.xml.asc"), safefile.Write(path+".asc", signature, 0o644)
		}
	}
	if err == nil {
		err = safefile.Write(path, data, 0o644)
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, e := range entries {
		if err == nil && !slices.Contains(current, e.Name()) {
			err = os.Remove(filepath.Join(dir, MetadataDir, e.Name()))
		}
	}
	return err
}

// WriteRepoFile writes the file that points dnf at dir.
func WriteRepoFile(dir string, signedRPMs, signedMetadata bool) error {
	base := (&url.URL{Scheme: "file", Path: dir}).String()
	text := fmt.Sprintf("# Where this folder is served, change the URLs to match.\n[caasrel]\nname=caasrel\nbaseurl=%s\nenabled=1\n", base)
	if signedRPMs {
		checkMetadata := 0
		if signedMetadata {
			checkMetadata = 1
		}
		text += fmt.Sprintf("gpgcheck=1\nrepo_gpgcheck=%d\ngpgkey=%s/%s\n", checkMetadata, base, KeyName)
	} else {
		text += "gpgcheck=0\n"
	}
	return safefile.Write(filepath.Join(dir, RepoName), []byte(text), 0o644)
}
