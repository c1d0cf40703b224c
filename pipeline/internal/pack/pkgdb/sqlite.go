package pkgdb

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/releases/sbom"
)

// index is one of the tables in which rpm looks a package up by the values of a tag.
type index struct {
	table string
	tag   int
	kind  indexKind
}

type indexKind int

const (
	oneText indexKind = iota
	texts
	dependencies
	oneNumber
	oneBlob
)

var indexes = []index{
	{"Name", 1000, oneText}, {"Basenames", 1117, texts}, {"Group", 1016, oneText},
	{"Requirename", 1049, dependencies}, {"Providename", 1047, texts}, {"Conflictname", 1054, dependencies},
	{"Obsoletename", 1090, texts}, {"Triggername", 1066, texts}, {"Dirnames", 1118, texts},
	{"Installtid", 1128, oneNumber}, {"Sigmd5", 261, oneBlob}, {"Sha1header", 269, oneText},
	{"Filetriggername", 5069, texts}, {"Transfiletriggername", 5079, texts},
	{"Recommendname", 5046, dependencies}, {"Suggestname", 5049, dependencies},
	{"Supplementname", 5052, dependencies}, {"Enhancename", 5055, dependencies},
}

func openSQLite(file string) (*sql.DB, error) {
	return sql.Open("sqlite", "file:"+(&url.URL{Path: file}).EscapedPath()+"?_pragma=synchronous(off)")
}

// writeSQLite writes a new database. The same headers give the same bytes.
func writeSQLite(ctx context.Context, w io.Writer, scratch string, headers [][]byte) error {
	file, err := os.CreateTemp(scratch, "rpmdb")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	db, err := openSQLite(file.Name())
	if err != nil {
		return err
	}
	if err := errors.Join(fill(ctx, db, headers), db.Close()); err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return err
}

func fill(ctx context.Context, db *sql.DB, headers [][]byte) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.Exec("CREATE TABLE 'Packages' (hnum INTEGER PRIMARY KEY AUTOINCREMENT,blob BLOB NOT NULL)"); err != nil {
		return err
	}
	parsed := make([]*rpmutils.RpmHeader, len(headers))
	for i, stored := range headers {
		if parsed[i], err = sbom.ParseRPMHeader(stored); err != nil {
			return err
		}
		if _, err := tx.Exec("INSERT INTO Packages VALUES (?, ?)", i+1, stored); err != nil {
			return err
		}
	}
	for _, x := range indexes {
		if err := x.fill(tx, parsed); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (x index) schema() string {
	const table = "CREATE TABLE '%[1]s' (key '%[2]s' NOT NULL, hnum INTEGER NOT NULL, idx INTEGER NOT NULL, FOREIGN KEY (hnum) REFERENCES 'Packages'(hnum));"
	const byKey = "CREATE INDEX '%[1]s_key_idx' ON '%[1]s'(key ASC);"
	const byPackage = "CREATE INDEX '%[1]s_hnum_idx' ON '%[1]s'(hnum ASC);"
	switch x.kind {
	case oneNumber, oneBlob:
		return fmt.Sprintf(table, x.table, "BLOB")
	case oneText:
		return fmt.Sprintf(table+byKey, x.table, "TEXT")
	}
	return fmt.Sprintf(table+byKey+byPackage, x.table, "TEXT")
}

func (x index) fill(tx *sql.Tx, headers []*rpmutils.RpmHeader) error {
	if _, err := tx.Exec(x.schema()); err != nil {
		return err
	}
	insert, err := tx.Prepare("INSERT INTO '" + x.table + "' VALUES (?, ?, ?)")
	if err != nil {
		return err
	}
	defer func() { _ = insert.Close() }()
	for i, header := range headers {
		for _, row := range x.rows(header) {
			if _, err := insert.Exec(row.key, i+1, row.position); err != nil {
				return err
			}
		}
	}
	return nil
}

// row has a string or bytes as its key, and the key's position among the tag's values.
type row struct {
	key      any
	position int
}

// rows returns nothing for a tag that the header lacks.
func (x index) rows(header *rpmutils.RpmHeader) (rows []row) {
	switch x.kind {
	case oneBlob:
		if value, _ := header.GetBytes(x.tag); len(value) > 0 {
			rows = append(rows, row{key: value})
		}
	case oneNumber:
		values, _ := header.GetUint32s(x.tag)
		for i, value := range values {
			rows = append(rows, row{binary.LittleEndian.AppendUint32(nil, value), i})
		}
	default:
		values, _ := header.GetStrings(x.tag)
		for i, value := range values {
			rows = append(rows, row{value, i})
			if x.kind == dependencies && strings.HasPrefix(value, "(") {
				for _, name := range namesInRich(value) {
					rows = append(rows, row{name, i})
				}
			}
		}
	}
	return rows
}

// namesInRich returns the names in a dependency such as (a >= 1 or b(x86-64)).
func namesInRich(dependency string) (names []string) {
	isVersion := false
	for word := range strings.FieldsSeq(dependency) {
		word = strings.TrimLeft(word, "(")
		for extra := strings.Count(word, ")") - strings.Count(word, "("); extra > 0; extra-- {
			word = strings.TrimSuffix(word, ")")
		}
		switch word {
		case "", "and", "or", "if", "unless", "else", "with", "without":
		case "<", "<=", "=", ">=", ">":
			isVersion = true
		default:
			if !isVersion {
				names = append(names, word)
			}
			isVersion = false
		}
	}
	return names
}
