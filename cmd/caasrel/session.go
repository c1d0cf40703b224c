package main

import (
	"cmp"
	"context"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/web"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/spec/workspace"
)

type networkFlags struct{ web.Options }

func (a *app) addNetworkFlags(cmd *cobra.Command) {
	f, flags := &a.network, cmd.Flags()
	flags.StringArrayVar(&f.CAFiles, "ca-file", nil, "also trust the authority in this PEM `FILE`")
	flags.BoolVar(&f.PlainHTTP, "plain-http", false, "allow registries without TLS beyond loopback")
	flags.DurationVar(&f.Timeout, "timeout", web.DefaultTimeout, "retry after this `TIME` of silence")
}

// sessionFlags are for commands that may fetch or build.
type sessionFlags struct {
	locked, offline, noCache bool
	jobs                     int
}

func (a *app) addSessionFlags(cmd *cobra.Command) {
	a.addWorkspaceFlags(cmd)
	a.addNetworkFlags(cmd)
	f, flags := &a.session, cmd.Flags()
	flags.BoolVar(&f.locked, "locked", false, "refuse a source that caasrel.lock lacks")
	flags.BoolVar(&f.offline, "offline", false, "refuse to fetch sources from the network")
	flags.BoolVar(&f.noCache, "no-cache", false, "use no earlier result, and keep none")
	flags.IntVarP(&f.jobs, "jobs", "j", 0, "run `N` steps at once (default: twice the cores)")
}

// openSession opens the workspace and the cache, and selects the named components.
func (a *app) openSession(ctx context.Context, how access, names []string) (*pipeline.Session, []*workspace.Component, error) {
	if a.session.jobs < 0 {
		return nil, nil, problem.Usage("--jobs cannot be negative").Hint("pass 1 or more")
	}
	w, err := a.openWorkspace(ctx, how)
	if err != nil {
		return nil, nil, err
	}
	components, err := w.Select(names)
	if err != nil {
		return nil, nil, err
	}
	s, err := a.sessionFor(ctx, w)
	return s, components, err
}

func (a *app) sessionFor(ctx context.Context, w *workspace.Workspace) (*pipeline.Session, error) {
	s := &pipeline.Session{Workspaces: []*workspace.Workspace{w}, Env: w.Options.Spec.Env, Jobs: cmp.Or(a.session.jobs, 2*runtime.GOMAXPROCS(0))}
	arches, _ := a.arches()
	for _, arch := range arches[1:] {
		other, err := w.With(func(o *workspace.Options) { o.Spec.Arch = arch })
		if err != nil {
			return nil, err
		}
		s.Workspaces = append(s.Workspaces, other)
	}
	if epoch := a.getenv("SOURCE_DATE_EPOCH"); epoch != "" {
		seconds, err := strconv.ParseUint(epoch, 10, 32)
		if err != nil {
			return nil, problem.Usage("SOURCE_DATE_EPOCH is %q", epoch).Hint("set it to seconds since 1970, or unset it")
		}
		s.Epoch = time.Unix(int64(seconds), 0)
	}
	options := a.network.Options
	options.Offline = a.session.offline
	client, err := web.New(options)
	if err != nil {
		return nil, err
	}
	lock, err := pipeline.ReadLock(w.Path(workspace.LockName))
	if err != nil {
		return nil, err
	}
	if s.Scratch, err = a.scratch(); err != nil {
		return nil, err
	}
	s.Cache = store.Open(ctx, a.cacheDir(), s.Scratch, a.session.noCache)
	s.Sources = &pipeline.Fetcher{Workspace: w, Lock: lock, Cache: s.Cache, Client: client, Locked: a.session.locked}
	return s, nil
}

// scratch returns a folder that is removed when the command ends.
func (a *app) scratch() (string, error) {
	debug.SetGCPercent(50) // Work that needs one is heavy, and should stay small in memory.
	dir, remove, err := safefile.Scratch()
	if err == nil {
		a.onClose(remove)
	}
	return dir, err
}
