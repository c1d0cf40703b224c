package rpmbuild

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

func (b *build) steps(ctx context.Context, names ...string) error {
	for _, name := range names {
		step := b.Spec.Steps[name]
		dir := b.inBuildDir(".")
		if name == "install" {
			root := b.root()
			safefile.RemoveTree(root)
			if err := errors.Join(os.MkdirAll(root, 0o755), os.Chmod(root, 0o755)); err != nil {
				return safefile.Explain(root, err)
			}
		}
		if step == nil || step.Body() == "" {
			continue
		}
		body := step.Body()
		if name == "prep" {
			var err error
			body, err = b.prepScript(step)
			if err != nil {
				return err
			}
			dir = b.real(rpmscript.BuildDir)
		}
		if err := b.shell(ctx, name, step, dir, body); err != nil {
			return err
		}
		b.watchUnpackedLinks()
		if name == "install" {
			if err := b.finishInstall(ctx, step); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *build) environment() []string {
	main := b.Spec.Main()
	env := slices.DeleteFunc(slices.Clone(b.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "LC_") || slices.Contains([]string{"CDPATH", "DISPLAY", "LANGUAGE", "BASH_ENV", "ENV"}, name)
	})
	return append(env, "LANG=C", "TZ=UTC", "RPM_OS=linux", "RPM_ARCH="+b.Arch.RPM,
		"SOURCE_DATE_EPOCH="+strconv.FormatInt(b.Time.Unix(), 10),
		"RPM_BUILD_NCPUS="+strconv.Itoa(runtime.NumCPU()),
		"RPM_SOURCE_DIR="+b.real(rpmscript.SourceDir), "RPM_BUILD_DIR="+b.real(rpmscript.BuildDir), "RPM_BUILD_ROOT="+b.root(),
		"RPM_OPT_FLAGS="+b.Spec.Macro("optflags"), "RPM_DOC_DIR="+b.Spec.Macro("_docdir"),
		"RPM_PACKAGE_NAME="+main.Name, "RPM_PACKAGE_VERSION="+main.Tag("version"), "RPM_PACKAGE_RELEASE="+main.Tag("release"))
}

// shell runs a script as rpmbuild does.
func (b *build) shell(ctx context.Context, name string, step *spec.Script, dir, body string) error {
	file := filepath.Join(b.top, name+".sh")
	if err := os.WriteFile(file, []byte(process.Tether+"\numask 022\nset -x\n"+b.real(body)+"\n"), 0o600); err != nil {
		return safefile.Explain(file, err)
	}
	if _, err := os.Stat(dir); err != nil {
		return step.Pos.Errorf("%%%s cannot run: the folder %s is gone", name, filepath.Base(dir)).Hint("check the -n of %%setup")
	}
	cmd := process.Command(ctx, b.environment(), cmp.Or(b.Spec.Macro("_buildshell"), process.Shell()), "-e", file)
	if !b.Spec.Defines("_buildshell") {
		cmd.Args[0] = "sh"
	}
	var output process.Tail
	cmd.Dir = dir
	cmd.Stdout = &output
	cmd.Stderr = &output
	err := process.RunTethered(cmd)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	lines := output.Lines(12)
	shown := strings.NewReplacer(b.root(), "%{buildroot}", b.real(rpmscript.SourceDir), "%{_sourcedir}",
		b.real(rpmscript.BuildDir), "%{_builddir}", file, "%"+name).Replace(redact.Message(b.Hidden.Mask(process.Excerpt(lines))))
	hint := "mend the command traced last, or install the program that it needs"
	switch {
	case strings.Contains(shown, "No space left on device"): // Scripts run with LANG=C.
		hint = "free some space in the temporary folder, or set TMPDIR to a larger one"
	case strings.Contains(shown, "\n    | "+noSuchFolder):
		hint = "name the archive's top folder with `%setup -n`, or add -c if it has none"
	case strings.Contains(shown, "\n    | "+patchFailed):
		hint = "refresh the patch for this version, or correct -p"
	}
	return b.failingLine(step, output.Lines(200)).Errorf("%%%s failed with %v%s", name, err, shown).Hint("%s", hint)
}

// failingLine finds the line of the command that the shell traced last, and
// falls back on the section's.
func (b *build) failingLine(step *spec.Script, output []string) problem.Pos {
	plain := strings.NewReplacer(`"`, "", "'", "", " ", "", "\t", "")
	for _, traced := range slices.Backward(output) {
		if !strings.HasPrefix(traced, "+") {
			continue
		}
		for _, l := range step.Lines {
			if !strings.HasPrefix(l.Text, "#") && strings.Contains(plain.Replace(b.real(l.Text)), plain.Replace(strings.TrimLeft(traced, "+"))) {
				return l.Pos
			}
		}
		break
	}
	return step.Pos
}
