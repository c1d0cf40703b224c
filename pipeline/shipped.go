package pipeline

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Shipped is the text that a release ships, sorted into roles.
type Shipped struct {
	*deploy.Tree
	// items has every input of each component, text or not.
	items map[*workspace.Component][]read.Item
	// unlisted says why some components' inputs are missing.
	unlisted []string
}

// mayMatter picks the files that roles and manifests are written in.
func mayMatter(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".j2", ".service"}, strings.ToLower(filepath.Ext(name))) ||
		strings.Contains(name, "/roles/") || strings.Contains(name, "/templates/")
}

// maxShippedText bounds one such file.
const maxShippedText = 4 << 20

// readText returns a file's text, unless it is large or binary.
func readText(path string) (string, bool) {
	if info, err := os.Stat(path); err != nil || info.Size() > maxShippedText {
		return "", false
	}
	text, err := textfile.Read(path)
	return text, err == nil && !strings.Contains(text, "\x00")
}

// Shipped reads the release's text. An image that is not in digests gets a
// placeholder, so nothing has to be fetched or built.
func (s *Session) Shipped(digests map[string]string) (*Shipped, error) {
	w := s.Workspace()
	shipped := &Shipped{items: map[*workspace.Component][]read.Item{}}
	var files []*deploy.File
	seen := map[string]bool{}
	for _, c := range w.Components {
		items, err := read.Of(w, c)
		if shipped.items[c] = items; err != nil {
			shipped.unlisted = append(shipped.unlisted, c.Name+": "+err.Error())
		}
		for _, item := range items {
			f := &deploy.File{Component: c.Name, Name: item.Path, Path: item.Path}
			if t := item.Template; t != nil {
				f = &deploy.File{Component: t.Component.Name, Name: t.Output, Path: t.Path, Source: t.Text}
			}
			if seen[f.Name] || item.Template == nil && (item.Path == "" || !mayMatter(strings.TrimPrefix(item.Path, w.Root))) {
				continue
			}
			if seen[f.Name] = true; item.Template != nil {
				if f.Text, err = w.Render(item.Template, read.WithPlaceholders(item.Template, digests)); err != nil {
					return nil, err
				}
			} else if text, ok := readText(item.Path); ok {
				f.Source, f.Text = text, text
			} else {
				continue
			}
			files = append(files, f)
		}
	}
	var err error
	shipped.Tree, err = deploy.NewTree(files)
	return shipped, err
}

// Of returns the files of some components.
func (s *Shipped) Of(components []*workspace.Component) []*deploy.File {
	names := workspace.Names(components)
	return slices.DeleteFunc(slices.Clone(s.Files), func(f *deploy.File) bool { return !slices.Contains(names, f.Component) })
}

// lone reads a file that no workspace ships, with the variables of the role that
// it lies in.
func lone(path string) (*deploy.Tree, *deploy.File, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	files := []*deploy.File{{Name: path, Path: path, Source: text, Text: text}}
	dir, _ := deploy.RoleDir(path, func(string) bool { return true })
	for _, part := range []string{"defaults", "vars"} {
		if dir == "" {
			break
		}
		_ = filepath.WalkDir(filepath.Join(dir, part), func(other string, _ fs.DirEntry, _ error) error {
			if text, ok := readText(other); ok && other != path {
				files = append(files, &deploy.File{Name: other, Path: other, Source: text, Text: text})
			}
			return nil
		})
	}
	tree, err := deploy.NewTree(files)
	return tree, files[0], err
}

// withDigests returns what show makes of the shipped text. It builds only those
// images whose digests turn out to be in the result.
func (s *Session) withDigests(ctx context.Context, show func(*Shipped) (map[string]string, error)) (map[string]string, error) {
	p, digests := &Plan{Session: s}, map[string]string{}
	for {
		shipped, err := s.Shipped(digests)
		if err != nil {
			return nil, err
		}
		shown, err := show(shipped)
		if err != nil || len(digests) > 0 {
			return shown, err
		}
		for _, c := range s.Workspace().Components {
			for _, image := range c.Manifest.Images {
				for _, text := range shown {
					if strings.Contains(text, read.Placeholder(image.Name)) && err == nil {
						_, err = p.image(image.Name)
					}
				}
			}
		}
		if err != nil || len(p.images) == 0 {
			return shown, err
		}
		made, err := p.Run(ctx)
		if err != nil {
			return nil, err
		}
		digests = made.digests()
	}
}

func (m *Made) digests() map[string]string {
	digests := map[string]string{}
	for _, image := range m.Images {
		digests[image.Name] = image.Digest
	}
	return digests
}

// findFile returns a file among the shipped ones, or else by itself. s may be nil.
func (s *Shipped) findFile(path string) (*deploy.Tree, *deploy.File, error) {
	if s != nil && s.Find(path) != nil {
		return s.Tree, s.Find(path), nil
	}
	return lone(path)
}
