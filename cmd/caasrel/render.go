package main

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/pipeline"
)

type renderFlags struct {
	siteFlags
	pipeline.Showing
}

func (a *app) renderCommand() *cobra.Command {
	var f renderFlags
	cmd := &cobra.Command{
		Use:   "render [NAME...]",
		Short: "Show rendered files, or what one host gets",
		Long: `With no host, show the files as they ship; --json and --out have the roles'
other files too. With a host, show the role's variables as Ansible resolves
them, and with --out write its templates as that host gets them.`,
		Example: `  caasrel render kubernetes --set etcd.mode=proxy
  caasrel render kubernetes -i hosts.yaml --host master-1
  caasrel render --file haproxy.cfg.j2 -i hosts.yaml --host master-1`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.render(ctx, f, args) }),
	}
	a.addSessionFlags(cmd)
	f.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.Host, "host", "", "render for this `HOST` of the inventory")
	flags.StringVar(&f.Role, "role", "", "show this `ROLE`, not the component's main one")
	flags.StringVar(&f.File, "file", "", "render this variables file or template at `PATH`")
	flags.StringVar(&a.out, "out", "", "write the files below `DIR`")
	flags.BoolVar(&f.Placeholders, "no-digests", false, "show placeholders, and build no image")
	return cmd
}

func (a *app) render(ctx context.Context, f renderFlags, names []string) (err error) {
	switch {
	case f.Host != "" && len(f.inventories) == 0:
		return problem.Usage("--host needs an inventory").Hint("pass -i INVENTORY")
	case f.Host == "" && f.File == "" && (len(f.inventories)+len(f.extra) > 0 || f.Role != ""):
		return problem.Usage("-i, -e and --role need a host").Hint("pass --host NAME")
	case f.File != "" && len(names) > 0:
		return problem.Usage("--file and component names exclude each other").Hint("pass one of the two")
	}
	if f.Site, err = a.site(ctx, f.siteFlags); err != nil {
		return err
	}
	var s *pipeline.Session
	if f.File, f.Whole = a.abs(f.File), a.out != "" || a.json && f.Host == ""; f.File != "" {
		s, err = a.optionalSession(ctx)
	} else if s, f.Components, err = a.openSession(ctx, reading, names); err == nil {
		err = pipeline.Preconditions(ctx, s.Workspace(), f.Components)
	}
	if err != nil {
		return err
	}
	files, err := s.Show(ctx, f.Showing)
	if err != nil {
		return err
	}
	if a.out != "" {
		return a.writeTree(a.abs(a.out), files)
	} else if variables, ok := files[pipeline.VariablesName]; ok {
		return a.printVariables(variables)
	}
	return a.result(files, func() {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if len(files) > 1 {
				a.printf("---\n# %s\n", name)
			}
			a.printf("%s", files[name])
		}
	})
}

func (a *app) writeTree(dir string, files map[string]string) error {
	for name, text := range files {
		if err := safefile.Write(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return a.result(files, func() { a.printf("Wrote %s to %s\n", count(len(files), "file"), a.shorten(dir)) })
}

// printVariables prints an object as JSON, or as YAML in the same order.
func (a *app) printVariables(object string) error {
	var root yaml.Node
	if a.json {
		return a.result(json.RawMessage(object), nil)
	} else if err := yaml.Unmarshal([]byte(object), &root); err != nil {
		return err
	}
	var unstyle func(*yaml.Node)
	unstyle = func(n *yaml.Node) {
		// Text that Ansible's YAML would take for a boolean keeps its quotes.
		if !slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(n.Value)) {
			n.Style = 0
		}
		for _, child := range n.Content {
			unstyle(child)
		}
	}
	unstyle(&root)
	a.settle()
	enc := yaml.NewEncoder(a.stdout)
	enc.SetIndent(2)
	return enc.Encode(&root)
}
