package bump

import (
	"slices"

	"github.com/caasrel/caasrel/spec/internal/paths"
	"github.com/caasrel/caasrel/spec/workspace"
)

// embeds reports whether c's artifacts change with a bump of other: they hold
// one of its images, such an image's digest, or its version.
// upstream says whether the bump changes the upstream version.
func embeds(w *workspace.Workspace, c, other *workspace.Component, upstream bool) (bool, error) {
	for _, s := range c.Spec.Sources {
		if slices.ContainsFunc(other.Manifest.Images, func(i workspace.Image) bool { return i.Carry == s.FileName() }) {
			return true, nil
		}
	}
	templates, err := templatesUsedBy(w, c)
	for _, t := range templates {
		if slices.Contains(t.Releases, other.Name) || upstream && slices.Contains(t.Versions, other.Name) ||
			slices.ContainsFunc(other.Manifest.Images, func(i workspace.Image) bool { return slices.Contains(t.Images, i.Name) }) {
			return true, nil
		}
	}
	return false, err
}

// templatesUsedBy returns c's own templates, and those of other components
// whose output c takes as a source or puts in an image.
func templatesUsedBy(w *workspace.Workspace, c *workspace.Component) ([]*workspace.Template, error) {
	used, err := w.Templates(c)
	if err != nil {
		return nil, err
	}
	var inputs []string
	for _, s := range c.Spec.Sources {
		inputs = append(inputs, paths.Resolve(c.SourceDir, s.Text))
	}
	for _, image := range c.Manifest.Images {
		for _, f := range image.Files {
			if f.Src != "" && !workspace.IsURL(f.Src) {
				inputs = append(inputs, c.Path(f.Src))
			}
		}
	}
	for _, path := range inputs {
		if paths.Within(c.Dir, path) && w.Owner(path) == c {
			continue
		}
		foreign, err := w.TemplatesAt(path)
		if err != nil {
			return nil, err
		}
		used = append(used, foreign...)
	}
	return used, nil
}
