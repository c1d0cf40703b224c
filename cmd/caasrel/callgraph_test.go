package main

import (
	"go/ast"
	"go/constant"
	"go/types"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// declaration is a function, or a constant or variable of a package.
type declaration struct {
	ast.Node
	in *packages.Package
}

// text returns the value of an expression that is a constant string, or "".
func (d declaration) text(expr ast.Expr) string {
	if value := d.in.TypesInfo.Types[expr].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

// callGraph tells which of the project's code a command can run.
type callGraph struct {
	declared map[types.Object]declaration
	methods  map[string][]*types.Func
}

func loadCallGraph(t *testing.T) callGraph {
	mode := packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo | packages.NeedImports
	loaded, err := packages.Load(&packages.Config{Mode: mode, Dir: "../.."}, "./cmd/...", "./components/...", "./images/...",
		"./internal/...", "./pipeline/...", "./releases/...", "./spec/...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the source does not load: %v", err)
	}
	g := callGraph{map[types.Object]declaration{}, map[string][]*types.Func{}}
	for _, pkg := range loaded {
		for _, file := range pkg.Syntax {
			ast.Inspect(file, func(node ast.Node) bool { return g.declare(pkg, node) })
		}
	}
	return g
}

// declare adds a node that is a declaration, and reports whether to look below it for more.
func (g callGraph) declare(pkg *packages.Package, node ast.Node) bool {
	switch node := node.(type) {
	case *ast.FuncDecl:
		function := pkg.TypesInfo.Defs[node.Name].(*types.Func)
		g.declared[function] = declaration{node, pkg}
		if node.Recv != nil {
			g.methods[function.Name()] = append(g.methods[function.Name()], function)
		}
		return false
	case *ast.ValueSpec:
		for _, name := range node.Names {
			g.declared[pkg.TypesInfo.Defs[name]] = declaration{node, pkg}
		}
		return false
	}
	return true
}

// reachedBy returns all that the command with this name refers to, directly or not. Its
// start is the method that is named after it, such as buildCommand.
func (g callGraph) reachedBy(command string) map[types.Object]declaration {
	reached := map[types.Object]declaration{}
	for _, start := range g.methods[command+"Command"] {
		g.visit(start, reached)
	}
	return reached
}

func (g callGraph) visit(object types.Object, reached map[types.Object]declaration) {
	if function, ok := object.(*types.Func); ok {
		object = function.Origin()
		for _, method := range g.implementations(function) {
			g.visit(method, reached)
		}
	}
	d, isOurs := g.declared[object]
	if _, seen := reached[object]; seen || !isOurs {
		return
	}
	reached[object] = d
	ast.Inspect(d.Node, func(node ast.Node) bool {
		if name, ok := node.(*ast.Ident); ok {
			g.visit(d.in.TypesInfo.Uses[name], reached)
		}
		return true
	})
}

// implementations returns the methods that a call through one of the project's interfaces may run.
func (g callGraph) implementations(function *types.Func) (methods []*types.Func) {
	receiver := function.Signature().Recv()
	if receiver == nil || function.Pkg() == nil || !strings.Contains(function.Pkg().Path(), "/caasrel/") {
		return nil
	}
	wanted, isInterface := receiver.Type().Underlying().(*types.Interface)
	if !isInterface {
		return nil
	}
	for _, method := range g.methods[function.Name()] {
		owner := method.Signature().Recv().Type()
		if types.Implements(owner, wanted) || types.Implements(types.NewPointer(owner), wanted) {
			methods = append(methods, method)
		}
	}
	return methods
}
