package bump_test

import (
	"fmt"
	"log"
	"path/filepath"

	"github.com/caasrel/caasrel/spec/bump"
	"github.com/caasrel/caasrel/spec/workspace"
)

func ExampleMake() {
	w, err := workspace.Load("testdata/release", workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	hello, err := w.Find("hello")
	if err != nil {
		log.Fatal(err)
	}
	plan, err := bump.Make(w, bump.Request{Targets: []bump.Target{{Component: hello, Upstream: "minor"}}})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range plan.Changes {
		fmt.Println(change.Name, change.Old, "->", change.New)
	}
	// Nothing is written yet: each file's new content is in file.New.
	for _, file := range plan.Files {
		fmt.Println("edits", filepath.Base(file.Path))
	}
	// Output:
	// hello 2.12.1-3 -> 2.13.0-1
	// edits hello.spec
}
