package main

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/components"
	"github.com/caasrel/caasrel/components/stock"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/spec/workspace"
)

const starterConfig = `# Every key is optional. See: caasrel schema caasrel.yaml
version: 1
# registry: registry.example.com/caas
# signing: {key: cosign.key, rpmKey: rpm.asc}
values:
  etcd:
    mode: server
# mirrors:
#   "https://dl.k8s.io": /srv/mirror/dl.k8s.io
`

const starterIgnore = "/dist/\n/pki/\n/cosign.key\n/rpm.asc\n"

func (a *app) initCommand() *cobra.Command {
	var update, dryRun bool
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a workspace with the stock components",
		Long: `Write a workspace with the stock components. With --update, bring those of a
workspace up to date: an edited file stays, and gets the new one beside it as
NAME.new. Specs keep their versions. Either every file changes, or none.`,
		Example: "  caasrel init my-distribution\n  caasrel init --update --dry-run",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if dryRun && !update {
				return problem.Usage("--dry-run needs --update").Hint("add --update, or leave --dry-run out")
			}
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			}
			dir = filepath.Clean(a.abs(dir))
			files, err := stock.Read(components.FS)
			if err != nil {
				return err
			}
			if update {
				return a.updateWorkspace(ctx, dir, files, dryRun)
			}
			return a.initWorkspace(dir, files)
		}),
	}
	cmd.Flags().BoolVar(&update, "update", false, "bring a workspace's stock components up to date")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list what --update would do, and change nothing")
	return cmd
}

func (a *app) initWorkspace(dir string, stockFiles stock.Files) error {
	files := maps.Clone(stockFiles)
	files[workspace.ConfigName] = []byte(starterConfig)
	files[stock.RecordName] = stockFiles.Record()
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return problem.In(filepath.Join(dir, name), "exists already, so nothing was written").
				Hint("name an empty folder: caasrel init DIR; or update this workspace: caasrel init --update")
		}
	}
	if _, err := os.Lstat(filepath.Join(dir, ".gitignore")); err != nil {
		files[".gitignore"] = []byte(starterIgnore)
		names = append(names, ".gitignore")
	}
	for _, name := range names {
		if err := safefile.Write(filepath.Join(dir, name), files[name], 0o644); err != nil {
			return err
		}
	}
	return a.result(struct {
		Directory string   `json:"directory"`
		Files     []string `json:"files"`
	}{dir, names}, func() {
		a.printf("Wrote a workspace with the stock components to %s. Next, in it:\n", a.shorten(dir))
		a.printf("  caasrel list\n  caasrel bump kubernetes\n  caasrel build --rpm --image --dry-run\n")
	})
}
