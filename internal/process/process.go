// Package process starts other programs: without secrets in their environment,
// and so that they end when caasrel does.
package process

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Command prepares a program in a process group of its own. Cancelling ctx
// kills the whole group.
func Command(ctx context.Context, env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = append([]string{}, env...) // Never nil, which would inherit.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return KillGroup(cmd) }
	cmd.WaitDelay = 500 * time.Millisecond
	return cmd
}

// KillGroup kills a started program and all that it started.
func KillGroup(cmd *exec.Cmd) error {
	if cmd.Process == nil {
		return nil
	}
	return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
}

// Shell returns the shell for a spec's commands. On RPM hosts /bin/sh is bash, and
// specs rely on that, so bash is preferred. Start it under the name sh.
var Shell = sync.OnceValue(func() string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return bash
	}
	return "/bin/sh"
})

// Quote makes s one word for a POSIX shell.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// Tail keeps the end of a program's output.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

const tailSize = 64 << 10

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if len(t.data) > 2*tailSize {
		t.data = append(t.data[:0], t.data[len(t.data)-tailSize:]...)
	}
	return len(p), nil
}

// Lines returns the last n lines.
func (t *Tail) Lines(n int) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.FieldsFunc(string(t.data), func(r rune) bool { return r == '\n' })
	return lines[max(0, len(lines)-n):]
}

// Excerpt formats lines of output to follow an error message.
func Excerpt(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n    | " + strings.Join(lines, "\n    | ")
}
