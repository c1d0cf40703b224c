// Package read is the first stage. It reads the workspace for each architecture,
// and lists what each artifact is made of, without fetching or building any of it.
package read

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Item is one input. A regular file has exactly one of Path, Template, URL and Image.
type Item struct {
	// Name is its path where it is used: among the sources, or in an image.
	Name     string
	Mode     fs.FileMode
	Link     string
	UID, GID int

	Path     string
	Template *workspace.Template
	URL      string
	// Resolved marks the URL of an RPM that dnf chose.
	Resolved bool
	// Image names an image of the release, which is taken as an archive for Arch.
	Image, Arch string
	// Sum, if set, is what the content must have.
	Sum *workspace.Sum
	// Pos is where it is asked for.
	Pos problem.Pos
}

// RPM is what a spec's scripts get.
type RPM struct {
	Sources []Item
	// Folder is the component's own folder, which stands for FolderSource.
	Folder       []Item
	FolderSource string

	// siblings are the other specs of the folder, which the scripts do not get.
	siblings []Item
}

// All returns the sources, then the folder. The caller must not change them.
func (r RPM) All() []Item {
	if len(r.Sources) == 0 {
		return slices.Clip(r.Folder)
	}
	return slices.Concat(r.Sources, r.Folder)
}

// ForRPM lists the inputs of a component's spec.
func ForRPM(w *workspace.Workspace, c *workspace.Component) (rpm RPM, err error) {
	var missing error
	if ReadsSourceDir(c.Spec) {
		rpm.Sources, rpm.siblings, err = ownTree(w, c, c.SourceDir, c.Spec.Main().Pos)
		if err != nil {
			return rpm, err
		}
		missing = w.RequireSubmodules(c.SourceDir)
		// Git may ignore such a file, as it does a binary that was built beforehand.
		for _, name := range namedInSourceDir(c.Spec) {
			item, found, _ := single(w, Item{Name: name, Pos: c.Spec.Main().Pos}, filepath.Join(c.SourceDir, name))
			if err := w.CheckReadable(c, item.Path); err != nil {
				return rpm, problem.Locate(err, item.Pos)
			}
			if found && item.Mode.IsRegular() && !slices.ContainsFunc(rpm.Sources, func(i Item) bool { return i.Name == name || strings.HasPrefix(name, i.Name+"/") }) {
				rpm.Sources = append(rpm.Sources, item)
			}
		}
	}
	mayUse := mayUseOf(c.Spec)
	for _, s := range slices.Concat(c.Spec.Sources, c.Spec.Patches) {
		item, found, err := source(w, c, s)
		switch {
		case err != nil:
			return rpm, err
		case found:
			rpm.Sources = append(rpm.Sources, item)
		case item.Sum != nil && mayUse(s):
			missing = s.Pos.Errorf("the source %s does not exist, and dist-git's file `sources` lists it", s.Text).
				Hint("put it in %s, give its URL, or set `lookaside` in %s", c.SourceDir, workspace.ConfigName)
		case standsForFolder(c, s) && earlierArchive(c, s) != "":
			missing = s.Pos.Errorf("the source %s does not exist, but %s does", s.Text, earlierArchive(c, s)).
				Hint("put the new version's archive in %s; to build from the folder, remove the other", c.SourceDir)
		case standsForFolder(c, s):
			rpm.FolderSource = s.FileName()
			folder, siblings, err := ownTree(w, c, c.Dir, s.Pos)
			if err != nil {
				return rpm, err
			}
			missing = cmp.Or(missing, w.RequireSubmodules(c.Dir))
			rpm.Folder = folder
			rpm.siblings = append(rpm.siblings, siblings...)
		case missing == nil && mayUse(s):
			missing = s.Pos.Errorf("the source %s does not exist", s.Text).Hint("put it in %s, or give its URL", c.SourceDir)
		}
	}
	rpm.Sources = lastOfEachName(rpm.Sources)
	return rpm, missing
}

// lastOfEachName drops the items that a later one replaces.
func lastOfEachName(items []Item) []Item {
	last := make(map[string]int, len(items))
	for i, item := range items {
		last[item.Name] = i
	}
	kept := items[:0]
	for i, item := range items {
		if last[item.Name] == i {
			kept = append(kept, item)
		}
	}
	return kept
}

func standsForFolder(c *workspace.Component, s spec.Source) bool {
	suffix, ok := strings.CutPrefix(s.FileName(), c.Package()+"-"+c.Spec.Main().Tag("version"))
	return ok && s.Number == 0 && slices.Contains([]string{".tar.gz", ".tgz", ".tar.xz", ".tar.zst", ".tar"}, suffix)
}

// earlierArchive returns the name of another version's archive beside the spec.
// It shows that the spec is built from archives, and not from its folder.
func earlierArchive(c *workspace.Component, s spec.Source) string {
	suffix := strings.TrimPrefix(s.FileName(), c.Package()+"-"+c.Spec.Main().Tag("version"))
	matches, _ := fs.Glob(os.DirFS(c.SourceDir), c.Package()+"-[0-9]*"+suffix)
	if len(matches) == 0 {
		return ""
	}
	return matches[0]
}

func source(w *workspace.Workspace, c *workspace.Component, s spec.Source) (item Item, found bool, err error) {
	item = Item{Name: s.FileName(), Mode: 0o644, Pos: s.Pos}
	for _, other := range w.Components {
		for _, image := range other.Manifest.Images {
			if image.Carry == item.Name {
				item.Image = image.Name
				item.Arch = w.Options.Spec.Arch.Go
				return item, true, nil
			}
		}
	}
	item.Sum = c.SumOf(s)
	local := c.LocalSource(s)
	if local == "" && c.URL(s) != "" {
		item.URL = c.URL(s)
		return item, true, nil
	}
	if local == "" {
		local = c.Path(s.Text)
	}
	if err := w.CheckReadable(c, local); err != nil {
		return item, false, problem.Locate(err, s.Pos)
	}
	return single(w, item, local)
}

// single fills in an item for the file at path, or for the template that makes it.
func single(w *workspace.Workspace, item Item, path string) (Item, bool, error) {
	templates, err := w.TemplatesAt(path)
	if i := slices.IndexFunc(templates, func(t *workspace.Template) bool { return t.Output == path }); i >= 0 {
		item.Template = templates[i]
		path = templates[i].Path
	} else {
		item.Path = path
	}
	info, statErr := os.Stat(path)
	found := statErr == nil
	if found {
		item.Mode = git.PortableMode(info.Mode()) | info.Mode().Type()
	}
	return item, found, err
}

// tree lists a folder, with each template replaced by its output.
func tree(w *workspace.Workspace, dir string, at problem.Pos) ([]Item, error) {
	entries, err := w.Walk(dir)
	if err != nil {
		return nil, err
	}
	templates, err := w.TemplatesAt(dir)
	if err != nil {
		return nil, err
	}
	items := make([]Item, 0, len(entries))
	for _, e := range entries {
		item := Item{Mode: e.Mode, Link: e.Link, Pos: at}
		name := e.Path
		i := slices.IndexFunc(templates, func(t *workspace.Template) bool { return t.Path == e.Path || t.Output == e.Path })
		switch {
		case i < 0:
			item.Path = e.Path
		case templates[i].Output == e.Path:
			continue // A stale copy of the output.
		default:
			item.Template = templates[i]
			name = templates[i].Output
			if item.Link != "" {
				item.Mode = 0o644
				item.Link = ""
			}
		}
		item.Name = filepath.ToSlash(strings.TrimPrefix(name, dir+"/"))
		items = append(items, item)
	}
	return items, nil
}

// Of lists all of a component's inputs: its spec's, its images' and its
// templates. Where one kind cannot be listed, it returns the others too.
func Of(w *workspace.Workspace, c *workspace.Component) ([]Item, error) {
	rpm, err := ForRPM(w, c)
	items := rpm.All()
	for i := range c.Manifest.Images {
		files, failed := ForImage(w, c, &c.Manifest.Images[i])
		items = slices.Concat(items, files)
		err = cmp.Or(err, failed)
	}
	templates, failed := w.Templates(c)
	for _, t := range templates {
		if !slices.ContainsFunc(items, func(i Item) bool { return i.Template != nil && i.Template.Path == t.Path }) {
			items = append(items, Item{Name: filepath.Base(t.Output), Mode: 0o644, Template: t})
		}
	}
	return items, cmp.Or(err, failed)
}
