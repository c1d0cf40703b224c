package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

const motdSpec = `Name: motd
Version: 1.0
Release: 1
Summary: A greeting
License: MIT
BuildArch: noarch
%description
%install
mkdir -p %{buildroot}/etc
echo Welcome > %{buildroot}/etc/motd
%files
/etc/motd
`

func ExampleBuild() {
	dir, err := os.MkdirTemp("", "workspace")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.WriteFile(filepath.Join(dir, "motd.spec"), []byte(motdSpec), 0o644); err != nil {
		log.Fatal(err)
	}
	w, err := workspace.Load(dir, workspace.Options{Spec: spec.Options{Env: os.Environ()}})
	if err != nil {
		log.Fatal(err)
	}

	result, err := pipeline.Build(context.Background(), pipeline.BuildOptions{
		Options: pipeline.Options{Workspace: w},
		Kinds:   pipeline.Kinds{RPMs: true},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, rpm := range result.RPMs() {
		fmt.Println(filepath.Base(result.Dir), "has", rpm.File)
	}
	// Output: dist has rpms/motd-1.0-1.noarch.rpm
}
