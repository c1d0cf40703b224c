package main

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/components"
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
	return &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Write a workspace with the stock components",
		Example: "  caasrel init my-distribution",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.action(func(_ context.Context, args []string) error {
			return a.initWorkspace(filepath.Clean(a.abs(append(args, ".")[0])))
		}),
	}
}

func (a *app) initWorkspace(dir string) error {
	files := map[string][]byte{workspace.ConfigName: []byte(starterConfig)}
	err := fs.WalkDir(components.FS, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && path.Dir(name) != "." {
			files[path.Join("components", name)], err = components.FS.ReadFile(name)
		}
		return err
	})
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return problem.In(filepath.Join(dir, name), "exists already, so nothing was written").Hint("name an empty folder: caasrel init DIR")
		}
	}
	if _, err := os.Lstat(filepath.Join(dir, ".gitignore")); err != nil {
		files[".gitignore"], names = []byte(starterIgnore), append(names, ".gitignore")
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
