package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/caasrel/caasrel/"
	// A tree that ends in "/." is that package alone, without those below it.
	within := func(name, tree string) bool { return name+"/." == tree || strings.HasPrefix(name+"/", tree+"/") }
	network := []string{"net/http", "internal/web", "images/.", "releases/.", "pipeline/internal/read/sources"}
	forbidden := map[string][]string{
		"spec":                     append([]string{"pipeline"}, network...),
		"internal":                 {"spec", "pipeline", "images", "releases", "components"},
		"images/oci":               network,
		"releases/sbom":            network,
		"images":                   {"spec", "pipeline", "releases"},
		"releases":                 {"spec/.", "spec/bump", "spec/workspace", "pipeline"},
		"pipeline/internal/render": network,
		"pipeline/internal/pack":   network,
	}
	stages := []string{"read", "render", "pack", "check", "publish"}
	for i, stage := range stages {
		tree := "pipeline/internal/" + stage
		forbidden[tree] = slices.Clone(forbidden[tree])
		for _, later := range stages[i+1:] {
			forbidden[tree] = append(forbidden[tree], "pipeline/internal/"+later)
		}
	}
	imports := map[string][]string{}
	root := os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			dir, target := path.Dir(name), strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module)
			imports[dir] = append(imports[dir], target)
			if within(target, "github.com/spf13/cobra") && dir != "cmd/caasrel" {
				t.Errorf("%s imports cobra", name)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for tree, banned := range forbidden {
		if _, err := fs.Stat(root, tree); err != nil {
			t.Errorf("there is no package %s", tree)
		}
		// A detour through another of the module's packages counts too.
		seen := map[string]bool{}
		var follow func(pkg, chain string)
		follow = func(pkg, chain string) {
			for _, ban := range banned {
				if within(pkg, ban) {
					t.Errorf("forbidden import: %s", chain)
					return
				}
			}
			if !seen[pkg] {
				seen[pkg] = true
				for _, next := range imports[pkg] {
					follow(next, chain+" -> "+next)
				}
			}
		}
		for pkg := range imports {
			if within(pkg, tree) {
				follow(pkg, pkg)
			}
		}
	}
}
