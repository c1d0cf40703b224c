package yum

import (
	"bytes"
	"context"
	"encoding/xml"
	"io"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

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

// SignedMetadata describes packages apart from any folder. It bears the date of
// the newest, so that the same packages give the same metadata.
func SignedMetadata(ctx context.Context, files []File, key *pgp.Key) (Metadata, error) {
	packages, err := describeAll(ctx, files)
	if err != nil {
		return nil, err
	}
	var newest uint32
	for _, p := range packages {
		newest = max(newest, p.primary.Time.Build)
	}
	return newMetadata(ctx, packages, key, func([]indexEntry) int64 { return int64(newest) })
}

// newMetadata describes packages, and signs that if there is a key.
func newMetadata(ctx context.Context, packages []described, key *pgp.Key, revisionOf func(lists []indexEntry) int64) (Metadata, error) {
	var primary []primaryPackage
	var files, other []detail
	for _, p := range packages {
		primary = append(primary, p.primary)
		files = append(files, p.files)
		other = append(other, p.other)
	}
	m := Metadata{}
	var repomd index
	type named struct {
		kind     string
		document any
	}
	lists := []named{
		{"primary", newList("metadata", "common", primary)},
		{"filelists", newList("filelists", "filelists", files)},
		{"other", newList("otherdata", "other", other)},
	}
	if all := updatesOf(packages); len(all) > 0 {
		lists = append(lists, named{updatesKind, updates{Updates: all}})
	}
	for _, l := range lists {
		entry, err := m.addList(ctx, l.kind, l.document)
		if err != nil {
			return nil, err
		}
		repomd.Data = append(repomd.Data, entry)
	}
	repomd.Revision = revisionOf(repomd.Data)
	for i := range repomd.Data {
		repomd.Data[i].Timestamp = repomd.Revision
	}
	var err error
	m[IndexName], err = encode(repomd)
	if err == nil && key != nil {
		m[signatureName], err = key.SignArmoured(m[IndexName])
	}
	return m, err
}

// revision rises with each change, since yum ignores metadata that is no newer than what it has.
func revision(dir string, lists []indexEntry) int64 {
	var old index
	previous, _ := safefile.Read(filepath.Join(dir, MetadataDir, IndexName))
	if xml.Unmarshal(previous, &old) == nil && slices.EqualFunc(old.Data, lists, func(a, b indexEntry) bool { return a.Checksum == b.Checksum }) {
		return old.Revision
	}
	return max(time.Now().Unix(), old.Revision+1)
}

// addList adds a compressed list, named after its digest.
func (m Metadata) addList(ctx context.Context, kind string, document any) (indexEntry, error) {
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
	m[path.Base(entry.Location.Href)] = packed.Bytes()
	return entry, nil
}
