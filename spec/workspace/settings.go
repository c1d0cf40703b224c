package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
)

// settingsSuffix follows a spec's name in the name of its own component.yaml.
const settingsSuffix = "." + ManifestName

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// settingsFile is a NAME.component.yaml.
type settingsFile struct {
	path, name string
}

// settingsIn lists a component folder's settings files, and those that end in .yml.
func settingsIn(dir string) []settingsFile {
	var files []settingsFile
	for _, folder := range specFolders(dir) {
		entries, _ := os.ReadDir(folder)
		for _, e := range entries {
			name := stem(e.Name())
			suffix := strings.ToLower(filepath.Ext(name) + filepath.Ext(e.Name()))
			if (suffix == settingsSuffix || suffix == ".component.yml") && !strings.HasPrefix(name, ".") {
				files = append(files, settingsFile{filepath.Join(folder, e.Name()), stem(name)})
			}
		}
	}
	return files
}

// manifestFor returns where a spec's settings are, or would be.
func (w *Workspace) manifestFor(s specFile) (string, error) {
	var own []string
	for _, file := range settingsIn(s.dir) {
		if strings.EqualFold(file.name, stem(s.path)) {
			own = append(own, file.path)
		}
	}
	beside := filepath.Dir(s.path)
	plain := filepath.Join(beside, ManifestName)
	// In a folder of components/ that has a spec of its own, the file above SPECS is that spec's.
	if !paths.Exists(plain) && beside != s.dir && (s.dir == w.Root || len(specsIn(s.dir)) == 0) {
		plain = filepath.Join(s.dir, ManifestName)
	}
	if paths.Exists(plain) {
		if len(slices.DeleteFunc(specsIn(beside), w.ignoresSpec)) > 1 {
			return "", problem.In(plain, "stands beside more than one spec").
				Hint("name it after its spec, as in %s", stem(s.path)+settingsSuffix)
		}
		own = append(own, plain)
	}
	switch {
	case len(own) == 0:
		return plain, nil
	case len(own) > 1:
		return "", problem.In(own[1], "has settings for %s, and so has %s", filepath.Base(s.path), own[0]).Hint("keep one of the two")
	case strings.EqualFold(filepath.Ext(own[0]), ".yml"):
		return "", problem.In(own[0], "is not read under this name").Hint("rename it to %s", stem(s.path)+settingsSuffix)
	}
	return own[0], nil
}

// checkSettingsNames refuses a settings file or a log of bumps that is named after no spec, since
// its images or fixes would be left out of the release.
func (w *Workspace) checkSettingsNames() error {
	checked := map[string]bool{}
	for _, s := range w.specs {
		if checked[s.dir] {
			continue
		}
		checked[s.dir] = true
		if err := w.checkBumpLogNames(s.dir); err != nil {
			return err
		}
		var names []string
		for _, sibling := range specsOf(s.dir) {
			names = append(names, stem(sibling.path))
		}
		for _, file := range settingsIn(s.dir) {
			isItsSpec := func(name string) bool { return strings.EqualFold(name, file.name) }
			if !slices.ContainsFunc(names, isItsSpec) && !w.ignoresSpec(file.path) {
				return problem.In(file.path, "has the settings of %s.spec, which does not exist", file.name).
					Hint("name it after its spec's file: %s", strings.Join(names, settingsSuffix+", ")+settingsSuffix)
			}
		}
	}
	return nil
}

// SiblingFiles returns the files that describe the other specs of c's folder and not
// c: first the specs with what they include, then their settings.
func (w *Workspace) SiblingFiles(c *Component) (specs, settings []string) {
	for _, s := range w.specs {
		if s.dir == c.Dir {
			specs = append(specs, s.path)
		}
	}
	for _, other := range w.All() {
		if other.Dir != c.Dir {
			continue
		}
		specs = append(specs, other.Spec.Includes...)
		if file := other.Manifest.Pos.File; file != "" && file != c.Manifest.Pos.File {
			settings = append(settings, file)
		}
	}
	own := func(path string) bool { return path == c.Spec.Path || slices.Contains(c.Spec.Includes, path) }
	return slices.DeleteFunc(specs, own), settings
}
