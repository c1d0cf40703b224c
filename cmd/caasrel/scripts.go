package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/releases/keys"
	"github.com/caasrel/caasrel/releases/keys/kms"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// keyLocations returns the keys that flags and the environment name.
func (a *app) keyLocations() []string {
	return append([]string{a.publishing.RPMKey, a.getenv(keys.CosignVariable), a.getenv(keys.RPMVariable)}, a.keys...)
}

// scriptEnv is the environment for all that a spec runs.
func (a *app) scriptEnv(config workspace.Config) []string {
	signing := config.Signing
	var secret []string
	for _, location := range append(a.keyLocations(), signing.Key, signing.RPMKey) {
		if name, ok := keys.Variable(location); ok {
			secret = append(secret, name)
		}
	}
	secret = append(secret, a.kmsVariables(slices.Concat(a.keyLocations(), []string{signing.Key, signing.RPMKey}, signing.Trust))...)
	env := process.Scrub(a.env, secret...)
	for _, name := range config.PassEnv {
		if value := a.getenv(name); value != "" && !slices.Contains(append(secret, keys.CosignPassword, keys.RPMPassword), name) {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// kmsVariables returns the names in the environment that belong to the KMS of any of the keys.
func (a *app) kmsVariables(locations []string) (names []string) {
	for _, location := range locations {
		reference, ok := kms.Parse(location)
		if !ok {
			continue
		}
		for _, entry := range a.env {
			if name, _, _ := strings.Cut(entry, "="); reference.Reads(name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// shellTimeout bounds one %( ).
const shellTimeout = time.Minute

// macroShell runs each %( ) once, so that every reading of a spec agrees.
func macroShell(ctx context.Context, env []string, secrets redact.Secrets) func(dir, command string) (string, error) {
	var results once.Map[[2]string, string]
	return func(dir, command string) (string, error) {
		return results.Get([2]string{dir, command}, func() (string, error) { return runMacro(ctx, env, dir, command, secrets) })
	}
}

func runMacro(ctx context.Context, env []string, dir, command string, secrets redact.Secrets) (string, error) {
	shown := redact.Message(secrets.Mask(command)) // Once it is cut short, a secret is no longer recognised.
	ctx, cancel := context.WithTimeout(ctx, shellTimeout)
	defer cancel()
	cmd := process.Command(ctx, env, process.Shell(), "-c", command)
	var stderr process.Tail
	cmd.Args[0], cmd.Dir, cmd.Stderr = "sh", dir, &stderr
	pipe, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return "", err
	}
	out, _ := io.ReadAll(io.LimitReader(pipe, textfile.MaxSize+1))
	if len(out) > textfile.MaxSize {
		cancel()
	}
	if err = cmd.Wait(); ctx.Err() != nil {
		return "", problem.New("the command %.60q passed the limit of %s or %d MiB", shown, shellTimeout, textfile.MaxSize>>20).
			Hint("move it to %%build")
	}
	// A pipeline's status hides the failure of its first command.
	if said := stderr.Lines(5); !cmd.ProcessState.Success() || len(out) == 0 && len(said) > 0 {
		outcome := "printed nothing"
		if err != nil {
			outcome = "failed with " + err.Error()
		}
		return string(out), spec.ShellFailure(fmt.Sprintf("the command %.60q %s%s", shown, outcome, process.Excerpt(said)))
	}
	return string(out), nil
}
