package vaultfile

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/textfile"
)

// configuredFile returns the password file of Ansible's settings, or "". Only the first ansible.cfg counts.
func configuredFile(env []string) string {
	if file := process.Getenv(env, "ANSIBLE_VAULT_PASSWORD_FILE"); file != "" {
		return file
	}
	for _, config := range configFiles(env) {
		text, err := textfile.Read(config)
		if err != nil {
			continue
		}
		file := expand(setting(text, "vault_password_file"), env)
		if file == "" || filepath.IsAbs(file) {
			return file
		}
		return filepath.Join(filepath.Dir(config), file)
	}
	return ""
}

func configFiles(env []string) (files []string) {
	if named := expand(process.Getenv(env, "ANSIBLE_CONFIG"), env); named != "" {
		files = append(files, named, filepath.Join(named, "ansible.cfg"))
	}
	// Anyone may have put a file in a folder that all can write to.
	if info, err := os.Stat("."); err == nil && info.Mode()&0o002 == 0 {
		files = append(files, "ansible.cfg")
	}
	return append(files, expand("~/.ansible.cfg", env), "/etc/ansible/ansible.cfg")
}

// setting reads a key of [defaults] as Python's configparser does, which falls back on [DEFAULT].
func setting(text, key string) string {
	comment := regexp.MustCompile(`(^|\s);.*`)
	bySection := map[string]string{}
	section := ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		if name, ok := strings.CutPrefix(line, "["); ok {
			section, _, _ = strings.Cut(name, "]")
		} else if at := strings.IndexAny(line, "=:"); at >= 0 && strings.EqualFold(strings.TrimSpace(line[:at]), key) {
			bySection[section] = strings.Trim(line[at+1:], " \t\"'")
		}
	}
	return cmp.Or(bySection["defaults"], bySection["DEFAULT"])
}

// expand fills in what Ansible does in a path: ~, the variables that are set, and {{CWD}}.
func expand(path string, env []string) string {
	if cwd, err := os.Getwd(); err == nil {
		path = strings.ReplaceAll(path, "{{CWD}}", cwd)
	}
	path = os.Expand(path, func(name string) string { return cmp.Or(process.Getenv(env, name), "$"+name) })
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(cmp.Or(process.Getenv(env, "HOME"), "~"), rest)
	}
	return path
}
