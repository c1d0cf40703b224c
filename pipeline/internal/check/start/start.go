// Package start finds what would keep a container from starting. It follows the
// runtime, the kernel and the dynamic loader through an image's files, and runs nothing.
package start

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/elfarch"
	"github.com/caasrel/caasrel/internal/executable"
	"github.com/caasrel/caasrel/internal/store"
)

// Fault is why a container does not start. Path is the file at fault, if there is one.
type Fault struct{ Path, Message, Fix string }

func (f *Fault) Error() string { return f.Message }

func faultOf(file, fix, format string, args ...any) error {
	return &Fault{file, fmt.Sprintf(format, args...), fix}
}

// ErrNotFetched means that the answer lies in a large file that this machine does not have.
var ErrNotFetched = errors.New("that would need a download")

// defaultPath is what runtimes set where an image has no PATH.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// maxInterpreters is how many scripts Linux lets name one another.
const maxInterpreters = 5

// container is an image that is about to start.
type container struct {
	ctx    context.Context
	cache  *store.Store
	files  oci.View
	config *v1.ConfigFile
	// user is nil until a name or a file's mode makes it matter.
	user *user
	// cached has the strings of ld.so.cache, once a library was sought.
	cached []string
}

// Applies reports whether an image's settings leave anything to judge.
func Applies(config *v1.ConfigFile) bool {
	return commandOf(config) != "" || hasNames(config.Config.User)
}

func commandOf(config *v1.ConfigFile) string {
	for _, words := range [][]string{config.Config.Entrypoint, config.Config.Cmd} {
		if len(words) > 0 && words[0] != "" {
			return words[0]
		}
	}
	return ""
}

// Try returns the first fault that a start would meet as a *Fault, or nil if there is none.
func Try(ctx context.Context, cache *store.Store, files oci.View, config *v1.ConfigFile) error {
	c := &container{ctx: ctx, cache: cache, files: files, config: config}
	if hasNames(config.Config.User) {
		if err := c.findUser(); err != nil {
			return err
		}
	}
	command := commandOf(config)
	if command == "" {
		return nil
	}
	return c.execute(c.lookPath(command), "the command", 0)
}

func (c *container) getenv(name string) (value string) {
	for _, setting := range c.config.Config.Env {
		if rest, ok := strings.CutPrefix(setting, name+"="); ok {
			value = rest
		}
	}
	return value
}

func (c *container) absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return "/" + c.config.Config.WorkingDir + "/" + name
}

// lookPath finds a command as a runtime does. It prefers a file that can be executed.
func (c *container) lookPath(command string) (found named) {
	if strings.Contains(command, "/") {
		return named{command, c.absolute(command)}
	}
	found.name = command
	for dir := range strings.SplitSeq(cmp.Or(c.getenv("PATH"), defaultPath), ":") {
		file, ok := c.files.Stat(c.absolute(path.Join(dir, command)))
		switch {
		case !ok || file.Dir:
		case file.Mode&0o111 != 0:
			return named{command, file.Path}
		default:
			found.path = file.Path
		}
	}
	return found
}

// named is a file as a setting or another file names it, and its absolute path, if it has one.
type named struct{ name, path string }

// open returns a file that the user may execute. role says what it is to the container.
func (c *container) open(wanted named, role string) (oci.Stat, executable.Facts, error) {
	file, ok := c.files.Stat(wanted.path)
	if !ok || file.Dir {
		fix := "add it to the image, or take a base that has it"
		if strings.HasSuffix(wanted.name, "\r") {
			fix = "save the script with Unix line ends"
		}
		return file, executable.Facts{}, faultOf(wanted.path, fix, "%s, %q, does not exist", role, wanted.name)
	}
	if err := c.access(file, mayExecute); err != nil {
		return file, executable.Facts{}, err
	}
	facts, err := c.factsOf(file)
	switch arch := c.config.Architecture; {
	case err != nil:
	case facts.Defect() != "":
		err = faultOf(file.Path, "check where the file comes from", "%s, %s, %s", role, file.Path, facts.Defect())
	case !elfarch.Fits(facts.Arch, arch):
		err = faultOf(file.Path, "take the file, or the base, for "+arch, "%s, %s, is a program for %s", role, file.Path, facts.Arch)
	}
	return file, facts, err
}

func (c *container) factsOf(file oci.Stat) (executable.Facts, error) {
	switch {
	case file.Program != nil:
		return *file.Program, nil
	case file.Content.Size == 0:
		return executable.Facts{}, nil
	case !file.Content.IsLazy():
		return executable.Of(c.cache, file.Content)
	}
	facts, ok := executable.Cached(c.ctx, c.cache, file.Content.Blob)
	if !ok {
		return facts, ErrNotFetched
	}
	return facts, nil
}

func (c *container) execute(wanted named, role string, depth int) error {
	file, facts, err := c.open(wanted, role)
	switch {
	case err != nil:
		return err
	case facts.ELF:
		return c.load(file, facts)
	case depth >= maxInterpreters:
		return faultOf(file.Path, "name a program after #!", "the interpreters of %s lead to no program", file.Path)
	}
	if err := c.access(file, mayRead); err != nil {
		return err
	}
	role = "the interpreter of " + file.Path
	interpreter := facts.Script[0]
	if err := c.execute(named{interpreter, c.absolute(interpreter)}, role, depth+1); err != nil {
		return err
	}
	// Options and settings may change where env looks.
	if path.Base(interpreter) != "env" || len(facts.Script) < 2 || facts.Script[1][0] == '-' || strings.Contains(facts.Script[1], "=") {
		return nil
	}
	return c.execute(c.lookPath(facts.Script[1]), role, depth+1)
}

// text returns "" for a file that the image lacks.
func (c *container) text(name string) (string, error) {
	contents, err := c.files.Read(c.ctx, name)
	if err != nil || contents[name].Size == 0 {
		return "", err
	}
	data, err := contents[name].Bytes()
	return string(data), err
}
