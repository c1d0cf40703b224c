package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/spec/workspace"
)

func schemaFor(file string) *yamlfile.Schema {
	if file == workspace.ConfigName {
		return yamlfile.SchemaOf[workspace.Config](file)
	}
	return yamlfile.SchemaOf[workspace.Manifest](file)
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema caasrel.yaml|component.yaml",
		Short:     "Print a file's JSON Schema, for editors",
		Example:   "  caasrel schema component.yaml > component.schema.json",
		ValidArgs: []string{workspace.ConfigName, workspace.ManifestName},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: a.action(func(_ context.Context, args []string) error {
			a.json = true
			return a.result(schemaFor(args[0]), nil)
		}),
	}
}
