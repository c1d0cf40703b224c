package rpmbuild

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// prepareSandbox makes the build's folders below scratch, and decides what the scripts see.
func (b *build) prepareSandbox(scratch string) (err error) {
	// Paths are compared with their links followed.
	if scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return err
	}
	b.top = filepath.Join(scratch, "top")
	// The scripts cannot write here, so they cannot lead our next write elsewhere with a link.
	b.scripts = filepath.Join(scratch, "scripts")
	if err := errors.Join(os.Mkdir(b.top, 0o700), os.Mkdir(b.scripts, 0o700)); err != nil {
		return safefile.Explain(scratch, err)
	}
	if b.box, err = b.Sandbox.Prepare(scratch, nil); err != nil {
		return err
	}
	b.seenTop = b.box.Writable(b.top, rpmscript.TopDir)
	b.box.Readable(b.scripts)
	for _, in := range b.Sources {
		if b.lends(in) {
			b.box.Readable(in.File.Path)
		}
	}
	// Each component has a cache of its own, so that one spec cannot change what another compiles.
	compilerCache, err := b.cache.Folder(b.Sandbox.Settings)
	if err != nil {
		return err
	}
	b.box.KeepCompilerCaches(compilerCache)
	return nil
}

// passed returns the secrets of passEnv.
func (req Request) passed() (variables []string) {
	for _, name := range req.Sandbox.Passed {
		if value := process.Getenv(req.Sandbox.Env, name); value != "" {
			variables = append(variables, name+"="+value)
		}
	}
	return variables
}

func (b *build) environment() []string {
	main := b.Spec.Main()
	env := slices.DeleteFunc(slices.Concat(b.box.Variables, b.Variables, b.passed()), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "LC_") || slices.Contains([]string{"CDPATH", "DISPLAY", "LANGUAGE", "BASH_ENV", "ENV"}, name)
	})
	return process.Unique(append(env, "LANG=C", "TZ=UTC", "RPM_OS=linux", "RPM_ARCH="+b.Arch.RPM,
		"SOURCE_DATE_EPOCH="+strconv.FormatInt(b.Time.Unix(), 10),
		"RPM_BUILD_NCPUS="+strconv.Itoa(runtime.NumCPU()),
		"RPM_SOURCE_DIR="+b.seen(rpmscript.SourceDir), "RPM_BUILD_DIR="+b.seen(rpmscript.BuildDir), "RPM_BUILD_ROOT="+b.seen(b.root()),
		"RPM_OPT_FLAGS="+b.Spec.Macro("optflags"), "RPM_DOC_DIR="+b.Spec.Macro("_docdir"),
		"RPM_PACKAGE_NAME="+main.Name, "RPM_PACKAGE_VERSION="+main.Tag("version"), "RPM_PACKAGE_RELEASE="+main.Tag("release")))
}
