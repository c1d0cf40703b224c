package read

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// ownTree lists a folder for a spec's scripts. It leaves out what a bump of another
// spec of the same folder changes, unless this spec names the file. specs are the
// other specs that were left out, with what they include.
func ownTree(w *workspace.Workspace, c *workspace.Component, dir string, at problem.Pos) (own, specs []Item, err error) {
	items, err := tree(w, dir, at)
	if err != nil {
		return nil, nil, err
	}
	siblingSpecs, settings := w.SiblingFiles(c)
	if len(siblingSpecs) == 0 {
		return items, nil, nil
	}
	templates, err := w.Templates(c)
	if err != nil {
		return nil, nil, err
	}
	isForeign := func(t *workspace.Template) bool {
		return t != nil && t.Component.Dir == c.Dir &&
			!slices.ContainsFunc(templates, func(listed *workspace.Template) bool { return listed.Path == t.Path })
	}
	words := wordsOf(c.Spec)
	for _, item := range items {
		isSpec := slices.Contains(siblingSpecs, item.Path)
		isSiblings := isSpec || slices.Contains(settings, item.Path) || isForeign(item.Template)
		switch {
		case !isSiblings || words[filepath.Base(item.Name)] || isSpec && words["*"+filepath.Ext(item.Name)]:
			own = append(own, item)
		case isSpec:
			specs = append(specs, item)
		}
	}
	return own, specs, nil
}

// wordsOf returns what may be file names in a spec's scripts and file lists.
func wordsOf(s *spec.Spec) map[string]bool {
	texts := []string{ScriptText(s)}
	for _, pkg := range s.Packages {
		if pkg.Files == nil {
			continue
		}
		for _, line := range pkg.Files.Lines {
			if strings.Contains(line.Text, "%doc") || strings.Contains(line.Text, "%license") {
				texts = append(texts, line.Text)
			}
		}
	}
	words := map[string]bool{}
	endsName := func(r rune) bool { return strings.ContainsRune(" \t\r\n/\"'`;|&<>(){},=", r) }
	for word := range strings.FieldsFuncSeq(strings.Join(texts, "\n"), endsName) {
		words[word] = true
	}
	return words
}
