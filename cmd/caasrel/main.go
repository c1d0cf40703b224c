// Command caasrel bumps, builds, checks, signs and publishes a release of RPMs,
// container images and Ansible role defaults.
//
// This package alone knows flags, the terminal, exit codes and the environment.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
)

// The exit codes.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// lastGrace is how long a command may take to end after a signal. It ends one
// that waits where no context reaches, such as on a silent pipe.
const lastGrace = 15 * time.Second

// softMemoryLimit makes the collector work harder instead of letting a large heap double. It never fails a build.
const softMemoryLimit = 320 << 20

// errReported is a failure whose details are in the command's result.
var errReported = errors.New("reported")

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		<-ctx.Done()
		stop() // A second signal ends the process at once.
		time.Sleep(lastGrace)
		fmt.Fprintln(os.Stderr, "interrupted")
		os.Exit(exitInterrupted)
	}()
	os.Exit(run(ctx, newApp(), os.Args[1:]))
}

func run(ctx context.Context, a *app, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	a.close()
	switch {
	case a.stdout.err != nil && ctx.Err() == nil:
		if err != nil && !errors.Is(err, errReported) && !strings.Contains(err.Error(), a.stdout.err.Error()) {
			a.printError(err)
		}
		err = a.stdout.failure()
	case err == nil:
		return 0
	case ctx.Err() != nil:
		a.notef("interrupted")
		return exitInterrupted
	case errors.Is(err, errReported):
		return exitFailure
	case !a.started: // cobra refused the call.
		err = problem.Usage("%s", strings.TrimSpace(err.Error())).Hint("see `%s --help`", cmd.CommandPath())
	}
	a.printError(err)
	if problem.IsUsage(err) {
		return exitUsage
	}
	return exitFailure
}

func (a *app) printError(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			a.printError(each)
		}
		return
	}
	_, _ = fmt.Fprintln(a.stderr, a.wrap(a.stderr, a.paint(a.stderr, red, "error:")+" "+a.message(err.Error())))
	if hint := problem.HintOf(err); hint != "" {
		_, _ = fmt.Fprintln(a.stderr, a.wrap(a.stderr, "  "+a.paint(a.stderr, cyan, "hint:")+" "+a.message(hint)))
	}
}
