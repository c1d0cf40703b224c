//go:build hosts

package hosts

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// at returns a path in the folder of this run.
func at(parts ...string) string {
	return filepath.Join(workDir, filepath.Join(parts...))
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	return string(data)
}

func write(t *testing.T, file, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, []byte(text), 0o644))
}

// try runs a program for a limited time, and returns what it printed.
func try(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, cmp.Or(rig.Tool(program), program), args...)
	cmd.WaitDelay = 5 * time.Second
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, tail(string(out), 20), &stderr)
	}
	return string(out), err
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := try(program, args...)
	must(t, err)
	return out
}

// start runs a program until the namespaces end.
func start(t *testing.T, log, program string, args ...string) {
	t.Helper()
	file, err := os.Create(log)
	must(t, err)
	defer file.Close()
	cmd := exec.Command(rig.Tool(program), args...)
	cmd.Stdout = file
	cmd.Stderr = file
	must(t, cmd.Start())
}

// poll calls check until it passes, and returns its last error at the limit.
func poll(limit time.Duration, check func() error) error {
	deadline := time.Now().Add(limit)
	for {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still after %s: %w", limit, err)
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// tail returns the last lines of text, each cut to a length that can be read.
func tail(text string, count int) string {
	lines := slices.Collect(strings.Lines(text))
	var out strings.Builder
	for _, line := range lines[max(0, len(lines)-count):] {
		fmt.Fprintf(&out, "%.1500s\n", strings.TrimSuffix(line, "\n"))
	}
	return out.String()
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	must(t, err)
	return string(data)
}
