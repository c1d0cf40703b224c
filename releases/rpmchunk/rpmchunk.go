// Package rpmchunk holds an RPM as a list of blobs, which make the file when
// joined. Each large file's compressed content is a blob of its own. So it is
// stored once for all versions, and the other files can be read without it.
package rpmchunk

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/store"
)

// LargeFile is the size from which a file is a chunk of its own. Registries hold
// RPMs that were cut by it, so it never changes.
const LargeFile = 1 << 20

// The media types of chunks.
const (
	// FileType is one large file's content, as compressed blocks.
	FileType = "application/vnd.caasrel.rpm.file.v1"
	// RestType is all that lies before, between or after those.
	RestType = "application/vnd.caasrel.rpm.rest.v1"
)

// RPM is a package in chunks. One that was never cut is a single chunk.
type RPM []oci.Blob

// File is a regular file of a package.
type File struct {
	Path string
	store.Blob
}

// Visitor sees one file. It may call open once, before it returns.
type Visitor func(f File, open func() (io.Reader, error)) error

// Walk visits the package's regular files. A large file's chunk is read only if
// it is opened. Of hard links to a large file, only the last is visited.
func (r RPM) Walk(ctx context.Context, visit Visitor) error {
	var large, rest []oci.Blob
	for _, chunk := range r {
		if chunk.MediaType == FileType {
			large = append(large, chunk)
		} else {
			rest = append(rest, chunk)
		}
	}
	joined := oci.Join(ctx, rest)
	defer joined.Close()
	stream := bufio.NewReader(joined)
	header, err := rpmutils.ReadHeader(stream)
	if err != nil {
		return err
	}
	w := &walker{ctx: ctx, visit: visit, large: large}
	if err := w.list(header); err != nil {
		return err
	}
	magic, _ := stream.Peek(8)
	w.codec = compress.Codec{Format: compress.FormatOf(magic)}
	payload, err := compress.Decompress(stream)
	if err != nil {
		return err
	}
	defer payload.Close()
	return w.walk(bufio.NewReader(payload))
}

type walker struct {
	ctx   context.Context
	visit Visitor
	codec compress.Codec
	files map[string]store.Blob
	// large has the chunks of the large files that are yet to come.
	large []oci.Blob
	// links are hard links whose content a later member holds.
	links []File
}

func (w *walker) list(header *rpmutils.RpmHeader) (err error) {
	// rpmutils trusts each file's index into the list of folders.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the RPM's header is damaged: %v", cause)
		}
	}()
	if !header.HasTag(rpmutils.BASENAMES) {
		return nil
	}
	// GetFiles would decode a dozen more tags for each file.
	names, namesErr := header.GetStrings(rpmutils.OLDFILENAMES)
	digests, digestsErr := header.GetStrings(rpmutils.FILEDIGESTS)
	sizeTag := rpmutils.FILESIZES
	if header.HasTag(rpmutils.LONGFILESIZES) {
		sizeTag = rpmutils.LONGFILESIZES
	}
	sizes, sizesErr := header.GetUint64s(sizeTag)
	if err := cmp.Or(namesErr, digestsErr, sizesErr); err != nil {
		return err
	}
	if len(digests) != len(names) || len(sizes) != len(names) {
		return errors.New("the RPM's header does not list the same files throughout")
	}
	w.files = make(map[string]store.Blob, len(names))
	for i, name := range names {
		if digests[i] != "" {
			w.files[name] = store.Blob{Digest: "sha256:" + digests[i], Size: int64(sizes[i])}
		}
	}
	return nil
}

// walk reads the cpio archive itself, because the large files' content is
// missing from the stream, which no library expects.
func (w *walker) walk(archive *bufio.Reader) error {
	for {
		name, size, err := readMember(archive)
		if err != nil || name == "TRAILER!!!" {
			return err
		}
		content := &io.LimitedReader{R: archive, N: size}
		name = path.Clean("/" + name)
		blob, regular := w.files[name]
		f := File{name, blob}
		switch {
		case !regular:
		case f.Size != size:
			w.links = append(w.links, f)
		case size >= LargeFile && len(w.large) > 0:
			content.N = 0
			err = w.visitChunk(f)
		default:
			err = w.visitInline(f, content)
		}
		if err != nil {
			return err
		}
		if _, err := archive.Discard(int(content.N + -size&3)); err != nil {
			return err
		}
	}
}

func (w *walker) visitInline(f File, content io.Reader) error {
	links := w.links
	w.links = nil
	if len(links) == 0 || f.Size >= LargeFile {
		return w.visit(f, func() (io.Reader, error) { return content, nil })
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	for _, link := range append(links, f) {
		if err := w.visit(link, func() (io.Reader, error) { return bytes.NewReader(data), nil }); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) visitChunk(f File) error {
	blocks := oci.Join(w.ctx, w.large[:1])
	defer blocks.Close()
	w.large = w.large[1:]
	w.links = nil
	plain := io.NopCloser(blocks)
	defer func() { _ = plain.Close() }()
	return w.visit(f, func() (io.Reader, error) {
		if w.codec.Format != compress.None {
			decoder, err := compress.Decompress(io.MultiReader(bytes.NewReader(w.codec.Header()), blocks))
			if err != nil {
				return nil, err
			}
			plain = decoder
		}
		return io.LimitReader(plain, f.Size), nil
	})
}

var errNoMember = errors.New("the RPM's payload is no cpio archive")

// readMember reads the header of a member in cpio's "newc" form.
func readMember(archive *bufio.Reader) (name string, size int64, err error) {
	const headerSize, sizeAt, nameSizeAt = 110, 54, 94
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(archive, header); err != nil {
		return "", 0, err
	}
	contentSize, sizeErr := strconv.ParseUint(string(header[sizeAt:sizeAt+8]), 16, 32)
	nameSize, nameErr := strconv.ParseUint(string(header[nameSizeAt:nameSizeAt+8]), 16, 16)
	if !bytes.HasPrefix(header, []byte("070701")) || sizeErr != nil || nameErr != nil || nameSize == 0 {
		return "", 0, errNoMember
	}
	padded := make([]byte, nameSize+-(headerSize+nameSize)&3)
	if _, err := io.ReadFull(archive, padded); err != nil {
		return "", 0, err
	}
	return string(padded[:nameSize-1]), int64(contentSize), nil
}

var errNoSuchFile = errors.New("the RPM has no file with that digest")

// Extract writes the first of the package's files that has a digest.
func (r RPM) Extract(ctx context.Context, w io.Writer, digest string) error {
	errFound := errors.New("found")
	err := r.Walk(ctx, func(f File, open func() (io.Reader, error)) error {
		if f.Digest != digest {
			return nil
		}
		content, err := open()
		if err != nil {
			return err
		}
		if err := store.CopyVerified(w, content, f.Blob); err != nil {
			return err
		}
		return errFound
	})
	if errors.Is(err, errFound) {
		return nil
	}
	if err == nil {
		return errNoSuchFile
	}
	return err
}
