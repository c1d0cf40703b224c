package check

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/render"
)

// Limits on the search of one file: how many archives and compressions may lie
// inside each other, and how far beyond its own size it may expand.
const (
	maxNesting   = 16
	maxRatio     = 200
	minAllowance = 1 << 30
)

// headerCost is charged for each member of a zip file. A tar header has that size.
const headerCost = 512

var errTooLarge = fmt.Errorf("it unpacks to more than %d GiB plus %d times its size", minAllowance>>30, maxRatio)

// isArchive reports whether a file that starts so has other content inside.
func isArchive(head []byte) bool { return compress.IsCompressed(head) || isZip(head) || isTar(head) }

// isZip allows a launcher before the archive, as Python's and Java's programs may have.
func isZip(head []byte) bool {
	at := bytes.Index(head[:min(len(head), rules.HeadSize)], []byte("PK\x03\x04"))
	return at == 0 || at > 0 && bytes.HasPrefix(head, []byte("#!"))
}

func isTar(head []byte) bool {
	const blockSize, magicAt = 512, 257
	if len(head) < blockSize {
		return false
	}
	if bytes.HasPrefix(head[magicAt:], []byte("ustar\x00")) || bytes.HasPrefix(head[magicAt:], []byte("ustar  \x00")) {
		return true
	}
	// The oldest format has no magic, only a checksum.
	_, err := tar.NewReader(bytes.NewReader(head[:blockSize])).Next()
	return err == nil
}

// archiveSearch is the search of one archive or compressed file, and of those inside it.
// What is damaged is searched as far as it can be read: that is no fault of the release.
type archiveSearch struct {
	leakSearch
	ctx context.Context
	// allowance is how many more bytes may be unpacked.
	allowance int64
	leaks     []rules.Leak
	// failure is a fault of this machine, such as a full disk.
	failure error
}

func (s leakSearch) archive(ctx context.Context, name string, r io.Reader, size int64) ([]rules.Leak, error) {
	a := &archiveSearch{leakSearch: s, ctx: ctx, allowance: minAllowance + maxRatio*size}
	return a.run(name, r, size)
}

func (a *archiveSearch) run(name string, r io.Reader, size int64) ([]rules.Leak, error) {
	a.search(name, sourceReader{r, a}, size, 0)
	if a.allowance < 0 {
		a.giveUp(name, errTooLarge)
	}
	return a.leaks, cmp.Or(a.failure, context.Cause(a.ctx))
}

func (a *archiveSearch) stopped() bool {
	return a.allowance < 0 || a.failure != nil || a.ctx.Err() != nil
}

// giveUp reports what cannot be searched, so that no secret passes for lying too deep.
func (a *archiveSearch) giveUp(name string, cause error) {
	a.leaks = append(a.leaks, rules.Leak{Pos: problem.Pos{File: a.known.Mask(name)}, Unsearched: cause.Error()})
}

// unknownSize is that of a stream which has yet to be decompressed.
const unknownSize = -1

func (a *archiveSearch) search(name string, r io.Reader, size int64, depth int) {
	content := bufio.NewReaderSize(r, rules.HeadSize)
	head, _ := content.Peek(rules.HeadSize)
	switch {
	case !isArchive(head):
		a.searchPlain(name, content, size, head)
	case depth == maxNesting:
		a.giveUp(name, fmt.Errorf("archives and compression nest more than %d levels deep", maxNesting))
	case isTar(head):
		a.searchTar(name, content, depth+1)
	case isZip(head):
		a.searchZip(name, content, depth+1)
	default:
		plain, err := compress.Decompress(content)
		if err != nil {
			return
		}
		defer plain.Close()
		a.search(name, meteredReader{plain, a}, unknownSize, depth+1)
	}
}

func (a *archiveSearch) searchPlain(name string, content io.Reader, size int64, head []byte) {
	isBinary := rules.IsBinary(head)
	isWhole := len(head) < rules.HeadSize
	if isBinary && !a.thorough {
		if size > render.MaxText {
			return
		}
		content = io.LimitReader(content, render.MaxText)
	}
	// A key in DER is the one binary form, and is short.
	byForm := !a.knownOnly && (!isBinary || isWhole)
	leaks, _ := rules.StreamLeaks(name, content, a.known, byForm)
	a.leaks = append(a.leaks, leaks...)
}

func (a *archiveSearch) searchTar(name string, content *bufio.Reader, depth int) {
	for !a.stopped() {
		a.searchTarMembers(name, tar.NewReader(content), depth)
		// More may follow the zeros that end an archive, as after `cat a.tar b.tar`.
		skipZeros(content)
		head, _ := content.Peek(rules.HeadSize)
		if !isTar(head) {
			a.search(name, content, unknownSize, depth)
			return
		}
	}
}

func (a *archiveSearch) searchTarMembers(name string, archive *tar.Reader, depth int) {
	for !a.stopped() {
		header, err := archive.Next()
		if err != nil {
			return
		}
		a.searchHeader(name, header.Name, header.Linkname, header.Uname, header.Gname, header.PAXRecords)
		var content io.Reader = archive
		if header.Typeflag == tar.TypeGNUSparse || len(header.PAXRecords) > 0 {
			content = meteredReader{archive, a} // A sparse file is larger than its bytes in the archive.
		}
		a.search(memberName(name, header.Name), content, header.Size, depth)
	}
}

func skipZeros(r *bufio.Reader) {
	for {
		head, _ := r.Peek(r.Size())
		zeros := len(head) - len(bytes.TrimLeft(head, "\x00"))
		if zeros == 0 {
			return
		}
		_, _ = r.Discard(zeros)
	}
}

// The numbers of a zip file's methods that archive/zip lacks.
const (
	zipBzip2 = 12
	zipZstd  = 93
	zipXZ    = 95
)

// searchZip copies the file first, because its list of members is at its end.
func (a *archiveSearch) searchZip(name string, content io.Reader, depth int) {
	file, err := os.CreateTemp(a.scratch, "zip")
	if err != nil {
		a.failure = safefile.Explain(a.scratch, err)
		return
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := io.Copy(file, content)
	if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Path == file.Name() {
		a.failure = safefile.Explain(a.scratch, err)
		return
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		leaks, _ := rules.StreamLeaks(name, io.NewSectionReader(file, 0, size), a.known, false)
		a.leaks = append(a.leaks, leaks...)
		return
	}
	a.searchHeader(name, archive.Comment)
	for _, member := range archive.File {
		if a.stopped() {
			return
		}
		a.allowance -= headerCost
		a.searchHeader(name, member.Name, member.Comment)
		a.searchZipMember(memberName(name, member.Name), member, depth)
	}
}

func (a *archiveSearch) searchZipMember(name string, member *zip.File, depth int) {
	const encrypted = 1
	if member.Flags&encrypted != 0 {
		return
	}
	var content io.Reader
	switch member.Method {
	case zip.Store, zip.Deflate:
		plain, err := member.Open()
		if err != nil {
			return
		}
		defer plain.Close()
		content = plain
	case zipBzip2, zipZstd, zipXZ: // search knows these by their first bytes.
		raw, err := member.OpenRaw()
		if err != nil {
			return
		}
		content = raw
	default:
		a.giveUp(name, fmt.Errorf("it is compressed with zip's method %d", member.Method))
		return
	}
	a.search(name, meteredReader{content, a}, int64(member.UncompressedSize64), depth)
}

func (a *archiveSearch) searchHeader(archive string, fields ...any) {
	a.leaks = append(a.leaks, a.part(archive, namesPart, fmt.Appendln(nil, fields...))...)
}

func memberName(archive, member string) string {
	return archive + rules.InArchive + path.Clean("/" + member)[1:]
}

// sourceReader tells a failure to read the file itself from damage inside it.
type sourceReader struct {
	io.Reader
	search *archiveSearch
}

func (r sourceReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.search.failure = err
	}
	return n, err
}

// meteredReader charges what is unpacked to the allowance, and ends when the search has stopped.
type meteredReader struct {
	io.Reader
	search *archiveSearch
}

func (r meteredReader) Read(p []byte) (int, error) {
	if r.search.stopped() {
		return 0, io.EOF
	}
	n, err := r.Reader.Read(p)
	r.search.allowance -= int64(n)
	return n, err
}
