// Package textfile reads text as people save it: with a byte order mark, in
// UTF-16, or with any line ending.
package textfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/caasrel/caasrel/internal/problem"
)

// MaxSize bounds every file that is parsed.
const MaxSize = 16 << 20

// BOM is the UTF-8 byte order mark.
const BOM = "\xef\xbb\xbf"

// ReadRaw returns a file's bytes unchanged.
func ReadRaw(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		return readPipe(path, info)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer f.Close()
	return readLimited(path, f)
}

func readLimited(path string, f io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return nil, unreadable(path, err)
	}
	if len(data) > MaxSize {
		return nil, problem.In(path, "larger than the %d MiB limit for a text file", MaxSize>>20).
			Hint("check that this is the file you meant, or split it")
	}
	return data, nil
}

func unreadable(path string, err error) error {
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		err = pe.Err
	}
	return problem.In(path, "cannot be read: %w", err).Hint("check the path and its permissions")
}

// Read returns a file as UTF-8 with LF line endings.
func Read(path string) (string, error) {
	data, err := ReadRaw(path)
	return Clean(data), err
}

// IsUTF16 reports whether data starts with a UTF-16 byte order mark.
func IsUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff})
}

// Clean returns data as UTF-8 with LF line endings and no byte order mark.
func Clean(data []byte) string {
	text := string(data)
	if IsUTF16(data) {
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().String(text) // It replaces what it cannot decode.
	}
	text = strings.ReplaceAll(strings.TrimPrefix(text, BOM), "\r\n", "\n")
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	return text
}

// LineAt returns the number of the line that holds the byte at offset.
func LineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }
