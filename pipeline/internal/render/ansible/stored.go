package ansible

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/textfile"
)

var yamlExtensions = []string{".yml", ".yaml", ".json"}

// storedVars is one folder's group_vars and host_vars, by group and by host.
type storedVars struct{ groups, hosts map[string][]*Vars }

func (i *Inventory) readStored(dir string) error {
	groups, err := readNamed(filepath.Join(dir, "group_vars"), i.groupNames())
	if err != nil {
		return err
	}
	hosts, err := readNamed(filepath.Join(dir, "host_vars"), i.Hosts())
	i.stored = append(i.stored, storedVars{groups, hosts})
	return err
}

// readNamed reads, for each name, the first of NAME, NAME.yml, NAME.yaml and NAME.json.
func readNamed(dir string, names []string) (map[string][]*Vars, error) {
	found := map[string][]*Vars{}
	for _, name := range names {
		if !filepath.IsLocal(name) {
			continue
		}
		for _, ext := range append([]string{""}, yamlExtensions...) {
			path := filepath.Join(dir, name+ext)
			info, err := os.Stat(path)
			if os.IsPermission(err) {
				return nil, unreadable(path, err)
			}
			if err != nil {
				continue
			}
			if found[name], err = readVars(path, info.IsDir()); err != nil {
				return nil, err
			}
			break
		}
	}
	return found, nil
}

func readVars(path string, isDir bool) ([]*Vars, error) {
	if !isDir {
		vars, err := readVarsFile(path)
		return []*Vars{vars}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	var found []*Vars
	for _, entry := range entries {
		name := entry.Name()
		ext := filepath.Ext(entry.Name())
		if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") {
			continue
		}
		info, err := os.Stat(filepath.Join(path, name))
		if err != nil || ext != "" && (info.IsDir() || !slices.Contains(yamlExtensions, ext)) {
			continue
		}
		vars, err := readVars(filepath.Join(path, name), info.IsDir())
		if err != nil {
			return nil, err
		}
		found = append(found, vars...)
	}
	return found, nil
}

func readVarsFile(path string) (*Vars, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return ParseVars(File{path, text})
}
