package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline"
)

func (a *app) renderCommand() *cobra.Command {
	var f pipeline.RenderOptions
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
	a.addPipelineFlags(cmd)
	addInventoryFlags(cmd, &f.Site)
	flags := cmd.Flags()
	flags.StringVar(&f.Host, "host", "", "render for this `HOST` of the inventory")
	flags.StringVar(&f.Role, "role", "", "show this `ROLE`, not the component's main one")
	flags.StringVar(&f.File, "file", "", "render this variables file or template at `PATH`")
	flags.StringVar(&a.publishing.Out, "out", "", "write the files below `DIR`")
	flags.BoolVar(&f.Placeholders, "no-digests", false, "show placeholders, and build no image")
	return cmd
}

func (a *app) render(ctx context.Context, f pipeline.RenderOptions, names []string) (err error) {
	switch {
	case f.Host != "" && len(f.Inventories) == 0:
		return problem.Usage("--host needs an inventory").Hint("pass -i INVENTORY")
	case f.Host == "" && f.File == "" && (len(f.Inventories)+len(f.ExtraVars) > 0 || f.Role != ""):
		return problem.Usage("-i, -e and --role need a host").Hint("pass --host NAME")
	case f.File != "" && len(names) > 0:
		return problem.Usage("--file and component names exclude each other").Hint("pass one of the two")
	}
	f.File = a.abs(f.File)
	f.Whole = a.publishing.Out != "" || a.json && f.Host == ""
	if f.File != "" {
		f.Options, err = a.openForFiles(ctx)
	} else {
		f.Options, err = a.openPipeline(ctx, reading, names)
	}
	if err != nil {
		return err
	}
	files, err := pipeline.Render(ctx, f)
	if err != nil {
		return err
	}
	if a.publishing.Out != "" {
		mode := fs.FileMode(0o644)
		if len(f.Inventories)+len(f.ExtraVars) > 0 {
			mode = 0o600 // A site's variables may be secrets.
		}
		return a.writeTree(a.abs(a.publishing.Out), files, mode)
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
	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if err := enc.Encode(&root); err != nil {
		return err
	}
	a.printf("%s", out.String())
	return nil
}
