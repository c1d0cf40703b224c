package deploy

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/ansible"
)

// File is a shipped text file.
type File struct {
	Component string
	// Name is its path once rendered. Path and Source are the file as written.
	Name, Path, Source string
	// Text is what ships: Source, or its release-time rendering.
	Text string
	// Packed is set if Name is a path on a host or in an image, and not on this machine.
	Packed bool
	// Role and Part are set for a file of a role; Part is defaults, templates and so on.
	Role *Role
	Part string
}

// Role is an Ansible role.
type Role struct {
	Name, Component, Dir string
	Files                []*File

	defaults, vars []*ansible.Vars
}

// Tree is a set of shipped files, sorted into roles.
type Tree struct {
	Files []*File
	Roles []*Role
}

var roleParts = []string{"defaults", "vars", "tasks", "templates", "files", "handlers", "meta", "filter_plugins"}

// RoleDir returns the folder of the role that a path lies in, going by isRole, and the part of it.
func RoleDir(name string, isRole func(dir string) bool) (dir, part string) {
	for below := path.Dir(name); below != path.Dir(below); below = path.Dir(below) {
		if slices.Contains(roleParts, path.Base(below)) && isRole(path.Dir(below)) {
			return path.Dir(below), path.Base(below)
		}
	}
	return "", ""
}

// isMain reports whether Ansible loads a file of a role's part by itself.
func isMain(name, dir, part string) bool {
	rest := strings.TrimPrefix(name, dir+"/"+part+"/")
	return slices.Contains([]string{"", ".yml", ".yaml", ".json"}, path.Ext(rest)) &&
		(strings.TrimSuffix(rest, path.Ext(rest)) == "main" || strings.HasPrefix(rest, "main/"))
}

// NewTree finds the roles among files, and reads their variables.
func NewTree(files []*File) (*Tree, error) {
	t := &Tree{Files: files}
	roles := map[string]*Role{}
	for _, f := range files {
		dir, part := RoleDir(f.Name, func(string) bool { return true })
		if (part == "defaults" || part == "tasks") && isMain(f.Name, dir, part) || path.Base(path.Dir(dir)) == "roles" {
			if roles[dir] == nil {
				roles[dir] = &Role{Name: path.Base(dir), Component: f.Component, Dir: dir}
				t.Roles = append(t.Roles, roles[dir])
			}
		}
	}
	for _, f := range files {
		var dir string
		dir, f.Part = RoleDir(f.Name, func(dir string) bool { return roles[dir] != nil })
		if dir == "" {
			continue
		}
		f.Role = roles[dir]
		f.Role.Files = append(f.Role.Files, f)
		if f.Part != "defaults" && f.Part != "vars" || !isMain(f.Name, dir, f.Part) {
			continue
		}
		vars, err := ansible.ParseVars(f.shipped())
		if err != nil {
			return nil, t.locateError(err)
		}
		if f.Part == "defaults" {
			f.Role.defaults = append(f.Role.defaults, vars)
		} else {
			f.Role.vars = append(f.Role.vars, vars)
		}
	}
	return t, nil
}

func (f *File) shipped() ansible.File { return ansible.File{Path: f.Path, Text: f.Text} }

// Find returns the file that is written at, or rendered to, a path.
func (t *Tree) Find(name string) *File {
	for _, f := range t.Files {
		if f.Name == name || f.Path == name {
			return f
		}
	}
	return nil
}

// locate turns a line of a rendered file into the line of its template.
func (t *Tree) locate(at problem.Pos) problem.Pos {
	f := t.Find(at.File)
	if f == nil || f.Text == f.Source || at.Line == 0 {
		return at
	}
	source, line := strings.Split(f.Source, "\n"), 0
	for i, text := range strings.Split(f.Text, "\n") {
		if i == at.Line {
			break
		}
		// The line that was written starts like the rendered one, up to its first tag.
		line += 1 + max(0, slices.IndexFunc(source[min(line, len(source)):], func(written string) bool {
			start, _, tagged := strings.Cut(written, "[[")
			return written == text || tagged && strings.HasPrefix(text, start)
		}))
	}
	return problem.Pos{File: at.File, Line: min(line, len(source))}
}

func (t *Tree) locateError(err error) error {
	if e, ok := errors.AsType[*problem.Error](err); ok && e.Pos.File != "" && t.locate(e.Pos) != e.Pos {
		return t.locate(e.Pos).Errorf("%s", e.Cause()).Hint("%s", problem.HintOf(err))
	}
	return err
}
