package main

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/spec/workspace"
)

// earlierSuffix is added to a file that only looks like the output of an earlier caasrel.
const earlierSuffix = ".orig"

// writeTree writes all the files below dir, or none if one would replace a user's.
func (a *app) writeTree(dir string, files map[string]string, mayBeEarlier bool) error {
	ledger, err := safefile.ReadLedger(dir)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(files))
	mayBeEarlier = mayBeEarlier && !ledger.Found && hasMostOf(dir, names)
	var earlier []string
	for _, name := range names {
		path := filepath.Join(dir, name)
		data := []byte(files[name])
		if err := ledger.MayWrite(name, data); err != nil {
			if !mayBeEarlier || !canStepAside(path, data) {
				return err
			}
			earlier = append(earlier, path)
		}
	}
	for _, path := range earlier {
		if err := os.Rename(path, path+earlierSuffix); err != nil {
			return safefile.Explain(path, err)
		}
		a.notef("warning: %s looks like an earlier caasrel's output, and is kept as %s", path, filepath.Base(path)+earlierSuffix)
	}
	for _, name := range names {
		data := []byte(files[name])
		if mayBeEarlier {
			ledger.Record(name, data)
		}
		if err := ledger.Write(name, data); err != nil {
			return errors.Join(err, ledger.Save())
		}
	}
	if err := ledger.Save(); err != nil {
		return err
	}
	return a.result(files, func() { a.printf("Wrote %s to %s\n", count(len(files), "file"), a.shorten(dir)) })
}

func hasMostOf(dir string, names []string) bool {
	present := 0
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			present++
		}
	}
	return 2*present > len(names)
}

// canStepAside reports whether a file begins as the new one does, and can be kept under another name.
func canStepAside(path string, data []byte) bool {
	info, err := os.Lstat(path)
	_, taken := os.Lstat(path + earlierSuffix)
	return err == nil && info.Mode().IsRegular() && taken != nil && bytes.Equal(firstWord(safefile.Head(path)), firstWord(data))
}

func firstWord(text []byte) []byte {
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || r == '=' }) {
		return word
	}
	return nil
}

// holdsSources reports whether the files below dir could be a workspace's own.
func holdsSources(w *workspace.Workspace, dir string) bool {
	if w == nil {
		return false
	}
	dir = resolved(dir)
	return hidesSources(w, dir) || slices.ContainsFunc(w.All(), func(c *workspace.Component) bool {
		return c.Dir != w.Root && isWithin(resolved(c.Dir), dir)
	})
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}

func isWithin(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
