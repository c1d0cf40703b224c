package render

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/components/stock"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/spec/workspace"
)

// MaxText bounds a file that is read as text.
const MaxText = 4 << 20

// Text is the text among a workspace's inputs, with its templates rendered.
type Text struct {
	Workspace *workspace.Workspace
	Files     []deploy.File
	// Items has every input of each component, text or not, by the component's name.
	Items map[string][]read.Item
	// Unlisted says why some components' inputs are missing.
	Unlisted []string
}

// MayHoldRoles picks the files that roles and manifests are written in.
func MayHoldRoles(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".j2", ".service"}, strings.ToLower(filepath.Ext(name))) ||
		strings.Contains(name, "/roles/") || strings.Contains(name, "/templates/")
}

// readText returns a file's text, unless it is large or binary.
func readText(path string) (string, bool) {
	if info, err := os.Stat(path); err != nil || info.Size() > MaxText {
		return "", false
	}
	text, err := textfile.Read(path)
	return text, err == nil && !strings.Contains(text, "\x00")
}

// Workspace reads a workspace's text. An image that is not in digests gets a
// placeholder, so nothing has to be fetched or built.
func Workspace(w *workspace.Workspace, digests map[string]string) (*Text, error) {
	text := &Text{Workspace: w, Items: map[string][]read.Item{}}
	seen := map[string]bool{}
	for _, c := range w.Components {
		items, err := read.Of(w, c)
		if err != nil {
			text.Unlisted = append(text.Unlisted, c.Name+": "+err.Error())
		}
		text.Items[c.Name] = items
		for _, item := range items {
			switch t := item.Template; {
			case t != nil && !seen[t.Output]:
				seen[t.Output] = true
				rendered, err := Template(w, t, digests)
				if err != nil {
					return nil, err
				}
				text.Files = append(text.Files, deploy.File{Component: t.Component.Name, Name: t.Output, Path: t.Path, Source: t.Text, Text: rendered})
			case item.Path != "" && !seen[item.Path] && MayHoldRoles(strings.TrimPrefix(item.Path, w.Root)):
				seen[item.Path] = true
				if content, ok := readText(item.Path); ok {
					text.Files = append(text.Files, deploy.File{Component: c.Name, Name: item.Path, Path: item.Path, Source: content, Text: content})
				}
			}
		}
	}
	return text, nil
}

// Tree sorts the text into roles.
func (t *Text) Tree() (*deploy.Tree, error) {
	files := make([]*deploy.File, len(t.Files))
	for i, f := range t.Files {
		files[i] = &f
	}
	return deploy.NewTree(files)
}

// FilesOf returns the files of some components.
func FilesOf(tree *deploy.Tree, components []*workspace.Component) []*deploy.File {
	names := workspace.Names(components)
	return slices.DeleteFunc(slices.Clone(tree.Files), func(f *deploy.File) bool { return !slices.Contains(names, f.Component) })
}

// FindFile returns a file of the tree, which may be nil. Any other file is read
// by itself, with the variables of the role that it lies in.
func FindFile(tree *deploy.Tree, path string) (*deploy.Tree, *deploy.File, error) {
	if tree != nil && tree.Find(path) != nil {
		return tree, tree.Find(path), nil
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	file := &deploy.File{Name: path, Path: path, Source: text, Text: text}
	tree, err = deploy.NewTree(append([]*deploy.File{file}, roleVariables(path)...))
	return tree, file, err
}

// roleVariables returns the other variables files of the role that path lies in.
func roleVariables(path string) (files []*deploy.File) {
	dir, _ := deploy.RoleDir(path, func(string) bool { return true })
	if dir == "" {
		return nil
	}
	for _, part := range []string{"defaults", "vars"} {
		_ = filepath.WalkDir(filepath.Join(dir, part), func(other string, _ fs.DirEntry, _ error) error {
			if text, ok := readText(other); ok && other != path && filepath.Ext(other) != stock.NewSuffix {
				files = append(files, &deploy.File{Name: other, Path: other, Source: text, Text: text})
			}
			return nil
		})
	}
	return files
}
