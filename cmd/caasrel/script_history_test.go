package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec"
)

// oldindextags RECORD ADDRESS gives a registry a release's images, and a signed
// index tag as 841032d wrote it for each version.
func oldIndexTags(ts *testscript.TestScript, _ bool, args []string) {
	ctx := context.Background()
	release, err := releases.Open(ctx, ts.MkAbs(args[0]), releases.Options{})
	ts.Check(err)
	registry, err := images.Registry(args[1], images.Network{})
	ts.Check(err)
	key, err := images.LoadKey("key", []byte(ts.ReadFile(ts.Getenv("CAASREL_KEY"))), ts.Getenv("COSIGN_PASSWORD"))
	ts.Check(err)
	arch, err := spec.ParseArch(runtime.GOARCH)
	ts.Check(err)
	for _, image := range release.Images() {
		ts.Check(crane.CopyRepository(release.Store().Repository(image.Name), registry.Repository(image.Name)))
	}
	for _, c := range release.Components {
		entry, err := oci.NewArtifact(nil, map[string]string{"caasrel.note": fmt.Sprintf(`{"inputs": %q}`, c.Inputs[arch.Go])})
		ts.Check(err)
		tag := fmt.Sprintf("%s-%s-%s.%s", c.Package, c.Version, c.Release, arch.RPM)
		ts.Check(registry.Put(ctx, releases.IndexRepository, entry))
		ts.Check(registry.Sign(ctx, releases.IndexRepository, entry.Digest(), key))
		ts.Check(registry.Tag(ctx, releases.IndexRepository, tag, entry))
	}
}

// movetag REFERENCE TAG has crane point a tag of the same repository at an image.
func moveTag(ts *testscript.TestScript, _ bool, args []string) { ts.Check(crane.Tag(args[0], args[1])) }
