// Package script decides what a spec's code gets in its sandbox, runs its %( )
// commands, and explains what the sandbox denied.
package script

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/sandbox"
)

// Sandbox is what one component's code gets beyond the machine's programs.
type Sandbox struct {
	// Off runs it on the bare machine.
	Off     bool
	Network bool
	// Read has the absolute paths of sandbox.read.
	Read []string
	// Private are the paths that stay hidden even below one that is given, such as keys.
	Private []string
	// Workspace is hidden too, but for what is given of it.
	Workspace string
	// Env is the caller's environment, less its secrets. Passed names those of passEnv.
	Env, Passed []string
	// Settings is the file that hints name.
	Settings string
}

// Kind returns how the code is confined on this machine.
func (s Sandbox) Kind() (sandbox.Kind, error) {
	if s.Off {
		return sandbox.None, nil
	}
	kind, err := sandbox.Best()
	if err != nil {
		return kind, problem.New("this machine allows no sandbox for a spec's code: %w", err).
			Hint("allow user namespaces, or use Linux 6.2 or later with Landlock; or pass --no-sandbox, if you trust the specs")
	}
	return kind, nil
}

// Prepared is a sandbox with its scratch folders.
type Prepared struct {
	Sandbox
	Policy sandbox.Policy
	// Variables are those that describe the sandbox and the machine's toolchains.
	Variables []string
	// home is where the code sees its empty home folder.
	home string
}

// Prepare makes a home folder and a temporary folder below scratch. given is what the code gets besides.
func (s Sandbox) Prepare(scratch string, given []sandbox.Mount) (*Prepared, error) {
	kind, err := s.Kind()
	if err != nil {
		return nil, err
	}
	p := &Prepared{Sandbox: s, Policy: sandbox.Policy{Kind: kind, Network: s.Network}}
	if s.Off {
		p.Variables = slices.Clone(s.Env)
		return p, nil
	}
	machine := s.machine()
	p.Variables = machine.variables
	// The workspace and the home folder may lie in a folder of the machine, such as /usr/src.
	p.give(sandbox.Hidden, s.Workspace, s.getenv("HOME"))
	p.give(sandbox.Read, machine.paths...)
	p.Policy.Mounts = append(p.Policy.Mounts, given...)
	p.give(sandbox.Read, s.Read...)
	p.give(sandbox.Hidden, slices.Concat(machine.credentials, s.Private)...)

	home, temporary := filepath.Join(scratch, "home"), filepath.Join(scratch, "tmp")
	if err := errors.Join(os.Mkdir(home, 0o700), os.Mkdir(temporary, 0o700)); err != nil {
		return nil, safefile.Explain(scratch, err)
	}
	p.home = p.Writable(home, "/caasrel-home")
	p.Writable(temporary, "/var/tmp")
	p.Variables = append(p.Variables, "HOME="+p.home, "TMPDIR="+p.Writable(temporary, "/tmp"))
	return p, nil
}

func (p *Prepared) give(access sandbox.Access, names ...string) {
	for _, name := range names {
		// A home folder may be /, which must not hide all else.
		if filepath.IsAbs(name) && (access != sandbox.Hidden || name != "/") {
			p.Policy.Mounts = append(p.Policy.Mounts, sandbox.Mount{Path: name, Access: access})
		}
	}
}

// Readable gives the code some files, even where they lie in the cache.
func (p *Prepared) Readable(names ...string) { p.give(sandbox.Read, names...) }

// Writable gives the code a folder, and returns where it sees it. That is at, where the sandbox
// can move it: a compiler writes its paths into its output, and into the keys of its cache.
func (p *Prepared) Writable(dir, at string) string {
	if p.Policy.Kind != sandbox.Namespaces {
		p.give(sandbox.Write, dir)
		return dir
	}
	p.Policy.Mounts = append(p.Policy.Mounts, sandbox.Mount{Path: dir, Access: sandbox.Write, At: at})
	return at
}

// KeepCompilerCaches points the usual compilers' caches to a folder that lasts.
func (p *Prepared) KeepCompilerCaches(dir string) {
	if p.Off {
		return
	}
	seen := p.Writable(dir, "/caasrel-cache")
	p.Variables = append(p.Variables, "XDG_CACHE_HOME="+seen, "GOMODCACHE="+seen+"/go-modules", "CARGO_HOME="+seen+"/cargo",
		"CCACHE_DIR="+seen+"/ccache", "npm_config_cache="+seen+"/npm")
}
