package check

import (
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/spec/workspace"
)

// system is the text that one architecture gets: its RPMs as installed together,
// and its images.
type system struct {
	tree *deploy.Tree
	// packed are the tree's files that the build packed. The others come from the
	// workspace, for the variables of the roles that were not built.
	packed []*deploy.File
}

// sortIntoSystems makes a system for each workspace whose text differs.
func (c *Contents) sortIntoSystems(workspaces []*workspace.Workspace) error {
	seen := map[store.Key]bool{}
	for _, w := range workspaces {
		var listings []*listing
		var content []string
		for _, l := range c.listings {
			if !slices.Contains(l.workspaces, w) {
				continue
			}
			listings = append(listings, l)
			for _, f := range l.files {
				content = append(content, f.path, f.digest)
			}
		}
		key := store.KeyOf("system", content)
		if seen[key] {
			continue
		}
		seen[key] = true
		s, err := c.newSystem(listings)
		if err != nil {
			return err
		}
		c.systems = append(c.systems, s)
	}
	return nil
}

func inRole(name string) bool {
	dir, _ := deploy.RoleDir(name, func(string) bool { return true })
	return dir != ""
}

// newSystem takes listings with the RPMs first.
func (c *Contents) newSystem(listings []*listing) (system, error) {
	var s system
	var files []*deploy.File
	// unbuilt has the files that come from the workspace, by their name there.
	unbuilt := map[string]*deploy.File{}
	for _, f := range c.text.Files {
		if !c.artifacts.HasRPMs(f.Component) {
			files = append(files, &f)
			unbuilt[f.Name] = &f
		}
	}
	installed := map[string]bool{}
	for _, l := range listings {
		for _, packed := range l.files {
			text := textfile.Clean(packed.data)
			if !render.MayHoldRoles(packed.path) || strings.Contains(text, "\x00") || l.isImage && installed[packed.digest] {
				continue
			}
			f := &deploy.File{Component: l.component.Name, Name: packed.path, Path: l.name + ":" + packed.path, Source: text, Text: text, Packed: true}
			if l.isImage {
				f.Name = f.Path
			} else {
				installed[packed.digest] = true
			}
			origin := c.origins.equal(l.component.Name, packed.path, text)
			if origin != nil && l.isImage && unbuilt[origin.Name] != nil {
				s.packed = append(s.packed, unbuilt[origin.Name]) // The same text, among the rest of its role.
				continue
			}
			if origin != nil {
				f.Path = origin.Path
				f.Source = origin.Source
			}
			if origin != nil && inRole(origin.Name) && !inRole(f.Name) {
				f.Name = origin.Name
			}
			files = append(files, f)
			s.packed = append(s.packed, f)
		}
	}
	var err error
	s.tree, err = deploy.NewTree(files)
	return s, err
}

// Defaults returns the roles' defaults as they were packed: by component, and
// then by COMPONENT/PATH. A file goes by the name that it has in the workspace,
// if it has one. One that holds a secret is left out.
func (c *Contents) Defaults() map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, component := range c.artifacts.Wanted.Components {
		defaults := map[string]string{}
		for _, s := range c.systems {
			for _, f := range s.packed {
				if f.Component != component.Name || f.Part != "defaults" || len(rules.FindLeaks("", []byte(f.Text), c.secrets)) > 0 {
					continue
				}
				name := c.defaultsName(component, f)
				if _, known := defaults[name]; !known && name != "" {
					defaults[name] = f.Text
				}
			}
		}
		all[component.Name] = defaults
	}
	return all
}

// defaultsName returns "" for a copy of another component's file.
func (c *Contents) defaultsName(component *workspace.Component, f *deploy.File) string {
	if origin := c.origins.namesake(component.Name, f); origin != nil {
		return render.Name(component, origin.Name)
	}
	switch origin := c.origins.equal(component.Name, f.Name, f.Text); {
	case origin == nil:
		return path.Join(component.Name, f.Name)
	case origin.Component == component.Name:
		return render.Name(component, origin.Name)
	}
	return ""
}
