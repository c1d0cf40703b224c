package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is the terminal that all help must fit.
const helpWidth = 80

// addGroup adds commands under one heading of the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// flagGroup is a heading in a command's help, and the flags under it.
type flagGroup struct {
	title string
	names []string
}

// groupFlags prints a command's flags under headings, which cobra does only for commands.
// A flag that no group names comes last, so that none is hidden.
func groupFlags(cmd *cobra.Command, groups []flagGroup) {
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		usage := fmt.Sprintf("Usage:\n  %s\n\nExamples:\n%s\n", cmd.UseLine(), cmd.Example)
		grouped := map[string]bool{}
		for _, group := range groups {
			flags := &pflag.FlagSet{}
			for _, name := range group.names {
				flags.AddFlag(cmd.Flags().Lookup(name))
				grouped[name] = true
			}
			usage += flagSection(group.title, flags)
		}
		others := &pflag.FlagSet{}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !grouped[flag.Name] {
				others.AddFlag(flag)
			}
		})
		usage += flagSection("Other Flags", others) + flagSection("Global Flags", cmd.InheritedFlags())
		_, err := fmt.Fprint(cmd.OutOrStderr(), usage)
		return err
	})
}

func flagSection(title string, flags *pflag.FlagSet) string {
	if !flags.HasAvailableFlags() {
		return ""
	}
	return "\n" + title + ":\n" + flags.FlagUsagesWrapped(helpWidth)
}

// finishHelp wraps the flags, and gives cobra's own commands what ours have.
func finishHelp(root *cobra.Command) {
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped "+strconv.Itoa(helpWidth)+" "))
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  caasrel help build"
		case "completion":
			cmd.Short, cmd.Long = "Print a shell's completion script", "Print a script that completes commands, flags and component names."
			cmd.Example = "  source <(caasrel completion bash)"
			for _, shell := range cmd.Commands() {
				shell.Long, shell.Example = "", "  caasrel completion "+shell.Name()
			}
		}
	}
}
