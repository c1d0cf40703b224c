package workspace

import (
	"crypto/md5" //nolint:gosec // Older dist-git folders have no other sum.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec"
)

// sumsName is the file in which dist-git lists the archives that it keeps outside git, in its lookaside cache.
const sumsName = "sources"

// Sum is one line of that file.
type Sum struct {
	Pos                  problem.Pos
	File, Algorithm, Hex string
}

var (
	taggedSum = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w+) \((.+)\) = ([[:xdigit:]]+)$`) })
	md5Sum    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([[:xdigit:]]{32}) [ *](.+)$`) })
	hashes    = map[string]func() hash.Hash{"sha512": sha512.New, "sha256": sha256.New, "md5": md5.New}
)

// readSums returns the sums by file name. Another kind of file may have the same name, so other lines are no error.
func readSums(dir string) (map[string]*Sum, error) {
	path := filepath.Join(dir, sumsName)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > textfile.MaxSize {
		return nil, nil //nolint:nilerr // Most specs have no such file.
	}
	data, err := textfile.ReadRaw(path)
	if err != nil {
		return nil, err
	}
	sums := map[string]*Sum{}
	for i, line := range strings.Split(textfile.Clean(data), "\n") {
		at := problem.Pos{File: path, Line: i + 1}
		if m := taggedSum().FindStringSubmatch(strings.TrimSpace(line)); m != nil {
			sums[m[2]] = &Sum{Pos: at, File: m[2], Algorithm: strings.ToLower(m[1]), Hex: strings.ToLower(m[3])}
		} else if m := md5Sum().FindStringSubmatch(strings.TrimSpace(line)); m != nil {
			sums[m[2]] = &Sum{Pos: at, File: m[2], Algorithm: "md5", Hex: strings.ToLower(m[1])}
		}
	}
	return sums, nil
}

// SumOf returns what dist-git's file `sources` says of a source, or nil.
func (c *Component) SumOf(s spec.Source) *Sum { return c.sums[s.FileName()] }

// Check refuses a file that has another sum.
func (s *Sum) Check(content store.File) error {
	newHash, known := hashes[s.Algorithm]
	if !known {
		return s.Pos.Errorf("%s is no kind of sum that caasrel knows", s.Algorithm).Hint("write the line with `sha512sum --tag %s`", s.File)
	}
	file, err := content.Open()
	if err != nil {
		return problem.Locate(err, s.Pos)
	}
	defer file.Close()
	h := newHash()
	if _, err := io.Copy(h, file); err != nil {
		return problem.Locate(err, s.Pos)
	}
	if got := hex.EncodeToString(h.Sum(nil)); got != s.Hex {
		return s.Pos.Errorf("%s does not have the sum on this line: its %s is %s", s.File, s.Algorithm, got).
			Hint("put the listed file beside the spec; or, if you trust this one, correct the line")
	}
	return nil
}

// lookasideURL returns where the workspace's lookaside cache has a source, or "".
func (c *Component) lookasideURL(s spec.Source) string {
	sum := c.SumOf(s)
	if sum == nil || c.lookaside == "" {
		return ""
	}
	file := url.PathEscape(sum.File)
	return strings.Join([]string{strings.TrimSuffix(c.lookaside, "/"), c.Package(), file, sum.Algorithm, sum.Hex, file}, "/")
}
