// Package render fills in the release-time templates, and shows a release's text
// as Ansible will see it on a host.
package render

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Template renders a template. An image that digests lacks gets a placeholder.
func Template(w *workspace.Workspace, t *workspace.Template, digests map[string]string) (string, error) {
	components, images := map[string]any{}, map[string]any{}
	for _, c := range w.Components {
		if slices.Contains(t.Versions, c.Name) || slices.Contains(t.Releases, c.Name) {
			if err := checkVersion(c); err != nil {
				return "", err
			}
		}
		components[c.Name] = map[string]any{
			"name": c.Name, "package": c.Package(), "version": c.Semver(), "release": c.Release.Text, "tag": c.Tag,
		}
		for _, image := range c.Manifest.Images {
			if !slices.Contains(t.Images, image.Name) {
				continue
			}
			digest, known := digests[image.Name]
			if !known {
				digest = Placeholder(image.Name)
			}
			images[image.Name] = map[string]any{
				"name": image.Name, "tag": image.Tag, "digest": digest, "ref": image.Name + ":" + image.Tag + "@" + digest,
			}
		}
	}
	vars := w.Variables()
	vars["components"] = components
	vars["images"] = images
	return jinja.Release(problem.Pos{File: t.Path, Line: 1}, t.Text, vars)
}

// checkVersion keeps an undefined macro out of rendered files.
func checkVersion(c *workspace.Component) error {
	if err := c.Upstream.CheckDefined(); err != nil {
		return err
	}
	return c.Release.CheckDefined()
}

// Draft renders a template with a placeholder for every digest.
func Draft(w *workspace.Workspace, t *workspace.Template) (string, error) { return Template(w, t, nil) }

// Placeholder stands for the digest of an image that has not been built. Its
// zeros show what it is.
func Placeholder(image string) string {
	return "sha256:" + strings.Repeat("0", 48) + store.Hex(store.Digest([]byte(image)))[:16]
}

// Name returns COMPONENT/PATH, the name in a release of a component's file.
func Name(c *workspace.Component, file string) string {
	inside, _ := filepath.Rel(c.Dir, file)
	return path.Join(c.Name, path.Clean("/"+filepath.ToSlash(inside)))
}
