package script

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec"
)

// shellTimeout bounds one %( ).
const shellTimeout = time.Minute

// Shell runs each %( ) once, so that every reading of a spec agrees.
type Shell struct {
	// Context ends the commands, since reading a spec takes none.
	Context context.Context
	// Secrets stay out of errors.
	Secrets redact.Secrets

	results once.Map[call, string]
}

type call struct{ dir, command, settings string }

// Run runs a command in dir, as spec.Options.Shell does. files returns what it may read of the workspace.
func (s *Shell) Run(box Sandbox, files func() []sandbox.Mount, dir, command string) (string, error) {
	return s.results.Get(call{dir, command, box.Settings}, func() (string, error) {
		scratch, remove, err := safefile.Scratch()
		if err != nil {
			return "", err
		}
		defer remove()
		prepared, err := box.Prepare(scratch, files())
		if err != nil {
			return "", err
		}
		return s.run(prepared, dir, command)
	})
}

func (s *Shell) run(p *Prepared, dir, command string) (string, error) {
	shown := redact.Message(s.Secrets.Mask(command)) // Once it is cut short, a secret is no longer recognised.
	ctx, cancel := context.WithTimeout(s.Context, shellTimeout)
	defer cancel()
	stdout := &boundedBuffer{overflow: cancel}
	var stderr process.Tail
	p.Policy.Watch = !p.Off
	report, err := sandbox.Run(ctx, p.Policy, sandbox.Command{
		Path: process.Shell(), Args: []string{"sh", "-c", command}, Env: p.commandEnv(), Dir: dir, Stdout: stdout, Stderr: &stderr,
	})
	if ctx.Err() != nil {
		return "", problem.New("the command %.60q passed the limit of %s or %d MiB", shown, shellTimeout, textfile.MaxSize>>20).
			Hint("move it to %%build")
	}
	if _, failed := errors.AsType[*sandbox.ExitError](err); err != nil && !failed {
		return "", err
	}
	out := stdout.text.String()
	said := stderr.Lines(5)
	denial := p.denialOf(command, report, err != nil || strings.TrimSpace(out) == "")
	if denial == nil && err != nil {
		denial = p.DenialIn(said, true)
	}
	if denial != nil {
		return "", problem.New("the command %.60q needs %s, which the sandbox denies", shown, denial.What).Hint("%s", denial.Hint)
	}
	// A pipeline's status hides the failure of its first command.
	if err != nil || out == "" && len(said) > 0 {
		outcome := "printed nothing"
		if err != nil {
			outcome = "failed with " + err.Error()
		}
		return out, spec.ShellFailure(fmt.Sprintf("the command %.60q %s%s", shown, outcome, process.Excerpt(said)))
	}
	return out, nil
}

// commandEnv has all of the caller's variables, because what counts as an input is the command's output.
// HOME stays the real one, so that a read from it is seen to be denied.
func (p *Prepared) commandEnv() []string {
	if p.Off {
		return p.Variables
	}
	env := slices.DeleteFunc(slices.Clone(p.Env), func(entry string) bool { return strings.HasPrefix(entry, "GIT_CONFIG") })
	return process.Unique(slices.Concat(env, p.Variables, []string{
		"HOME=" + p.getenv("HOME"), "XDG_CONFIG_HOME=" + p.home, "XDG_CACHE_HOME=" + p.home, "BASH_ENV=", "ENV=",
		// git stops at settings that it may not read, and at a repository of another user.
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=*",
	}))
}

// boundedBuffer calls overflow once it holds more than a spec may.
type boundedBuffer struct {
	text     bytes.Buffer
	overflow func()
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > textfile.MaxSize {
		b.overflow()
		return len(p), nil
	}
	return b.text.Write(p)
}
