package read

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/spec/script"
	"github.com/caasrel/caasrel/spec/workspace"
)

// compilerVariables steer the usual compilers, although no spec names them.
var compilerVariables = []string{
	"CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH", "RUSTFLAGS",
	"CGO_ENABLED", "CGO_CFLAGS", "CGO_LDFLAGS", "GOFLAGS", "GOOS", "GOARCH", "GOAMD64", "GOARM64", "GOEXPERIMENT", "GOFIPS140",
}

// Variables returns the caller's variables that a component's scripts get as inputs, each as
// NAME=VALUE: those that they name, those of sandbox.env, and a compiler's if they compile.
func Variables(w *workspace.Workspace, c *workspace.Component) (variables []string) {
	names := slices.Concat(w.Config.Sandbox.Env, c.Manifest.Sandbox.Env)
	if Compiles(c.Spec) {
		names = append(names, compilerVariables...)
	}
	for _, step := range c.Spec.Steps {
		names = append(names, variablesNamedIn(step.Body())...)
	}
	for _, entry := range process.Unique(w.Options.Spec.Env) {
		name, _, _ := strings.Cut(entry, "=")
		if slices.Contains(names, name) && !script.IsProvided(name) && !slices.Contains(w.Config.PassEnv, name) {
			variables = append(variables, entry)
		}
	}
	slices.Sort(variables)
	return variables
}

// variablesNamedIn returns those that a script expands before it has surely set them itself.
func variablesNamedIn(text string) (names []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		// The shell may still run it, so whatever looks like a variable counts.
		for _, match := range regexp.MustCompile(`\$\{?[#!]?(\w+)`).FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
		return names
	}
	var set []string
	for _, statement := range file.Stmts {
		syntax.Walk(statement, func(node syntax.Node) bool {
			if use, ok := node.(*syntax.ParamExp); ok && use.Param != nil && !slices.Contains(set, use.Param.Value) {
				names = append(names, use.Param.Value)
			}
			return true
		})
		for _, assignment := range assignmentsOf(statement) {
			if assignment.Name != nil && !assignment.Naked && !assignment.Append {
				set = append(set, assignment.Name.Value)
			}
		}
	}
	return names
}

// assignmentsOf returns those of a statement that last beyond it.
func assignmentsOf(statement *syntax.Stmt) []*syntax.Assign {
	switch command := statement.Cmd.(type) {
	case *syntax.DeclClause:
		return command.Args
	case *syntax.CallExpr:
		if len(command.Args) == 0 {
			return command.Assigns
		}
	}
	return nil
}
