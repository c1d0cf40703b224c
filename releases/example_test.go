package releases_test

import (
	"context"
	"fmt"
	"log"

	"github.com/caasrel/caasrel/releases"
)

func ExampleDiff() {
	ctx := context.Background()
	from, err := releases.Open(ctx, "testdata/example/2027.1.json", releases.Options{})
	if err != nil {
		log.Fatal(err)
	}
	to, err := releases.Open(ctx, "testdata/example/2027.2.json", releases.Options{})
	if err != nil {
		log.Fatal(err)
	}

	difference := releases.Diff(from.Record, to.Record, from.Path, to.Path)
	for _, c := range difference.Components {
		fmt.Println(c.Name, c.Old, "->", c.New)
		for _, variable := range c.Defaults["kubernetes/roles/master/defaults/main.yaml"] {
			fmt.Println(variable.Name, variable.Old, "->", variable.New)
		}
	}
	fmt.Println("unchanged:", difference.Unchanged)
	// Output:
	// kubernetes 1.34.2-1 -> 1.34.3-1
	// secure_port 6443 -> 8443
	// unchanged: [etcd]
}
