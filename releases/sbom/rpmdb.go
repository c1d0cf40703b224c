package sbom

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/knqyf263/go-rpmdb/pkg/bdb"
	dbi "github.com/knqyf263/go-rpmdb/pkg/db"
	"github.com/knqyf263/go-rpmdb/pkg/ndb"
	"github.com/sassoftware/go-rpmutils"
	_ "modernc.org/sqlite" // The driver is opened by its name.

	"github.com/caasrel/caasrel/internal/safefile"
)

var errRepeatedHeaders = errors.New("its headers are larger than the file")

// RPMHeaders returns the headers in an SQLite, Berkeley DB or ndb database, as it stores them.
func RPMHeaders(file string) ([][]byte, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	var db dbi.RpmDBInterface
	switch head := safefile.Head(file); {
	case bytes.HasPrefix(head, []byte("SQLite format 3\x00")):
		return sqliteHeaders(file, info.Size())
	case bytes.HasPrefix(head, []byte("RpmP")):
		if err = checkNDB(file); err == nil {
			db, err = ndb.Open(file)
		}
	default:
		if err = checkBerkeley(file); err == nil {
			db, err = bdb.Open(file)
		}
	}
	if err != nil {
		return nil, err
	}
	return drain(db, info.Size())
}

// drain reads to the end even after an error, because the library's goroutine would otherwise never end.
func drain(db dbi.RpmDBInterface, room int64) (headers [][]byte, err error) {
	defer func() { _ = db.Close() }()
	for entry := range db.Read() {
		if err != nil {
			continue
		}
		err = entry.Err
		if room -= int64(len(entry.Value)); room < 0 {
			err = errRepeatedHeaders
		}
		if err != nil {
			_ = db.Close() // Its next read fails.
		}
		headers = append(headers, entry.Value)
	}
	return headers, err
}

// Checkpoint moves the changes in an SQLite database's write-ahead log into it.
func Checkpoint(file string) error {
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: file}).EscapedPath())
	if err != nil {
		return err
	}
	_, err = db.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	return errors.Join(err, db.Close())
}

func sqliteHeaders(file string, room int64) (headers [][]byte, err error) {
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: file}).EscapedPath()+"?mode=ro&immutable=1")
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	rows, err := db.Query("SELECT blob FROM Packages")
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var header []byte
		if err := rows.Scan(&header); err != nil {
			return nil, err
		}
		if room -= int64(len(header)) + 1; room < 0 {
			return nil, errRepeatedHeaders
		}
		headers = append(headers, header)
	}
	return headers, rows.Err()
}

// checkNDB refuses damaged slots. The library allocates whatever length one leads to, and prints to standard output.
func checkNDB(file string) error {
	const pageSize, unit = 4096, 16
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	size := int64(len(data))
	number := func(at int64) int64 { return int64(binary.LittleEndian.Uint32(data[at:])) }
	if size < pageSize || number(12)*pageSize > size {
		return errDamagedPage
	}
	for slot := int64(2 * unit); slot < number(12)*pageSize; slot += unit {
		if string(data[slot:slot+4]) != "Slot" {
			return errDamagedPage
		}
		start := number(slot+8) * unit
		if used := number(slot+4) != 0; used && (start+unit > size || start+unit+number(start+12) > size) {
			return errDamagedPage
		}
	}
	return nil
}

// ParseRPMHeader reads a header as a database stores it.
func ParseRPMHeader(stored []byte) (*rpmutils.RpmHeader, error) {
	// rpmutils reads only packages, so the header gets a lead and an empty signature.
	const magic = "\x8e\xad\xe8\x01\x00\x00\x00\x00"
	front := make([]byte, 96+16+8)
	copy(front, "\xed\xab\xee\xdb")
	copy(front[96:], magic)
	copy(front[96+16:], magic)
	return rpmutils.ReadHeader(io.MultiReader(bytes.NewReader(front), bytes.NewReader(stored)))
}

// DescribeRPM returns the package that a header describes.
func DescribeRPM(header *rpmutils.RpmHeader) Package {
	const modularityLabel = 5096
	text := func(tag int) string {
		value, _ := header.GetString(tag) // An imported key has no architecture and no source.
		return value
	}
	version := text(rpmutils.VERSION) + "-" + text(rpmutils.RELEASE)
	if epoch, _ := header.GetUint64s(rpmutils.EPOCH); len(epoch) > 0 {
		version = strconv.FormatUint(epoch[0], 10) + ":" + version
	}
	source := strings.TrimPrefix(text(rpmutils.SOURCERPM), "(none)")
	return Package{Type: RPM, Name: text(rpmutils.NAME), Version: version, Arch: text(rpmutils.ARCH), Source: source, Stream: text(modularityLabel)}
}

func readRPM(file string) (packages []Package, err error) {
	headers, err := RPMHeaders(file)
	if err != nil {
		return nil, err
	}
	for _, stored := range headers {
		header, err := ParseRPMHeader(stored)
		if err != nil {
			return nil, fmt.Errorf("a header is damaged: %w", err)
		}
		packages = append(packages, DescribeRPM(header))
	}
	return packages, nil
}
