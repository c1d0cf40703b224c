package compress

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"hash/crc32"
	"io"
	"path"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// Format is a compression format.
type Format string

// The formats that can be written.
const (
	None Format = "none"
	Gzip Format = "gzip"
	Zstd Format = "zstd"
	XZ   Format = "xz"
)

// Codec is a format at a level of that format's own scale. xz has one level.
type Codec struct {
	Format Format
	Level  int
}

type encoder func(out *bytes.Buffer, raw []byte) error

func (c Codec) newEncoder() encoder {
	switch c.Format {
	case Gzip:
		w, err := flate.NewWriter(nil, c.Level)
		return func(out *bytes.Buffer, raw []byte) error {
			if err != nil {
				return err
			}
			w.Reset(out)
			return flushed(w, raw)
		}
	case Zstd:
		w, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(c.Level)),
			zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(blockSize), zstd.WithAllLitEntropyCompression(true))
		return func(out *bytes.Buffer, raw []byte) error {
			if err == nil {
				out.Grow(len(raw) / 2)
				out.Write(w.EncodeAll(raw, out.AvailableBuffer()))
			}
			return err
		}
	case XZ:
		return func(out *bytes.Buffer, raw []byte) error {
			w, err := lzma.Writer2Config{DictCap: blockSize}.NewWriter2(out)
			if err != nil {
				return err
			}
			return flushed(w, raw)
		}
	}
	return func(out *bytes.Buffer, raw []byte) error {
		_, err := out.Write(raw)
		return err
	}
}

// flushed ends a block on a byte boundary, without ending the stream.
func flushed(w interface {
	io.Writer
	Flush() error
}, raw []byte) error {
	if _, err := w.Write(raw); err != nil {
		return err
	}
	return w.Flush()
}

var (
	gzipMagic = []byte{0x1f, 0x8b, 8}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
	xzMagic   = []byte{0xfd, '7', 'z', 'X', 'Z', 0}
	// xzFlags choose CRC-32, and xzBlock is a block header for LZMA2 with a 1 MiB dictionary.
	xzFlags = []byte{0, 1}
	xzBlock = []byte{2, 0, 0x21, 1, 16, 0, 0, 0}
)

func le32(n uint32) []byte { return binary.LittleEndian.AppendUint32(nil, n) }

func withCRC(data []byte) []byte { return slices.Concat(data, le32(crc32.ChecksumIEEE(data))) }

// Header returns what precedes the blocks. rpm reads only the first stream of
// an xz file, so there is one stream with one xz block, and one gzip member.
func (c Codec) Header() []byte {
	switch c.Format {
	case Gzip:
		return slices.Concat(gzipMagic, []byte{0, 0, 0, 0, 0, 0, 0xff})
	case XZ:
		return slices.Concat(xzMagic, withCRC(xzFlags), withCRC(xzBlock))
	}
	return nil
}

// Trailer returns what follows the blocks.
func (c Codec) Trailer(all Span) []byte {
	switch c.Format {
	case Gzip:
		return slices.Concat([]byte{3, 0}, le32(all.CRC), le32(uint32(all.Raw))) // An empty last block first.
	case Zstd:
		if all.Raw == 0 { // A stream needs at least one frame.
			return []byte{0x28, 0xb5, 0x2f, 0xfd, 0x20, 0, 1, 0, 0}
		}
	case XZ:
		data := all.Packed + 1 // With LZMA2's end mark.
		index := binary.AppendUvarint([]byte{0, 1}, uint64(int64(len(xzBlock))+4+data+4))
		index = binary.AppendUvarint(index, uint64(all.Raw))
		index = withCRC(append(index, make([]byte, -len(index)&3)...))
		footer := slices.Concat(le32(uint32(len(index)/4-1)), xzFlags)
		return slices.Concat(make([]byte, 1+(-data&3)), le32(all.CRC), index, le32(crc32.ChecksumIEEE(footer)), footer, []byte("YZ"))
	}
	return nil
}

// Decompress returns r's plain content, whichever format it is in.
func Decompress(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(r, 128<<10)
	switch head, _ := buffered.Peek(10); {
	case bytes.HasPrefix(head, gzipMagic):
		return gzip.NewReader(buffered)
	case bytes.HasPrefix(head, xzMagic):
		plain, err := xz.NewReader(buffered)
		return io.NopCloser(plain), err
	case bytes.HasPrefix(head, zstdMagic):
		plain, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		return plain.IOReadCloser(), nil
	case isBzip2(head):
		return io.NopCloser(bzip2.NewReader(buffered)), nil
	}
	return io.NopCloser(buffered), nil
}

func isBzip2(head []byte) bool {
	return len(head) >= 10 && bytes.HasPrefix(head, []byte("BZh")) && bytes.HasPrefix(head[4:], []byte("1AY&SY"))
}

// IsCompressed reports whether Decompress would change a stream that starts so.
func IsCompressed(head []byte) bool { return FormatOf(head) != None || isBzip2(head) }

// ForName returns the codec that a file's suffix calls for.
func ForName(name string) Codec {
	switch path.Ext(name) {
	case ".gz", ".tgz":
		return Codec{Gzip, 2}
	case ".zst":
		return Codec{Zstd, 3}
	case ".xz":
		return Codec{Format: XZ}
	}
	return Codec{Format: None}
}

// FormatOf tells from a stream's first bytes which of the written formats it has.
func FormatOf(head []byte) Format {
	switch {
	case bytes.HasPrefix(head, gzipMagic):
		return Gzip
	case bytes.HasPrefix(head, xzMagic):
		return XZ
	case bytes.HasPrefix(head, zstdMagic):
		return Zstd
	}
	return None
}
