package ansible

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/textfile"
)

var (
	// skipped is what Ansible passes over in an inventory folder.
	skipped = regexp.MustCompile(`^\.|^(host_vars|group_vars|vars_plugins)$|(~|\.(pyc|pyo|swp|bak|rpm|md|txt|rst|orig|ini|cfg|retry))$`)
	// opensAsYAML matches a first line that no INI inventory has.
	opensAsYAML = regexp.MustCompile(`\A(\s*#.*\n)*\s*(---|\{|%YAML|[^\s=;\[]+:(\s|\z))`)
)

// LoadInventory reads files, folders, programs and comma-separated host lists
// into one inventory. Programs run with env.
func LoadInventory(ctx context.Context, paths []string, env []string, vault *Vault) (*Inventory, error) {
	i := newInventory()
	i.vault = vault
	var dirs []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil && strings.Contains(path, ",") {
			i.readHostList(path)
			continue
		}
		if err != nil {
			return nil, unreadable(path, err)
		}
		read, err := i.readSource(ctx, path, env)
		if err != nil {
			return nil, err
		}
		if read == 0 {
			return nil, problem.In(path, "the folder holds no inventory").
				Hint("name the file itself: as in Ansible, a folder's .ini, .cfg and .txt files are skipped")
		}
		if !info.IsDir() {
			path = filepath.Dir(path)
		}
		dirs = append(dirs, path)
	}
	i.settle()
	for _, dir := range dirs {
		if err := i.readStored(dir); err != nil {
			return nil, err
		}
	}
	for _, h := range i.hostOrder {
		vault.adopt(&h.vars)
	}
	for _, g := range i.groupOrder {
		vault.adopt(&g.vars)
	}
	return i, nil
}

// ParseInventory reads a YAML, JSON or INI inventory that is held in memory.
func ParseInventory(f File) (*Inventory, error) {
	i := newInventory()
	if err := i.readText(f); err != nil {
		return nil, err
	}
	i.settle()
	return i, nil
}

func unreadable(path string, err error) error {
	return problem.New("cannot read the inventory: %w", err).Hint("check that %s exists and is readable", path)
}

func (i *Inventory) readHostList(list string) {
	for item := range strings.SplitSeq(list, ",") {
		if name, port := splitPort(strings.TrimSpace(item)); name != "" {
			i.addHost(i.groups[ungrouped], name, port, problem.Pos{})
		}
	}
}

// readSource reads a file or a folder, and returns the number of files read.
func (i *Inventory) readSource(ctx context.Context, path string, env []string) (int, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, unreadable(path, err)
	}
	if !info.IsDir() {
		return 1, i.readFile(ctx, path, info.Mode(), env)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return 0, unreadable(path, err)
	}
	total := 0
	for _, entry := range entries {
		if skipped.MatchString(entry.Name()) {
			continue
		}
		read, err := i.readSource(ctx, filepath.Join(path, entry.Name()), env)
		if err != nil {
			return 0, err
		}
		total += read
	}
	return total, nil
}

func (i *Inventory) readFile(ctx context.Context, path string, mode os.FileMode, env []string) error {
	program := mode.IsRegular() && process.IsProgram(path)
	if program && mode&0o111 != 0 {
		return i.readProgram(ctx, path, env)
	}
	err := i.vault.read(path, i.readText)
	if err != nil && program {
		return problem.In(path, "the inventory is a program, but is not executable").Hint("run `chmod +x %s`", path)
	}
	return err
}

func (i *Inventory) readText(f File) error {
	f.Text = textfile.Clean([]byte(f.Text))
	if slices.Contains(yamlExtensions, strings.ToLower(filepath.Ext(f.Path))) || opensAsYAML.MatchString(f.Text) {
		return i.readYAML(f)
	}
	return i.readINI(f)
}
