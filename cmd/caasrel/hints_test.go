package main

import (
	"go/ast"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var (
	flagInText    = regexp.MustCompile(`(?:^|[ (])(--[a-z][a-z-]*)`)
	quotedCommand = regexp.MustCompile("`([^`]*)`|(?m:^ +(caasrel .*))")
)

// advice is a text that tells the user what to do.
type advice struct {
	at, text string
	// about is the error that a hint belongs to.
	about string
	// isHint is false for other prose, which may also speak of another program's flags.
	isHint bool
}

// adviceIn returns the hints of a declaration, and its other sentences, which may end up in a hint or a warning.
func adviceIn(d declaration) (all []advice) {
	at := func(node ast.Node) string { return d.in.Fset.Position(node.Pos()).String() }
	ast.Inspect(d.Node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CompositeLit:
			if !strings.HasSuffix(d.in.TypesInfo.TypeOf(node).String(), "cobra.Command") {
				return true
			}
			// Of a command, only the code counts, and not the help.
			for _, field := range node.Elts {
				if value := field.(*ast.KeyValueExpr).Value; d.text(value) == "" {
					all = append(all, adviceIn(declaration{value, d.in})...)
				}
			}
			return false
		case *ast.CallExpr:
			method, ok := node.Fun.(*ast.SelectorExpr)
			if !ok || method.Sel.Name != "Hint" {
				return true
			}
			about := strings.Join(textsIn(d, method.X), " ")
			for _, arg := range node.Args {
				for _, text := range textsIn(d, arg) {
					all = append(all, advice{at(arg), text, about, true})
				}
			}
			return false
		case *ast.BasicLit:
			if text := d.text(node); strings.Count(text, " ") > 2 {
				all = append(all, advice{at: at(node), text: text})
			}
		}
		return true
	})
	return all
}

func textsIn(d declaration, expr ast.Expr) (texts []string) {
	ast.Inspect(expr, func(node ast.Node) bool {
		expr, ok := node.(ast.Expr)
		if ok && d.text(expr) != "" {
			texts = append(texts, d.text(expr))
			return false
		}
		return true
	})
	return texts
}

func flagsIn(text string) (names []string) {
	for _, match := range flagInText.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func hasFlag(cmd *cobra.Command, flag string) bool {
	return flag == "--help" || cmd.Flag(strings.TrimPrefix(flag, "--")) != nil
}

// wrongFlags returns the flags that the advice gives to a command that lacks them. A
// flag is for the command that runs, unless it is quoted with another: `caasrel lock --update`.
func (a advice) wrongFlags(cmd *cobra.Command) (wrong []string) {
	root := cmd.Root()
	isOurs := func(flag string) bool {
		return slices.ContainsFunc(everyCommand(root), func(cmd *cobra.Command) bool { return hasFlag(cmd, flag) })
	}
	for _, quoted := range quotedCommand.FindAllStringSubmatch(a.text, -1) {
		line := quoted[1] + quoted[2]
		name, _, _ := strings.Cut(strings.TrimPrefix(line, "caasrel "), " ")
		other, _, _ := root.Find([]string{name})
		for _, flag := range flagsIn(line) {
			isCommand := other != root || strings.HasPrefix(line, "caasrel ")
			if isCommand && !hasFlag(other, flag) || flag == name && isOurs(flag) && !hasFlag(cmd, flag) {
				wrong = append(wrong, flag)
			}
		}
	}
	// An error that is about a flag does not arise in a command that lacks it.
	if slices.ContainsFunc(flagsIn(a.about), func(flag string) bool { return !hasFlag(cmd, flag) }) {
		return wrong
	}
	for _, flag := range flagsIn(quotedCommand.ReplaceAllString(a.text, "")) {
		if !hasFlag(cmd, flag) && (a.isHint || isOurs(flag)) {
			wrong = append(wrong, flag)
		}
	}
	return wrong
}

// The source is read, and not run, so that a hint that no other test reaches is judged too.
func TestCommandsHaveTheFlagsThatTheyNeedAndName(t *testing.T) {
	t.Parallel()
	graph := loadCallGraph(t)
	lacking := map[string][]string{}
	for _, cmd := range newApp().rootCommand().Commands() {
		if cmd.Name() == "help" || cmd.Name() == "completion" {
			continue
		}
		reached := graph.reachedBy(cmd.Name())
		if len(reached) == 0 {
			t.Errorf("there is no method %sCommand", cmd.Name())
		}
		if cmd.Name() == "plan" {
			// It lists the steps that would fetch and build, and runs none.
			new(app).addNetworkFlags(cmd)
			cmd.Flags().Bool("nodeps", false, "")
		}
		if cmd.Name() == "diff" {
			// It reads specs with no shell, and so needs no sandbox.
			cmd.Flags().Bool("no-sandbox", false, "")
		}
		for object, d := range reached {
			for _, flag := range flagsNeededFor(object) {
				if !hasFlag(cmd, flag) {
					t.Errorf("%s reads a registry, and lacks %s", cmd.Name(), flag)
				}
			}
			for _, a := range adviceIn(d) {
				for _, flag := range a.wrongFlags(cmd) {
					fault := a.at + ": " + flag + " in \"" + a.text + "\""
					lacking[fault] = append(lacking[fault], cmd.Name())
				}
			}
		}
	}
	for _, fault := range slices.Sorted(maps.Keys(lacking)) {
		t.Errorf("%s is no flag of %s", fault, strings.Join(lacking[fault], ", "))
	}
}

func flagsNeededFor(object types.Object) []string {
	if function, ok := object.(*types.Func); ok && function.FullName() == "github.com/caasrel/caasrel/images.Registry" {
		return []string{"--ca-file", "--plain-http", "--timeout"}
	}
	return nil
}
