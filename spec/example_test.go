package spec_test

import (
	"fmt"
	"log"

	"github.com/caasrel/caasrel/spec"
)

func ExampleParse() {
	s, err := spec.Parse("testdata/hello.spec", spec.Options{Defines: []string{"dist .el9"}})
	if err != nil {
		log.Fatal(err)
	}
	hello := s.Main()
	fmt.Println(hello.Name, hello.EVR())
	fmt.Println("the version is set at", hello.Tags["version"].Pos)
	// Output:
	// hello 2.12.1-3.el9
	// the version is set at testdata/hello.spec:4
}
