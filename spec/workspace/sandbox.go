package workspace

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/spec/script"
)

// Sandbox says what else a spec's code gets. It is written as a mapping, or as true or false.
type Sandbox struct {
	Enabled *bool    `yaml:",switch"`
	Network bool     `yaml:"network" doc:"Whether the code may use the network."`
	Read    []string `yaml:"read" doc:"Files and folders that the code may read, from the folder of this file. They are inputs of the version."`
	Env     []string `yaml:"env" doc:"Variables that scripts get although the spec does not name them. They are inputs of the version."`
}

// BareSandbox returns a sandbox with nothing but the machine's programs.
func (w *Workspace) BareSandbox() script.Sandbox {
	enabled := w.Config.Sandbox.Enabled
	return script.Sandbox{Off: w.Options.NoSandbox || enabled != nil && !*enabled, Private: w.private(), Workspace: w.Root, Env: w.Options.Spec.Env}
}

// Sandbox returns what a component's code gets: what caasrel.yaml gives to all, and what its own settings add.
func (w *Workspace) Sandbox(c *Component) script.Sandbox {
	shared, own := w.Config.Sandbox, c.Manifest.Sandbox
	box := w.BareSandbox()
	box.Network = shared.Network || own.Network
	box.Passed = w.Config.PassEnv
	box.Settings = c.settings
	if own.Enabled != nil {
		box.Off = w.Options.NoSandbox || !*own.Enabled
	}
	for _, path := range shared.Read {
		box.Read = append(box.Read, w.Path(path))
	}
	for _, path := range own.Read {
		box.Read = append(box.Read, c.Path(path))
	}
	return box
}

// IsVolatile reports whether a change of a macro, a variable or another named input needs no bump.
func (w *Workspace) IsVolatile(c *Component, name string) bool {
	return slices.Contains(c.Manifest.Volatile, name) || slices.Contains(w.Config.Volatile, name)
}

// private returns what no spec may read: the keys, the output and the cache.
func (w *Workspace) private() []string {
	private := slices.Clone(w.Options.Exclude)
	for _, name := range []string{"dist", w.Config.Signing.Key, w.Config.Signing.RPMKey} {
		private = append(private, w.Path(name))
	}
	private = append(private, w.ownKeys()...)
	// The output folder may be the workspace itself.
	return slices.DeleteFunc(private, func(path string) bool { return !filepath.IsAbs(path) || paths.Within(path, w.Root) })
}

// findOwnKeys returns what keygen and pki have written at the top of the workspace.
func (w *Workspace) findOwnKeys() []string {
	found := slices.DeleteFunc([]string{w.Path(CosignKeyName), w.Path(RPMKeyName)}, func(path string) bool { return !isKeygens(path) })
	// A folder of that name that git does not ignore is the user's own, and may be meant to ship.
	if paths.Exists(w.Path(pkiDir + "/.gitignore")) {
		found = append(found, w.Path(pkiDir))
	}
	return found
}

const pkiDir = "pki"

// Withheld returns what a folder's readers do not get of it: what git ignores, and any key of keygen's.
func (w *Workspace) Withheld(dir string) []string {
	withheld, _ := w.withheld.Get(dir, func() (found []string, _ error) {
		ignored := w.walkRule(dir, nil)
		private := w.private()
		return found, filepath.WalkDir(dir+"/", func(path string, d fs.DirEntry, err error) error {
			switch {
			case err != nil || path == dir+"/" || d.Type() == fs.ModeSymlink:
				return nil
			case d.Name() == ".git":
			case slices.Contains(private, path) || isKeygens(path) || ignored(path, d.IsDir()):
				found = append(found, path)
			default:
				return nil
			}
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
	})
	return withheld
}

// isKeygens reports whether a file has a name that keygen gives, and is a private key.
func isKeygens(path string) bool {
	name := filepath.Base(path)
	return (name == CosignKeyName || name == RPMKeyName) && bytes.Contains(safefile.Head(path), []byte("PRIVATE KEY"))
}

// commandFiles returns what a component's %( ) may read: the workspace, the tracked
// files of the repository around it, and that repository itself.
func (w *Workspace) commandFiles(c *Component) (mounts []sandbox.Mount) {
	add := func(access sandbox.Access, names ...string) {
		for _, name := range names {
			mounts = append(mounts, sandbox.Mount{Path: name, Access: access})
		}
	}
	add(sandbox.Read, w.Options.Checkout...)
	folders := []string{w.Root}
	if !paths.Within(w.Root, w.resolved(c.Dir)) {
		folders = append(folders, c.Dir)
	}
	for _, dir := range folders {
		repo := git.Repo{Dir: dir, Env: w.Options.Spec.Env}
		top, gitDirs := repo.Folders(context.Background())
		add(sandbox.Read, gitDirs...)
		if top != "" && top != dir {
			add(sandbox.Read, top)
			repo.Dir = top
			add(sandbox.Hidden, slices.DeleteFunc(repo.NotTracked(context.Background()), func(path string) bool { return paths.Within(dir, path) })...)
		}
		add(sandbox.Read, dir)
		add(sandbox.Hidden, w.Withheld(dir)...)
	}
	return mounts
}

// CheckReadable refuses a file that a spec names as a source or includes, if it holds
// secrets. caasrel reads such a file itself, so the sandbox cannot.
func (w *Workspace) CheckReadable(c *Component, path string) error {
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil //nolint:nilerr // Whoever reads it reports that it is missing.
	}
	box := w.Sandbox(c)
	holds := func(dir string) bool { return paths.Within(dir, real) }
	isKey := func(private string) bool {
		info, err := os.Stat(private)
		resolved, _ := filepath.EvalSymlinks(private)
		return err == nil && (!info.IsDir() || private == w.Path(pkiDir)) && holds(resolved) && !strings.HasSuffix(private, ".pub")
	}
	switch {
	case box.Off:
		return nil
	case isKeygens(real) || slices.ContainsFunc(box.Private, isKey) || holds("/proc"):
		return problem.New("%s may hold a signing key or its password, which a spec never gets", path).Hint("take it out of the spec")
	}
	home := process.Getenv(box.Env, "HOME")
	isSettings := strings.HasPrefix(real, home+"/.") && !holds(home+"/.cache")
	if isSettings && !slices.ContainsFunc(append(box.Read, w.Root, w.resolved(c.Dir)), holds) {
		return problem.New("%s is among the settings in your home folder, which may hold logins", path).
			Hint("copy it into the workspace; or set `sandbox: {read: [%s]}` in %s", real, box.Settings)
	}
	return nil
}
