package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/caasrel/caasrel/internal/history"
	"github.com/caasrel/caasrel/internal/places"
	"github.com/caasrel/caasrel/spec"
)

// oldmarkers RECORD ADDRESS gives a registry a release's images, and a signed
// marker of the first form for each version.
func oldMarkers(ts *testscript.TestScript, _ bool, args []string) {
	ctx := context.Background()
	release, err := history.Open(ctx, ts.MkAbs(args[0]), history.Options{})
	ts.Check(err)
	registry, err := places.Registry(args[1], places.Network{})
	ts.Check(err)
	key, err := places.LoadKey("key", []byte(ts.ReadFile(ts.Getenv("CAASREL_KEY"))), ts.Getenv("COSIGN_PASSWORD"))
	ts.Check(err)
	arch, err := spec.ParseArch(runtime.GOARCH)
	ts.Check(err)
	for _, image := range release.Images() {
		ts.Check(crane.CopyRepository(release.Place().Repository(image.Name), registry.Repository(image.Name)))
	}
	for _, c := range release.Components {
		note, err := places.NewArtifact(nil, map[string]string{"caasrel.note": fmt.Sprintf(`{"inputs": %q}`, c.Inputs[arch.Go])})
		ts.Check(err)
		tag := fmt.Sprintf("%s-%s-%s.%s", c.Package, c.Version, c.Release, arch.RPM)
		ts.Check(registry.Put(ctx, history.MarkerRepository, note))
		ts.Check(registry.Sign(ctx, history.MarkerRepository, note.Digest, key))
		ts.Check(registry.Tag(ctx, history.MarkerRepository, tag, note, false))
	}
}

// movetag REFERENCE TAG has crane point a tag of the same repository at an image.
func moveTag(ts *testscript.TestScript, _ bool, args []string) { ts.Check(crane.Tag(args[0], args[1])) }
