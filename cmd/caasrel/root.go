package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/pipeline"
)

// version is set by the linker in a package's build.
var version string

// app is one run of the program.
type app struct {
	// holder has the workspace's lock, while the command does.
	holder safefile.Holder

	stdout *resultWriter
	stderr io.Writer
	env    []string
	// dir is the working directory, after -C.
	dir  string
	json bool

	workspace workspaceFlags
	options   pipeline.Options
	// publishing has the flags that name keys and the output folder, which no spec may read.
	publishing pipeline.Publishing
	keys       []string
	// secrets and ofWorkspace keep the values of variables, and the tokens of URLs, out of all output.
	secrets     redact.Secrets
	ofWorkspace func(string) string

	// started is set once cobra has accepted the call.
	started  bool
	screen   *screen
	cleanups []func()
}

func newApp() *app {
	return &app{stdout: &resultWriter{Writer: os.Stdout}, stderr: os.Stderr, env: os.Environ()}
}

func (a *app) getenv(name string) string { return process.Getenv(a.env, name) }

func (a *app) onClose(cleanup func()) { a.cleanups = append(a.cleanups, cleanup) }

func (a *app) close() {
	a.settle()
	for _, cleanup := range slices.Backward(a.cleanups) {
		cleanup()
	}
}

// abs resolves a path from the command line.
func (a *app) abs(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.dir, path)
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "caasrel",
		Short: "Release RPMs, container images and Ansible roles that agree",
		Long: `Release RPMs, container images and Ansible roles that agree.

A component is one RPM spec, with the roles and images that have its version.
A workspace is a folder of components. A build makes a release of them, and
describes it in a record: a signed JSON file of every version and digest.
With --name, the record is kept in releases/ and in the registry. From it,
you can later verify, promote or export that release, with no workspace.`,
		Example: `  caasrel bump kubernetes
  caasrel build --rpm --image --dry-run
  caasrel build --rpm --image

  # A named release, and its way to production:
  caasrel build --name 2027.1 --registry registry.example.com/dev \
    --key cosign.key --rpm-key rpm.asc
  caasrel promote oci://registry.example.com/dev:2027.1 \
    --to registry.example.com/prod --key cosign.pub`,
		Version: buildVersion(), SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", "", "run as if started in `DIR`")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	addGroup(root, "Work on a workspace", a.initCommand(), a.listCommand(), a.showCommand(), a.bumpCommand(), a.outdatedCommand(), a.lockCommand())
	addGroup(root, "Make a release", a.planCommand(), a.renderCommand(), a.checkCommand(), a.smokeCommand(), a.buildCommand(),
		a.mergeCommand(), a.publishCommand())
	addGroup(root, "Work from a record", a.releasesCommand(), a.verifyCommand(), a.diffCommand(), a.pullCommand(), a.repoCommand(),
		a.sbomCommand(), a.findCommand(), a.scanCommand(), a.approveCommand(), a.promoteCommand(), a.exportCommand(), a.importCommand(),
		a.withdrawCommand(), a.pruneCommand())
	root.AddCommand(a.keygenCommand(), a.pkiCommand(), a.cacheCommand(), a.schemaCommand())
	finishHelp(root)
	return root
}

// action adapts a command's work to cobra.
func (a *app) action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.started = true
		a.secrets = redact.OfCredentials(a.env)
		if err := a.enterDirectory(cmd.Name() == "init"); err != nil {
			return err
		}
		a.screen = &screen{app: a}
		return work(progress.With(cmd.Context(), a.screen), args)
	}
}

func (a *app) enterDirectory(create bool) (err error) {
	if a.dir != "" {
		if create {
			_ = os.MkdirAll(a.dir, 0o755) // Chdir reports a failure.
		}
		if err := os.Chdir(a.dir); err != nil {
			return problem.Usage("cannot enter the folder: %w", err).Hint("check the path after -C")
		}
	}
	if a.dir, err = os.Getwd(); err == nil {
		a.dir, err = filepath.EvalSymlinks(a.dir)
	}
	return err
}
