package workspace

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/caasrel/caasrel/components/stock"
	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec/internal/overlay"
	"github.com/caasrel/caasrel/spec/rpm/braces"
)

// Template is a file that is rendered at release time.
type Template struct {
	// Component lists the template in its component.yaml.
	Component *Component
	// Path is the template's, and Output is the same without its last suffix.
	Path, Output string
	// Text is the template's content.
	Text string
	// Images names the images that the text refers to.
	Images []string
	// Versions names the components whose upstream version it uses, and
	// Releases those of which it uses more.
	Versions, Releases []string
}

// Templates returns a component's templates.
func (w *Workspace) Templates(c *Component) ([]*Template, error) {
	templates, err := w.templates.Get(c, func() ([]*Template, error) { return w.readTemplates(c) })
	return slices.Clone(templates), err
}

func (w *Workspace) readTemplates(c *Component) ([]*Template, error) {
	var templates []*Template
	for _, pattern := range c.Manifest.Templates {
		if _, err := braces.Expand(pattern); err != nil {
			return nil, problem.Locate(err, c.Manifest.Pos)
		}
		matches, err := doublestar.Glob(os.DirFS(c.Dir), filepath.ToSlash(filepath.Clean(pattern)), doublestar.WithFilesOnly(), doublestar.WithNoFollow())
		if err != nil || len(matches) == 0 {
			return nil, c.Manifest.Pos.Errorf("the template pattern %q matches no file", pattern).
				Hint("write it from the component's folder, as in \"ansible/**/*.in\"")
		}
		for _, match := range matches {
			if stock.IsOffer(w.Root, c.Path(match)) {
				continue
			}
			t := &Template{Component: c, Path: c.Path(match)}
			if t.Output = strings.TrimSuffix(t.Path, filepath.Ext(t.Path)); t.Output == t.Path {
				return nil, problem.In(t.Path, "a template needs a suffix to drop").Hint("rename it to end in .in")
			}
			data, err := overlay.Read(w.Options.Spec.Overlay, t.Path)
			if err != nil {
				return nil, err
			}
			t.Text = textfile.Clean(data)
			if err := w.findUses(t); err != nil {
				return nil, err
			}
			templates = append(templates, t)
		}
	}
	slices.SortFunc(templates, func(a, b *Template) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(templates, func(a, b *Template) bool { return a.Path == b.Path }), nil
}

var (
	releaseTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\[\[.*?\]\]+|\[%.*?%\]`) })
	// use matches a quoted string, or `images` or `components` with what is taken from it.
	use = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`'[^']*'|"[^"]*"|(?:^|[^\w.])(images|components)\b(?:\.(\w+)\b(\()?|\[\s*['"]([^'"]+)['"]\s*\])?(\.version\b)?`)
	})
)

// findUses reads a template's needs from its text, because they must be known
// before anything is built. A use that names nothing needs everything.
func (w *Workspace) findUses(t *Template) error {
	for _, tag := range releaseTag().FindAllStringIndex(t.Text, -1) {
		for _, m := range use().FindAllStringSubmatch(t.Text[tag[0]:tag[1]], -1) {
			kind, name := m[1], m[2]+m[4]
			if m[3] != "" {
				name = "" // A method, such as items().
			}
			if _, _, err := w.FindImage(name); kind == "images" && name != "" && err != nil && slices.Contains(w.Components, t.Component) {
				return problem.Locate(err, problem.Pos{File: t.Path, Line: textfile.LineAt(t.Text, tag[0])})
			}
			for _, c := range w.Components {
				for _, image := range c.Manifest.Images {
					if kind == "images" && (name == "" || name == image.Name) && !slices.Contains(t.Images, image.Name) {
						t.Images = append(t.Images, image.Name)
					}
				}
				if kind == "components" && name == c.Name && m[5] != "" {
					t.Versions = append(t.Versions, c.Name)
				} else if kind == "components" && (name == "" || name == c.Name) {
					t.Releases = append(t.Releases, c.Name)
				}
			}
		}
	}
	return nil
}

// TemplatesAt returns the templates whose output is path, or lies below it.
func (w *Workspace) TemplatesAt(path string) ([]*Template, error) {
	var found []*Template
	for _, c := range w.Components {
		if !paths.Within(c.Dir, path) && !paths.Within(path, c.Dir) {
			continue
		}
		templates, err := w.Templates(c)
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(templates, func(t *Template) bool { return !paths.Within(path, t.Output) })...)
	}
	return found, nil
}
