package rpmbuild

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

func (b *build) steps(ctx context.Context, names ...string) error {
	for _, name := range names {
		step := b.Spec.Steps[name]
		dir := b.inBuildDir(".")
		if name == "install" {
			if err := b.emptyRoot(); err != nil {
				return err
			}
		}
		if step == nil || step.Body() == "" || name == "check" && b.NoCheck {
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
		if name == "install" {
			if err := b.finishInstall(ctx, step); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *build) emptyRoot() error {
	root := b.root()
	if b.follow(root) != root {
		return b.Spec.Main().Pos.Errorf("a script has put a link in the place of %%{buildroot}").Hint("leave that folder to %%install")
	}
	safefile.RemoveTree(root)
	return safefile.Explain(root, errors.Join(os.MkdirAll(root, 0o755), os.Chmod(root, 0o755)))
}

// shell runs a script as rpmbuild does.
func (b *build) shell(ctx context.Context, name string, step *spec.Script, dir, body string) error {
	frame, err := frameOf(b.Spec, name)
	if err != nil {
		return err
	}
	if frame.before != "" {
		// It may leave the folder.
		body = frame.before + "\ncd " + process.Quote(dir) + "\n" + body
	}
	file := filepath.Join(b.scripts, name+".sh")
	if err := os.WriteFile(file, []byte("umask 022\nset -x\n"+b.seen(body+"\n"+frame.after)+"\n"), 0o600); err != nil {
		return safefile.Explain(file, err)
	}
	if _, err := os.Stat(b.follow(dir)); err != nil {
		return step.Pos.Errorf("%%%s cannot run: the folder %s is gone", name, filepath.Base(dir)).Hint("check the -n of %%setup")
	}
	var output process.Tail
	command := sandbox.Command{Path: process.Shell(), Args: append(frame.command, file), Env: b.environment(), Dir: b.seen(dir), Stdout: &output, Stderr: &output}
	if shell := frame.command[0]; shell != "sh" {
		command.Path, _ = exec.LookPath(shell)
		command.Path = cmp.Or(command.Path, shell)
	}
	_, err = sandbox.Run(ctx, b.box.Policy, command)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	traced := output.Lines(2000)
	denial := b.box.DenialIn(traced, err != nil)
	// Tests print what they could not do, and go on.
	if err == nil && (denial == nil || name == "check") {
		return nil
	}
	shown := strings.NewReplacer(b.seen(b.root()), "%{buildroot}", b.seen(rpmscript.SourceDir), "%{_sourcedir}",
		b.seen(rpmscript.BuildDir), "%{_builddir}", file, "%"+name).Replace(redact.Message(b.Hidden.Mask(process.Excerpt(output.Lines(12)))))
	if denial != nil {
		return b.failingLine(step, traced[:denial.Line+1]).Errorf("%%%s needs %s, which the sandbox denies%s", name, denial.What, shown).Hint("%s", denial.Hint)
	}
	hint := "mend the command traced last, or install the program that it needs"
	if !b.Sandbox.Off {
		hint += "; a script gets no other file, variable or network than `sandbox` in " + b.Sandbox.Settings + " gives it"
	}
	switch {
	case strings.Contains(shown, "No space left on device"): // Scripts run with LANG=C.
		hint = "free some space in the temporary folder, or set TMPDIR to a larger one"
	case strings.Contains(shown, "\n    | "+noSuchFolder):
		hint = "name the archive's top folder with `%setup -n`, or add -c if it has none"
	case strings.Contains(shown, "\n    | "+patchFailed):
		hint = "refresh the patch for this version, or correct -p"
	}
	return b.failingLine(step, traced).Errorf("%%%s failed with %v%s", name, err, shown).Hint("%s", hint)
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
			if !strings.HasPrefix(l.Text, "#") && strings.Contains(plain.Replace(b.seen(l.Text)), plain.Replace(strings.TrimLeft(traced, "+"))) {
				return l.Pos
			}
		}
		break
	}
	return step.Pos
}
