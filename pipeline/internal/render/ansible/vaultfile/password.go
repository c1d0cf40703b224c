package vaultfile

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/textfile"
)

// Passwords reads files, and then the one that Ansible's settings name. Programs among them run with env.
// It returns those that it could read, beside the error of the first that it could not.
func Passwords(ctx context.Context, files, env []string) (passwords []string, first error) {
	if configured := configuredFile(env); configured != "" {
		files = append(slices.Clone(files), configured)
	}
	for _, file := range files {
		password, err := readPassword(ctx, expand(file, env), env, passwords)
		if err == nil && password == "" {
			err = problem.In(file, "gives an empty password").Hint("put the password in it, or make it a program that prints the password")
		}
		if err == nil {
			passwords = append(passwords, password)
		}
		first = cmp.Or(first, err)
	}
	return passwords, first
}

func readPassword(ctx context.Context, path string, env, earlier []string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && process.IsProgram(path) {
		return askProgram(ctx, path, env)
	}
	data, err := textfile.ReadRaw(path) // A password is bytes, whatever its encoding.
	password := strings.Trim(string(data), " \t\r\n\v\f")
	if !IsEncrypted(password) {
		return password, err
	}
	if password, err = Decrypt(password, earlier); err != nil {
		return "", problem.In(path, "is encrypted itself: %w", err).Hint("name the file of its password before it")
	}
	return strings.Trim(password, "\r\n"), nil
}

// programTimeout leaves a person time to unlock a key ring.
const programTimeout = 2 * time.Minute

func askProgram(ctx context.Context, path string, env []string) (string, error) {
	program, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	var args []string
	if strings.HasSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "-client") {
		args = []string{"--vault-id", "default"}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, programTimeout, problem.New("no answer within the limit of %s", programTimeout))
	defer cancel()
	// It stays in this process group, so that it can ask at the terminal.
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append([]string{}, env...)
	cmd.WaitDelay = time.Second // An agent that it starts may keep its output open.
	var stderr process.Tail
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", problem.In(path, "the program failed: %w%s", cmp.Or(context.Cause(ctx), err), process.Excerpt(stderr.Lines(5))).
			Hint("run it yourself: it must succeed and print the password")
	}
	return strings.Trim(string(output), "\r\n"), nil
}
