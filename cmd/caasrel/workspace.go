package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/script"
	"github.com/caasrel/caasrel/spec/workspace"
)

// workspaceFlags say how a workspace is read.
type workspaceFlags struct {
	defines, macroFiles, with, without, set, valueFiles, arches []string
	noSandbox                                                   bool
}

func (a *app) addWorkspaceFlags(cmd *cobra.Command) {
	f, flags := &a.workspace, cmd.Flags()
	flags.StringArrayVarP(&f.defines, "define", "D", nil, "define an RPM macro, as `'NAME VALUE'`")
	flags.StringArrayVar(&f.macroFiles, "macros", nil, "read RPM macros from `FILE`")
	flags.StringSliceVar(&f.with, "with", nil, "turn the spec's %bcond `NAME` on")
	flags.StringSliceVar(&f.without, "without", nil, "turn the spec's %bcond `NAME` off")
	flags.StringArrayVar(&f.set, "set", nil, "set a template value, as `PATH=VALUE`")
	flags.StringArrayVar(&f.valueFiles, "values", nil, "read template values from `FILE`")
	flags.StringSliceVar(&f.arches, "arch", nil, "architectures, as a `LIST` (default: this machine's)")
	flags.BoolVar(&f.noSandbox, "no-sandbox", false, "run the specs' code on the bare machine")
	cmd.ValidArgsFunction = a.completeComponents
}

func (a *app) completeComponents(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if a.enterDirectory(false) == nil {
		names = slices.DeleteFunc(a.componentNames(cmd.Context()), func(name string) bool { return slices.Contains(args, name) })
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// componentNames returns what can be learnt without running a spec's commands, if anything.
func (a *app) componentNames(ctx context.Context) []string {
	root, opts, err := a.workspaceOptions(ctx)
	if err != nil {
		return nil
	}
	opts.Shell = nil
	w, err := workspace.Load(root, opts)
	if err != nil {
		return nil
	}
	return workspace.Names(w.Components)
}

func (a *app) arches() ([]spec.Arch, error) {
	var arches []spec.Arch
	for _, name := range a.workspace.arches {
		arch, err := spec.ParseArch(strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		arches = append(arches, arch)
	}
	if len(arches) == 0 {
		return []spec.Arch{spec.HostArch()}, nil
	}
	// The order of an index must not depend on the order typed.
	slices.SortFunc(arches, func(a, b spec.Arch) int { return strings.Compare(a.Go, b.Go) })
	return slices.Compact(arches), nil
}

func (a *app) workspaceOptions(ctx context.Context) (root string, opts workspace.Options, err error) {
	if root, err = workspace.FindRoot(a.dir); err != nil {
		return "", opts, cmp.Or(workspace.SpecsFurtherDown(a.dir), err)
	}
	config, err := workspace.ReadConfig(root)
	if err != nil {
		return "", opts, err
	}
	arches, err := a.arches()
	if err != nil {
		return "", opts, err
	}
	a.secrets = append(redact.OfCredentials(a.env), redact.OfPassed(a.env, config.PassEnv)...)
	f, env := a.workspace, a.scriptEnv(config)
	opts = workspace.Options{Set: f.set, Spec: spec.Options{Arch: arches[0], Defines: slices.Clone(f.defines), Env: env}}
	opts.Shell = &script.Shell{Context: ctx, Secrets: a.secrets}
	opts.NoSandbox = f.noSandbox
	for prefix, names := range map[string][]string{"with": f.with, "without": f.without} {
		for _, name := range names {
			opts.Spec.Defines = append(opts.Spec.Defines, "_"+prefix+"_"+name+" --"+prefix+"-"+name)
		}
	}
	for _, file := range f.macroFiles {
		opts.Spec.MacroFiles = append(opts.Spec.MacroFiles, a.abs(file))
	}
	for _, file := range f.valueFiles {
		opts.ValueFiles = append(opts.ValueFiles, a.abs(file))
	}
	for _, path := range append(a.keyLocations(), a.publishing.Out, a.cacheDir()) {
		opts.Exclude = append(opts.Exclude, filepath.Clean(a.abs(path)))
	}
	return root, opts, nil
}

// access is how a command uses the workspace.
type access bool

const (
	reading access = false
	// changing holds the workspace's lock until the command ends.
	changing access = true
)

func (a *app) openWorkspace(ctx context.Context, how access) (*workspace.Workspace, error) {
	root, opts, err := a.workspaceOptions(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.lockWorkspace(ctx, root, how); err != nil {
		return nil, err
	}
	w, err := workspace.Load(root, opts)
	if err != nil {
		return nil, err
	}
	a.ofWorkspace = pipeline.Mask(w)
	for _, warning := range w.LeftOut() {
		progress.Notef(ctx, "warning: %s; %s", a.shorten(warning.Error()), problem.HintOf(warning))
	}
	return w, nil
}

// lockWorkspace takes the lock if it is needed, and finishes an interrupted change.
func (a *app) lockWorkspace(ctx context.Context, root string, how access) error {
	if how == reading && !safefile.Interrupted(root) {
		return nil
	}
	unlock, err := a.holder.Lock(ctx, root, func() { progress.Notef(ctx, "waiting for another caasrel in this workspace") })
	if err != nil {
		return err
	}
	if how == reading {
		defer unlock()
	} else {
		a.onClose(unlock)
	}
	if safefile.Interrupted(root) {
		progress.Notef(ctx, "finishing a bump or an update that was interrupted")
	}
	if err := safefile.Recover(root); err != nil {
		return err
	}
	safefile.Sweep(root)
	return nil
}

func (a *app) cacheDir() string {
	if dir := a.getenv("CAASREL_CACHE"); dir != "" {
		return a.abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return filepath.Join(os.TempDir(), "caasrel-cache-"+strconv.Itoa(os.Getuid()))
	}
	return filepath.Join(dir, "caasrel")
}
