package smoke

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/process"
)

// fault is a failure that one program is to blame for.
type fault struct {
	program *program
	err     error
}

func (f *fault) Error() string { return fmt.Sprintf("%s %v", f.program, f.err) }

type running struct {
	log  process.Tail
	stop func()
}

// processes are the started programs. One that exits by itself calls abort.
type processes struct {
	env     []string
	abort   context.CancelCauseFunc
	started map[*program]*running
}

// environment drops what would configure etcd or send traffic through a proxy.
func environment(env []string) []string {
	return slices.DeleteFunc(slices.Clone(process.Scrub(env)), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return strings.HasPrefix(name, "ETCD") || strings.HasPrefix(name, "OTEL_") || strings.HasSuffix(name, "_PROXY")
	})
}

func (ps *processes) start(ctx context.Context, p *program) error {
	// Only stop ends it, so that it outlives its step.
	ctx, kill := context.WithCancel(context.WithoutCancel(ctx))
	r := &running{}
	cmd := process.Command(ctx, ps.env, p.path, p.local.Args()...)
	cmd.Dir = p.dir
	cmd.Stdout = &r.log
	cmd.Stderr = &r.log
	if err := cmd.Start(); err != nil {
		kill()
		return &fault{p, fmt.Errorf("cannot run on this machine: %w", err)}
	}
	var wait sync.WaitGroup
	wait.Go(func() {
		_ = cmd.Wait()
		if ctx.Err() == nil {
			_ = process.KillGroup(cmd)
			ps.abort(&fault{p, fmt.Errorf("ended (%s)", cmd.ProcessState)})
		}
	})
	r.stop = func() {
		kill()
		wait.Wait()
	}
	ps.started[p] = r
	return nil
}

// stop kills a program if it runs, so no delay of its shutdown is waited for.
func (ps *processes) stop(p *program) {
	if r := ps.started[p]; r != nil {
		r.stop()
	}
}

func (ps *processes) stopAll() {
	for _, r := range ps.started {
		r.stop()
	}
}

func (ps *processes) log(p *program) []string {
	if r := ps.started[p]; r != nil {
		return r.log.Lines(1000)
	}
	return nil
}
