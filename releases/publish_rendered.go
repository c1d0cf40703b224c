package releases

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/safefile"
)

// ledger returns the list of the rendered files that caasrel wrote in the folder.
// A copy of the folder may have lost that hidden file. The folder's record then tells.
func (f outputFolder) ledger() (*safefile.Ledger, error) {
	ledger, err := safefile.ReadLedger(f.Dir)
	if err != nil || ledger.Found || f.last == nil {
		return ledger, err
	}
	for _, c := range f.last.Components {
		for _, file := range c.Rendered {
			if data, err := safefile.Read(filepath.Join(f.Dir, file.File)); err == nil {
				ledger.Record(file.File, data)
			}
		}
	}
	return ledger, nil
}

func componentOf(renderedFile string) string {
	component, _, _ := strings.Cut(strings.TrimPrefix(renderedFile, RenderedDir+"/"), "/")
	return component
}

// mayWriteRendered fails if a user's file is in the way. One that caasrel wrote is replaced even if it is damaged.
func (f outputFolder) mayWriteRendered(draft *Draft) error {
	ledger, err := f.ledger()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(draft.Rendered)) {
		if ledger.Lists(name) {
			err = safefile.MayReplace(filepath.Join(f.Dir, name), func(string) bool { return true })
		} else {
			err = ledger.MayWrite(name, draft.Rendered[name])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeRendered writes templates' output, and removes what the same components no longer render.
func (f outputFolder) writeRendered(draft *Draft) error {
	ledger, err := f.ledger()
	if err != nil {
		return err
	}
	built := map[string]bool{}
	leftBehind := map[string]bool{}
	for _, c := range draft.Record.Components {
		// One with no inputs is here only for an image that another embeds.
		built[c.Name] = len(c.Inputs) > 0
		// A pull or an import brings no rendered files, so the ones in the folder are out of date.
		leftBehind[c.Name] = built[c.Name] && slices.ContainsFunc(c.Rendered, func(f File) bool { _, have := draft.Rendered[f.File]; return !have })
	}
	for _, name := range ledger.Names() {
		if _, current := draft.Rendered[name]; leftBehind[componentOf(name)] || built[componentOf(name)] && !current {
			if err := ledger.Remove(name); err != nil {
				return err
			}
		}
	}
	files := maps.Clone(draft.Rendered)
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return leftBehind[componentOf(name)] })
	// A file is listed before it is written, so that the run after a killed one knows it as caasrel's.
	for name, data := range files {
		ledger.Record(name, data)
	}
	if err := ledger.Save(); err != nil {
		return err
	}
	for name, data := range files {
		if err := ledger.Write(name, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
