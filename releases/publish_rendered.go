package releases

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/safefile"
)

// ledger returns the list of the rendered files that caasrel wrote in the folder.
// An earlier caasrel kept no list, so there the folder's record tells.
func (f outputFolder) ledger() (*safefile.Ledger, error) {
	ledger, err := safefile.ReadLedger(f.Dir)
	if err != nil || ledger.Found || f.last == nil {
		return ledger, err
	}
	record, err := os.Stat(f.last.Path)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	listsItsFiles := map[string]bool{}
	for _, c := range f.last.Components {
		listsItsFiles[c.Name] = len(c.Rendered) > 0
		for _, file := range c.Rendered {
			listed[file.File] = true
		}
	}
	_ = fs.WalkDir(os.DirFS(f.Dir), RenderedDir, func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return nil //nolint:nilerr // What cannot be read is not caasrel's.
		}
		// Where the record says nothing, caasrel's files are those written before it.
		info, err := d.Info()
		isEarlier := err == nil && !listsItsFiles[componentOf(name)] && !info.ModTime().After(record.ModTime())
		if data, err := safefile.Read(filepath.Join(f.Dir, name)); err == nil && (listed[name] || isEarlier) {
			ledger.Record(name, data)
		}
		return nil
	})
	return ledger, nil
}

func componentOf(renderedFile string) string {
	component, _, _ := strings.Cut(strings.TrimPrefix(renderedFile, RenderedDir+"/"), "/")
	return component
}

// mayWriteRendered lets a build mend a damaged file of its own.
func (f outputFolder) mayWriteRendered(draft *Draft) error {
	ledger, err := f.ledger()
	if err != nil {
		return err
	}
	// A copy of an earlier caasrel's folder has lost the files' times.
	isUnlisted := func(name string) bool {
		return !ledger.Found && f.last != nil &&
			slices.ContainsFunc(f.last.Components, func(c Component) bool { return c.Name == componentOf(name) && len(c.Rendered) == 0 })
	}
	for _, name := range slices.Sorted(maps.Keys(draft.Rendered)) {
		err := safefile.MayReplace(filepath.Join(f.Dir, name), func(path string) bool {
			return ledger.Lists(name) || isUnlisted(name) || safefile.Holds(path, draft.Rendered[name])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeRendered writes templates' output, and removes what the same components no longer render.
func (f outputFolder) writeRendered(draft *Draft) (err error) {
	ledger, err := f.ledger()
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, ledger.Save()) }()
	built := map[string]bool{}
	absent := map[string]bool{}
	for _, c := range draft.Record.Components {
		// One with no inputs is here only for an image that another embeds.
		built[c.Name] = len(c.Inputs) > 0
		// Rendered files do not travel, so those of an imported release are absent as a whole.
		absent[c.Name] = built[c.Name] && slices.ContainsFunc(c.Rendered, func(f File) bool { _, have := draft.Rendered[f.File]; return !have })
	}
	for _, name := range ledger.Names() {
		if _, current := draft.Rendered[name]; absent[componentOf(name)] || built[componentOf(name)] && !current {
			if err := ledger.Remove(name); err != nil {
				return err
			}
		}
	}
	for name, data := range draft.Rendered {
		if absent[componentOf(name)] {
			continue
		}
		// A killed run may have written it already.
		ledger.Record(name, data)
		if err := ledger.Write(name, data); err != nil {
			return err
		}
	}
	return nil
}
