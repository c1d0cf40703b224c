package spec

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec/internal/overlay"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// embed returns a file's text for a macro such as %sysusers_create_package.
// Where there is none to be had yet, it returns a line that stands for it.
func (p *parser) embed(path string) (string, error) {
	local := strings.Replace(path, rpmscript.SourceDir, p.opts.SourceDir, 1)
	local = paths.Resolve(p.opts.SourceDir, local)
	if err := p.mayRead(local); err != nil {
		return "", err
	}
	if p.mayBeRendered(path, local) {
		return rpmscript.TextOf + path, nil
	}
	data, err := overlay.Read(p.opts.Overlay, local)
	text := strings.TrimRight(textfile.Clean(data), "\n")
	if err != nil || strings.TrimSpace(text) == "" {
		return rpmscript.TextOf + path, nil
	}
	return text, nil
}

// mayBeRendered reports whether a declared source has what may be its template beside
// it. The file on disk may then be an old output, and only the build has the real one.
func (p *parser) mayBeRendered(path, local string) bool {
	if !slices.ContainsFunc(p.Sources, func(s Source) bool { return rpmscript.SourceDir+"/"+s.FileName() == path }) {
		return false
	}
	beside, _ := os.ReadDir(filepath.Dir(local))
	return slices.ContainsFunc(beside, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), filepath.Base(local)+".") })
}

// checkEmbedded refuses a line that stands for a file which the build will not have either.
func (p *parser) checkEmbedded(l Line) error {
	path, deferred := strings.CutPrefix(l.Text, rpmscript.TextOf)
	name := strings.TrimPrefix(path, rpmscript.SourceDir+"/")
	if !deferred || slices.ContainsFunc(p.Sources, func(s Source) bool { return s.FileName() == name }) {
		return nil
	}
	return l.Pos.Errorf("this macro would embed nothing: the file %s is missing or empty", name).
		Hint("declare the file in a Source tag, and pass it as in %%{SOURCE1}")
}

func (p *parser) checkStepsEmbedNothing() error {
	for _, name := range slices.Sorted(maps.Keys(p.Steps)) {
		for _, l := range p.Steps[name].Lines {
			if strings.HasPrefix(l.Text, rpmscript.TextOf) {
				return l.Pos.Errorf("this macro would embed nothing in %%%s", name).Hint("move it to a scriptlet, such as %%pre")
			}
		}
	}
	return nil
}
