package buildroot

import (
	"os"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/internal/store"
)

func TestARootThatCannotRunPointsToNativeBuilders(t *testing.T) {
	if kind, _ := sandbox.Best(); kind != sandbox.Namespaces && os.Getenv("CI") == "" {
		t.Skip("this machine allows no user namespaces")
	}
	// The kernel refuses an empty file as it does a program for another processor.
	image, err := oci.NewImage([]byte(`{"os":"linux","architecture":"s390x"}`), []oci.Blob{layer(t, "bin/sh")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	root, err := Unpack(t.Context(), store.Open(t.Context(), t.TempDir(), t.TempDir(), false), t.TempDir(), "builder:1", image)
	if err != nil {
		t.Fatal(err)
	}
	_, err = root.Install(t.Context(), []store.File{{Path: os.DevNull}})
	if err == nil || !strings.Contains(err.Error(), "for s390x") || !strings.Contains(problem.HintOf(err), "native builder") {
		t.Errorf("got %v", err)
	}
}
