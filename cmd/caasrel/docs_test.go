package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/caasrel/caasrel/spec/workspace"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the generated documents")

func generated(t *testing.T, name, want string) {
	t.Helper()
	path := "../../docs/" + name
	if *rewrite {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("docs/%s is out of date: run `make docs`", name)
	}
}

func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, below := range cmd.Commands() {
		all = append(all, everyCommand(below)...)
	}
	return all
}

func TestHelpFitsAndIsTheReference(t *testing.T) {
	page := "# Commands\n\nGenerated from `--help` by `make docs`. Results go to standard output, and progress to standard error.\n" +
		"Exit 0 is success, 1 a failure or a finding, 2 a wrong call, and 130 an interrupt.\n"
	for _, cmd := range everyCommand(newApp().rootCommand()) {
		var help bytes.Buffer
		cmd.SetOut(&help)
		if err := cmd.Help(); err != nil || !strings.Contains(cmd.Example, "caasrel ") {
			t.Errorf("%s has no example (%v)", cmd.CommandPath(), err)
		}
		for line := range strings.SplitSeq(help.String(), "\n") {
			if len(line) > helpWidth {
				t.Errorf("%s: too wide: %s", cmd.CommandPath(), line)
			}
		}
		if text, _, _ := strings.Cut(help.String(), "\nGlobal Flags:"); !strings.Contains(cmd.CommandPath(), "completion ") && cmd.Name() != "help" {
			page += fmt.Sprintf("\n## %s\n\n```text\n%s```\n", cmd.CommandPath(), text)
		}
	}
	generated(t, "commands.md", page)
}

func TestEveryFlagOfBuildIsInOneGroup(t *testing.T) {
	build := newApp().buildCommand()
	usage := build.UsageString()
	if _, others, found := strings.Cut(usage, "Other Flags:"); found {
		t.Errorf("buildFlagGroups lacks:%s", others)
	}
	build.Flags().VisitAll(func(f *pflag.Flag) {
		row := regexp.MustCompile(`(?m)^  (-., |    )--` + f.Name + ` `)
		if rows := len(row.FindAllString(usage, -1)); rows != 1 {
			t.Errorf("the help lists --%s %d times", f.Name, rows)
		}
	})
}

func TestSchemasAreCurrentAndEveryKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{workspace.ConfigName, workspace.ManifestName} {
		data, err := json.MarshalIndent(schemaFor(file), "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		generated(t, "schemas/"+strings.TrimSuffix(file, "yaml")+"schema.json", string(data)+"\n")
		for key := range schemaFor(file).Properties {
			if !bytes.Contains(page, []byte("`"+key+"`")) {
				t.Errorf("docs/configuration.md lacks %s of %s", key, file)
			}
		}
	}
}
