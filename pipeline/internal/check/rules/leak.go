package rules

import (
	"bytes"
	"errors"
	"io"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/textfile"
)

// SecretsSchemaVersion rises when the secret rule learns a new kind, so that nothing passes on an earlier verdict.
const SecretsSchemaVersion = 2

// Leak is the position and kind of a secret, without its bytes.
type Leak struct {
	problem.Pos
	// Part says what holds it, if that is not the content of File.
	Part, What string
	// Unsearched, if set, says why File could not be searched to its end.
	Unsearched string
}

// InArchive stands between the path of an archive and that of a file in it.
const InArchive = "!/"

// HeadSize is how much of a file tells text from a program.
const HeadSize = 8000

// IsBinary reports whether a file that starts so is no text.
func IsBinary(head []byte) bool {
	return bytes.IndexByte(head[:min(len(head), HeadSize)], 0) >= 0 && !textfile.IsUTF16(head)
}

// FindLeaks finds a known secret in any file, keys and tokens in a text, and a key in DER.
func FindLeaks(name string, data []byte, known redact.Secrets) []Leak {
	return findLeaks(name, data, known, true)
}

func findLeaks(name string, data []byte, known redact.Secrets, byForm bool) (leaks []Leak) {
	add := func(line int, what string) {
		leaks = append(leaks, Leak{Pos: problem.Pos{File: known.Mask(name), Line: line}, What: what})
	}
	if what, at := known.Find(data); what != "" {
		add(1+bytes.Count(data[:at], []byte("\n")), what)
	}
	if byForm {
		for _, s := range findSecrets(data) {
			add(s.line, s.what)
		}
	}
	return leaks
}

// StreamLeaks is FindLeaks for a file of any size. It stops at the first stretch that holds a secret.
// Without byForm, it seeks only the known secrets.
func StreamLeaks(name string, r io.Reader, known redact.Secrets, byForm bool) ([]Leak, error) {
	const stretch = 1 << 20
	overlap := max(longestForm, known.Longest())
	var window bytes.Buffer
	for lines := 0; ; {
		_, err := io.CopyN(&window, r, int64(stretch+overlap))
		leaks := findLeaks(name, window.Bytes(), known, byForm)
		for i := range leaks {
			leaks[i].Line += lines
		}
		if len(leaks) > 0 || errors.Is(err, io.EOF) {
			return leaks, nil
		}
		if err != nil {
			return nil, err
		}
		lines += bytes.Count(window.Next(window.Len()-overlap), []byte("\n"))
	}
}
