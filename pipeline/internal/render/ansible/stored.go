package ansible

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

var yamlExtensions = []string{".yml", ".yaml", ".json"}

// storedVars is one folder's group_vars and host_vars, by group and by host.
type storedVars struct{ groups, hosts map[string][]*Vars }

func (i *Inventory) readStored(dir string) error {
	groups, err := i.readNamed(filepath.Join(dir, "group_vars"), i.groupNames())
	if err != nil {
		return err
	}
	hosts, err := i.readNamed(filepath.Join(dir, "host_vars"), i.Hosts())
	i.stored = append(i.stored, storedVars{groups, hosts})
	return err
}

// readNamed reads, for each name, the first of NAME, NAME.yml, NAME.yaml and NAME.json.
func (i *Inventory) readNamed(dir string, names []string) (map[string][]*Vars, error) {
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
			if found[name], err = i.readVars(path, info.IsDir()); err != nil {
				return nil, err
			}
			break
		}
	}
	return found, nil
}

func (i *Inventory) readVars(path string, isDir bool) ([]*Vars, error) {
	if !isDir {
		vars, err := readVarsFile(path, i.vault)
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
		vars, err := i.readVars(filepath.Join(path, name), info.IsDir())
		if err != nil {
			return nil, err
		}
		found = append(found, vars...)
	}
	return found, nil
}

func readVarsFile(path string, vault *Vault) (vars *Vars, err error) {
	err = vault.read(path, func(f File) (err error) {
		vars, err = ParseVars(f)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(vars.encrypted) > 0 {
		return nil, problem.In(path, "the file is encrypted twice").Hint("run `ansible-vault decrypt %s` once", path)
	}
	vault.adopt(vars)
	return vars, nil
}
