package sbom

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"

	"github.com/spdx/tools-golang/spdx/v2/common"

	"github.com/caasrel/caasrel/internal/store"
)

// estimate returns a little more than the document's size, so that its buffer need not grow.
func (w *writer) estimate() int {
	const perPackage, perFile, perRelationship = 512, 280, 120
	size := perPackage*(len(w.doc.Packages)+1) + perRelationship*len(w.relationships)
	for _, f := range w.files {
		size += perFile + len(f.Path)
	}
	return size
}

// encode writes the files and relationships one at a time: all at once, they take kilobytes a file.
func (w *writer) encode(to io.Writer) error {
	head, err := json.Marshal(w.doc)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(to) // It keeps its first error for Flush.
	_, _ = out.Write(bytes.TrimSuffix(head, []byte("}")))
	if err := encodeList(out, "files", len(w.files), w.file); err != nil {
		return err
	}
	if err := encodeList(out, "relationships", len(w.relationships), w.relationship); err != nil {
		return err
	}
	_ = out.WriteByte('}')
	return out.Flush()
}

func encodeList[T any](out *bufio.Writer, key string, count int, element func(int) T) error {
	if count == 0 {
		return nil
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	separator := `,"` + key + `":[`
	for i := range count {
		line.Reset()
		if err := encoder.Encode(element(i)); err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		_, _ = out.Write(bytes.TrimSpace(line.Bytes()))
		separator = ","
	}
	return out.WriteByte(']')
}

// The library's types say the same as these, at several times the cost.
type (
	fileJSON struct {
		FileName      string             `json:"fileName"`
		SPDXID        string             `json:"SPDXID"`
		Checksums     [2]common.Checksum `json:"checksums"`
		CopyrightText string             `json:"copyrightText"`
	}
	relationshipJSON struct {
		From string `json:"spdxElementId"`
		To   string `json:"relatedSpdxElement"`
		How  string `json:"relationshipType"`
	}
)

func (w *writer) file(i int) fileJSON {
	f := w.files[i]
	return fileJSON{
		FileName: "." + f.Path, SPDXID: common.RenderElementID(fileID(i)), CopyrightText: "NOASSERTION",
		Checksums: [2]common.Checksum{{Algorithm: common.SHA1, Value: f.SHA1}, {Algorithm: common.SHA256, Value: store.Hex(f.Digest)}},
	}
}

func (w *writer) relationship(i int) relationshipJSON {
	r := w.relationships[i]
	return relationshipJSON{From: common.RenderElementID(r.from), To: common.RenderElementID(r.to), How: r.how}
}
