package main

import (
	"strings"
	"syscall"
	"testing"
)

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestResultThatCannotBeWrittenFails(t *testing.T) {
	t.Setenv("CAASREL_CACHE", t.TempDir())
	for _, call := range []string{"--help", "help build", "--version", "completion bash", "schema caasrel.yaml", "cache", "cache --json"} {
		var stderr strings.Builder
		a := newApp()
		a.stdout.Writer = fullDisk{}
		a.stderr = &stderr
		code := run(t.Context(), a, strings.Fields(call))
		if code != exitFailure || strings.Count(stderr.String(), "error: ") != 1 || !strings.Contains(stderr.String(), "cannot be written to standard output") {
			t.Errorf("%s: exit code %d, with %q", call, code, stderr.String())
		}
	}
}
