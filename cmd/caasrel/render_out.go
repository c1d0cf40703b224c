package main

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/internal/safefile"
)

// writeTree writes all the files below dir, or none if one would replace a user's.
func (a *app) writeTree(dir string, files map[string]string, mode fs.FileMode) error {
	ledger, err := safefile.ReadLedger(dir)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if err := ledger.MayWrite(name, []byte(files[name])); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := ledger.Write(name, []byte(files[name]), mode); err != nil {
			return errors.Join(err, ledger.Save())
		}
	}
	if err := ledger.Save(); err != nil {
		return err
	}
	return a.result(files, func() { a.printf("Wrote %s to %s\n", count(len(files), "file"), a.shorten(dir)) })
}
