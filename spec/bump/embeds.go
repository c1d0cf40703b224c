package bump

import (
	"slices"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/spec/workspace"
)

// embedders lists, by what is embedded, the positions of the components that embed it.
type embedders struct {
	components []*workspace.Component
	// sources has file names, images has images' names, and the others have components' names.
	sources, images, versions, releases map[string][]int
}

func findEmbedders(w *workspace.Workspace) (embedders, error) {
	e := embedders{
		components: w.Components,
		sources:    map[string][]int{}, images: map[string][]int{}, versions: map[string][]int{}, releases: map[string][]int{},
	}
	for i, c := range w.Components {
		add := func(index map[string][]int, names ...string) {
			for _, name := range names {
				index[name] = append(index[name], i)
			}
		}
		for _, s := range c.Spec.Sources {
			add(e.sources, s.FileName())
		}
		for _, image := range c.Manifest.Images {
			add(e.images, image.From)
		}
		add(e.releases, workspace.Names(w.BuildsAfter(c))...)
		templates, err := templatesUsedBy(w, c)
		if err != nil {
			return e, err
		}
		for _, t := range templates {
			add(e.images, t.Images...)
			add(e.versions, t.Versions...)
			add(e.releases, t.Releases...)
		}
	}
	return e, nil
}

// of returns the components whose artifacts change with a bump of c: they hold
// one of its images, such an image's digest or its version, or are built on such an image or with its packages.
// upstream says whether the bump changes the upstream version.
func (e embedders) of(c *workspace.Component, upstream bool) (affected []*workspace.Component) {
	positions := slices.Clone(e.releases[c.Name])
	if upstream {
		positions = append(positions, e.versions[c.Name]...)
	}
	for _, image := range c.Manifest.Images {
		positions = append(positions, e.sources[image.Carry]...)
		positions = append(positions, e.images[image.Name]...)
	}
	slices.Sort(positions)
	for _, i := range slices.Compact(positions) {
		affected = append(affected, e.components[i])
	}
	return affected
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
		external, err := w.TemplatesAt(path)
		if err != nil {
			return nil, err
		}
		used = append(used, external...)
	}
	return used, nil
}
