package workspace_test

import (
	"fmt"
	"log"

	"github.com/caasrel/caasrel/spec/workspace"
)

func ExampleLoad() {
	w, err := workspace.Load("testdata/release", workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range w.Components {
		fmt.Println(c.Name, c.Version())
	}
	// Output:
	// etcd 3.6.5-2
	// kubernetes 1.34.3-1
}
