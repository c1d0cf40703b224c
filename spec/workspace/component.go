package workspace

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Component is one spec, with its component.yaml.
type Component struct {
	// Name is the spec's %{COMPONENT}, or else its package's name. Where specs for several
	// distributions share that, each has its first distribution added, as in policy@el9.
	Name string
	// Dir is the component's own folder, and SourceDir is where its local sources are.
	Dir, SourceDir string
	// Spec is the parsed spec.
	Spec *spec.Spec
	// Manifest has its macros expanded.
	Manifest Manifest
	// Bumps are the entries of its BumpLog.
	Bumps []Bump
	// Upstream and Release are the two halves of the version. Release has no dist suffix.
	Upstream, Release spec.Tag
	// Tag is the default tag of the component's images.
	Tag string
	// Counted is set if %autorelease counts its commits, and Uncommitted if changes that await one count as the last.
	Counted, Uncommitted bool
	// WantsRoot is set if a build root builds the spec, for each distribution that has one.
	WantsRoot bool
	// Root is nil unless one does for the distribution that the workspace was read for. Spec is then only an outline.
	Root *Root

	// settings is where its component.yaml is, or would be.
	settings string
	// sums are those of dist-git's file `sources`, and lookaside is where such files are kept.
	sums      map[string]*Sum
	lookaside string
}

// Package returns the main RPM's name.
func (c *Component) Package() string { return c.Spec.Main().Name }

// Version returns upstream-release.
func (c *Component) Version() string { return c.Upstream.Text + "-" + c.Release.Text }

// Semver returns the upstream version as its makers write it: 1.35.0-rc.1.
func (c *Component) Semver() string { return rpmver.ToSemver(c.Upstream.Text) }

// Path resolves a path from component.yaml.
func (c *Component) Path(path string) string { return paths.Resolve(c.Dir, path) }

// Reread reads the component again, as it would be with other file contents.
func (w *Workspace) Reread(c *Component, edited map[string][]byte) (*Component, error) {
	trial := *w
	trial.Options.Spec.Overlay = edited
	if err := trial.overlayMacros(); err != nil {
		return nil, err
	}
	s := specFile{c.Spec.Path, c.Dir}
	manifest, err := w.manifestFor(s)
	if err != nil {
		return nil, err
	}
	after, err := trial.loadComponent(s, manifest)
	if err == nil && after.Name == SharedName(c.Name) {
		after.Name = c.Name
	}
	return after, err
}

func (w *Workspace) loadComponent(s specFile, manifest string) (*Component, error) {
	c := &Component{Dir: s.dir, SourceDir: filepath.Dir(s.path), settings: manifest}
	if info, err := os.Stat(filepath.Join(c.Dir, "SOURCES")); err == nil && info.IsDir() {
		c.SourceDir = filepath.Join(c.Dir, "SOURCES")
	}
	// The settings come first, because they say what the spec's commands may read.
	if err := loadOptional(manifest, &c.Manifest); err != nil {
		return nil, err
	}
	for i, dist := range c.Manifest.Dists {
		c.Manifest.Dists[i] = NormalDist(dist)
	}
	opts := w.specOptions()
	opts.SourceDir = c.SourceDir
	opts.CheckReadable = func(path string) error { return w.CheckReadable(c, path) }
	if shell := w.Options.Shell; shell != nil {
		opts.Shell = func(dir, command string) (string, error) {
			return shell.Run(w.Sandbox(c), func() []sandbox.Mount { return w.commandFiles(c) }, dir, command)
		}
	}
	if err := w.parseSpec(c, s.path, opts); err != nil {
		return nil, err
	}
	c.lookaside = w.Config.Lookaside
	var err error
	c.sums, err = readSums(filepath.Dir(s.path))
	if err != nil {
		return nil, err
	}
	c.Bumps, err = readBumps(s.path)
	if err != nil {
		return nil, err
	}
	if err := c.readIdentity(); err != nil {
		return nil, err
	}
	if err := c.expandMacros(reflect.ValueOf(&c.Manifest).Elem(), c.Manifest.Pos); err != nil {
		return nil, err
	}
	for i := range c.Manifest.Images {
		if err := c.checkVersion(); err != nil {
			return nil, err
		}
		if err := c.completeImage(&c.Manifest.Images[i]); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Component) readIdentity() error {
	main := c.Spec.Main()
	var name, tag spec.Tag
	c.Upstream = main.Tags["version"]
	c.Release = c.ReleaseTag()
	for _, m := range []struct {
		name string
		into *spec.Tag
	}{{"COMPONENT", &name}, {"RPM_MAJOR_VERSION", &c.Upstream}, {"RPM_MINOR_VERSION", &c.Release}, {"IMAGE_TAG", &tag}} {
		if !c.Spec.Defines(m.name) {
			continue
		}
		value, err := c.Spec.Expand("%{"+m.name+"}", main.Pos)
		if err != nil {
			return err
		}
		if len(value.Sites) > 0 {
			value.Pos = value.Sites[0].Pos
		}
		if len(value.Undefined) > 0 {
			return spec.UndefinedError(value.Pos, value.Undefined[0])
		}
		*m.into = value
	}
	c.Name = cmp.Or(name.Text, main.Name)
	c.Tag = asTag(cmp.Or(tag.Text, c.Version()))
	return nil
}

// checkVersion keeps an undefined macro out of image tags and rendered files.
func (c *Component) checkVersion() error {
	return cmp.Or(c.Upstream.CheckDefined(), c.Release.CheckDefined())
}

// ReleaseTag returns the Release tag without its dist suffix.
func (c *Component) ReleaseTag() spec.Tag {
	tag := c.Spec.Main().Tags["release"]
	if dist := c.Spec.Macro("dist"); dist != "" && dist != tag.Text {
		if i := strings.LastIndex(tag.Text, dist); i >= 0 {
			tag.Text = tag.Text[:i] + tag.Text[i+len(dist):]
		}
	}
	return tag
}

// asTag spells an RPM version with the characters that a tag allows.
func asTag(version string) string {
	return strings.NewReplacer("~", "-", "^", "_", "+", "_").Replace(version)
}

// expandMacros expands every string below v, except in template values, conditions, and what is needed before the spec is read.
func (c *Component) expandMacros(v reflect.Value, at problem.Pos) error {
	var children []reflect.Value
	switch v.Kind() {
	case reflect.String:
		text := v.String()
		if strings.Contains(text, "%S") || strings.Contains(text, "%P") {
			// These are rpm's %{S:n} and %{P:n}, but without braces more likely a format's.
			text = regexp.MustCompile(`%%|%[SP]\b`).ReplaceAllStringFunc(text, func(m string) string { return "%%" + strings.Trim(m, "%") })
		}
		tag, err := c.Spec.Expand(text, at)
		if i := slices.IndexFunc(tag.Undefined, func(u string) bool { return strings.HasPrefix(u, "%{") }); err == nil && i >= 0 {
			err = spec.UndefinedError(at, tag.Undefined[i])
		}
		v.SetString(tag.Text)
		return err
	case reflect.Map:
		texts, _ := v.Interface().(map[string]string)
		for key, text := range texts {
			if err := c.expandMacros(reflect.ValueOf(&text).Elem(), at); err != nil {
				return err
			}
			texts[key] = text
		}
	case reflect.Slice:
		for i := range v.Len() {
			children = append(children, v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if pos, ok := v.Field(i).Interface().(problem.Pos); ok {
				at = pos
			} else if !slices.Contains([]string{"When", "Sandbox", "Volatile"}, v.Type().Field(i).Name) {
				children = append(children, v.Field(i))
			}
		}
	}
	for _, child := range children {
		if err := c.expandMacros(child, at); err != nil {
			return err
		}
	}
	return nil
}

// IsURL reports whether a source is remote.
func IsURL(source string) bool { return strings.Contains(source, "://") }

// UpstreamForm undoes RPM's spelling of a prerelease in a URL or image reference.
func (c *Component) UpstreamForm(remote string) string {
	return strings.ReplaceAll(remote, c.Upstream.Text, c.Semver())
}

// URL returns where a source is fetched from, without the fragment that renames it.
// It is empty for a source that can only be local.
func (c *Component) URL(s spec.Source) string {
	if !IsURL(s.Text) {
		return c.lookasideURL(s)
	}
	url, _, _ := strings.Cut(c.UpstreamForm(s.Text), "#")
	return url
}

// LocalSource returns the path of a source that lies beside the spec, or "".
func (c *Component) LocalSource(s spec.Source) string {
	names := []string{s.FileName()}
	if !IsURL(s.Text) {
		names = []string{s.Text, s.FileName()}
	}
	dirs := []string{c.SourceDir, filepath.Dir(c.Spec.Path), c.Dir}
	if own := c.Spec.Macro("_sourcedir"); !strings.HasPrefix(own, rpmscript.TopDir) {
		dirs = slices.Insert(dirs, 0, c.Path(own))
	}
	for _, name := range names {
		for _, dir := range dirs {
			if _, err := os.Stat(paths.Resolve(dir, name)); err == nil {
				return paths.Resolve(dir, name)
			}
		}
	}
	return ""
}

// Remotes returns the URLs and base images that the component fetches.
func (c *Component) Remotes() (urls, bases []string) {
	for _, s := range slices.Concat(c.Spec.Sources, c.Spec.Patches) {
		if c.URL(s) != "" && c.LocalSource(s) == "" {
			urls = append(urls, c.URL(s))
		}
	}
	for _, image := range c.Manifest.Images {
		if image.Base != "" {
			bases = append(bases, image.Base)
		}
		for _, source := range image.Packages {
			if IsURL(source) {
				urls = append(urls, source)
			}
		}
		for _, f := range image.Files {
			if IsURL(f.Src) {
				urls = append(urls, f.Src)
			}
		}
	}
	return urls, bases
}
