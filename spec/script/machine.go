package script

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/store"
)

// systemFolders hold the machine's programs and libraries.
var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"}

// packageDatabases tell which of them are installed.
var packageDatabases = []string{"/var/lib/rpm", "/usr/lib/sysimage/rpm", "/var/lib/dpkg", "/lib/apk/db"}

// systemSettings are the parts of /etc that those programs need. The rest may hold the machine's secrets.
var systemSettings = []string{
	"alternatives", "ld.so.*", "ld-musl-*", "passwd", "group", "nsswitch.conf", "hosts", "protocols", "services", "localtime",
	"*-release", "debian_version", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem",
	"pki/tls/openssl.cnf", "pki/java", "crypto-policies", "java*", "maven/m2.conf", "maven/logging", "python*", "perl", "clang", "rpm",
	"ccache.conf", "magic*", "mime.types", "fonts", "xml", "sgml", "groff", "terminfo", "locale.alias",
}

// settingsFiles returns those that this machine has.
var settingsFiles = sync.OnceValue(func() (found []string) {
	for _, pattern := range systemSettings {
		matches, _ := filepath.Glob("/etc/" + pattern)
		found = append(found, matches...)
	}
	return found
})

// toolchainVariables say where a toolchain is, as PATH does. Each is a list of paths.
var toolchainVariables = []string{
	"GOROOT", "JAVA_HOME", "RUSTUP_HOME", "PYENV_ROOT", "RBENV_ROOT", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "CONDA_PREFIX", "LD_LIBRARY_PATH",
}

// versionVariables choose among the toolchains in such a folder.
var versionVariables = []string{"RUSTUP_TOOLCHAIN", "PYENV_VERSION", "RBENV_VERSION"}

// networkVariables say how to reach the network, and certificateVariables whom to trust there.
var (
	networkVariables = []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
		"GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY", "GOINSECURE", "PIP_INDEX_URL", "npm_config_registry", "NPM_CONFIG_REGISTRY",
	}
	certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"}
)

// machine is what all code gets of the machine.
type machine struct {
	paths, variables []string
	// credentials lie beside a toolchain, and are no part of it.
	credentials []string
}

func (s Sandbox) getenv(name string) string { return process.Getenv(s.Env, name) }

func (s Sandbox) machine() (m machine) {
	m.paths = slices.Concat(systemFolders, packageDatabases, settingsFiles())
	for _, root := range s.toolchains() {
		m.paths = append(m.paths, root)
		m.credentials = append(m.credentials, credentialsIn(root)...)
	}
	// git stops at settings that it may not read.
	m.variables = []string{"PATH=" + s.searchPath(), "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1"}
	m.pass(s, versionVariables)
	m.passPaths(s, toolchainVariables)
	// These two are found through the home folder, which the code does not get.
	home := s.getenv("HOME")
	if rustup := filepath.Join(home, ".rustup"); s.getenv("RUSTUP_HOME") == "" && paths.Exists(rustup) {
		m.paths = append(m.paths, rustup)
		m.variables = append(m.variables, "RUSTUP_HOME="+rustup)
	}
	m.lendGoModules(s)
	if s.Network {
		m.paths = append(m.paths, "/etc/resolv.conf", "/etc/gai.conf", "/etc/host.conf")
		m.pass(s, networkVariables)
		m.passPaths(s, certificateVariables)
	}
	return m
}

// credentialsIn returns the files at the top of a toolchain that may hold a login, such as .env or cargo's credentials.
func credentialsIn(root string) (found []string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		name := entry.Name()
		if name == ".git" || entry.Type().IsRegular() && (strings.HasPrefix(name, ".") || strings.HasPrefix(name, "credentials")) {
			found = append(found, filepath.Join(root, name))
		}
	}
	return found
}

func (m *machine) pass(s Sandbox, names []string) {
	for _, name := range names {
		if value := s.getenv(name); value != "" {
			m.variables = append(m.variables, name+"="+value)
		}
	}
}

func (m *machine) passPaths(s Sandbox, names []string) {
	m.pass(s, names)
	for _, name := range names {
		m.paths = append(m.paths, slices.DeleteFunc(filepath.SplitList(s.getenv(name)), s.holdsUsersFiles)...)
	}
}

// lendGoModules serves the modules that the machine has downloaded. They are no hidden input, since go.sum pins each.
func (m *machine) lendGoModules(s Sandbox) {
	goPath, _, _ := strings.Cut(cmp.Or(s.getenv("GOPATH"), filepath.Join(s.getenv("HOME"), "go")), ":")
	downloads := filepath.Join(cmp.Or(s.getenv("GOMODCACHE"), filepath.Join(goPath, "pkg/mod")), "cache/download")
	proxies := cmp.Or(s.getenv("GOPROXY"), "https://proxy.golang.org,direct")
	if paths.Exists(downloads) {
		m.paths = append(m.paths, downloads)
		proxies = "file://" + downloads + "," + proxies
	}
	m.variables = append(m.variables, "GOPROXY="+proxies)
}

func (s Sandbox) searchPath() string {
	return cmp.Or(s.getenv("PATH"), "/usr/local/bin:/usr/bin:/bin")
}

// holdsUsersFiles is true of a folder that is too wide to be a toolchain's.
func (s Sandbox) holdsUsersFiles(dir string) bool {
	home := s.getenv("HOME")
	wide := []string{home, filepath.Join(home, ".local"), filepath.Join(home, ".config"), s.Workspace, os.TempDir(), "/opt", "/srv", "/etc", "/var", "/home", "/run"}
	return !filepath.IsAbs(dir) || slices.ContainsFunc(wide, func(path string) bool { return paths.Within(filepath.Clean(dir), path) })
}

// toolchains returns the folders that the programs on PATH need.
func (s Sandbox) toolchains() (roots []string) {
	for _, dir := range filepath.SplitList(s.searchPath()) {
		if !filepath.IsAbs(dir) {
			continue
		}
		roots = append(roots, s.toolchainOf(filepath.Clean(dir))...)
		// A link on PATH may lead into a toolchain elsewhere.
		for link, target := range programsIn(dir).linked {
			roots = append(roots, link)
			roots = append(roots, s.toolchainOf(filepath.Dir(target))...)
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// toolchainOf returns the folder above a folder of programs, where their libraries are.
func (s Sandbox) toolchainOf(dir string) []string {
	if isSystem(dir) || s.holdsUsersFiles(dir) {
		return nil
	}
	if !slices.Contains([]string{"bin", "sbin", "shims", "libexec"}, filepath.Base(dir)) {
		return []string{dir}
	}
	prefix := filepath.Dir(dir)
	if s.holdsUsersFiles(prefix) {
		return []string{dir, prefix + "/lib", prefix + "/lib64", prefix + "/libexec", prefix + "/include"}
	}
	return []string{dir, prefix}
}

func isSystem(path string) bool {
	return slices.ContainsFunc(systemFolders, func(dir string) bool { return paths.Within(dir, path) })
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// programs is what is known of a folder on PATH.
type programs struct {
	// linked has the file behind each of its links that leads out of the system's folders.
	linked map[string]string
	// stamp changes when one of its files does.
	stamp string
}

var programFolders once.Map[string, programs]

func programsIn(dir string) programs {
	found, _ := programFolders.Get(dir, func() (p programs, _ error) {
		// The package manager fills these, and its database stands for their many files.
		if slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, filepath.Clean(dir)) {
			return programs{stamp: stampOf(dir)}, nil
		}
		entries, _ := os.ReadDir(dir)
		p.linked = map[string]string{}
		var stamps []string
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			stamps = append(stamps, stampOf(path))
			if entry.Type() != os.ModeSymlink {
				continue
			}
			if target, err := filepath.EvalSymlinks(path); err == nil && !isSystem(target) {
				p.linked[path] = target
			}
		}
		p.stamp = store.Digest([]byte(strings.Join(stamps, "\n")))
		return p, nil
	})
	return found
}

func stampOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())
}

var trees once.Map[string, string]

func stampOfTree(root string) string {
	stamp, _ := trees.Get(root, func() (string, error) {
		digester := store.NewDigester()
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			_, err := fmt.Fprintln(digester, stampOf(path))
			return err
		})
		return digester.Blob().Digest, nil
	})
	return stamp
}

// MachineStamp changes when the programs that the code gets do: with the installed packages,
// the files on PATH, and the variables that choose a toolchain.
func (s Sandbox) MachineStamp() store.Key {
	var stamps []string
	for _, dir := range slices.Concat(packageDatabases, filepath.SplitList(s.searchPath())) {
		stamps = append(stamps, programsIn(dir).stamp)
	}
	// A toolchain in the workspace may be the team's own, and be edited anywhere.
	for _, root := range s.toolchains() {
		if s.Workspace != "" && paths.Within(s.Workspace, root) {
			stamps = append(stamps, stampOfTree(root))
		}
	}
	return store.KeyOf("machine", stamps, s.machine().variables)
}

// Proxies returns those of some variables that say how to reach the network.
func Proxies(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(networkVariables, name)
	})
}

// IsProvided reports whether the code gets a variable from caasrel or from the machine, so that it is no input.
func IsProvided(name string) bool {
	own := []string{"PATH", "HOME", "TMPDIR", "PWD", "OLDPWD", "SHLVL", "_", "LANG", "TZ", "SOURCE_DATE_EPOCH", "GOPROXY", "GOMODCACHE", "CARGO_HOME", "CCACHE_DIR", "XDG_CACHE_HOME"}
	return slices.Contains(slices.Concat(own, toolchainVariables, versionVariables), name)
}
