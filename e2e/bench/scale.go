package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

const scaledSpec = `Name: %s
Version: 1
Release: 1
Summary: Scale
License: MIT
Source0: %%{name}-%%{version}.tar.gz
%%description
Scale.
%%prep
%%autosetup
%%install
mkdir -p %%{buildroot}/opt
mv data %%{buildroot}/opt/%%{name}
%%files
/opt/*
`

// component writes one whose RPM has its data folder, and whose image has the folder imageData.
func component(workspace, name, imageData string) (data string) {
	dir := filepath.Join(workspace, "components", name)
	write(dir+"/"+name+".spec", fmt.Sprintf(scaledSpec, name))
	write(dir+"/component.yaml", fmt.Sprintf("images: [{name: %s, files: [{src: %s, dst: /opt}]}]\n", name, imageData))
	write(dir+"/data/name", name)
	return dir + "/data"
}

// dimensions fill a workspace to n times their base size.
var dimensions = []struct {
	name string
	fill func(b *bench, workspace string, n int)
}{
	{"bytes", func(b *bench, workspace string, n int) {
		data := component(workspace, "big", "../../layers")
		check(os.Mkdir(workspace+"/layers", 0o755))
		for i := range n {
			for _, name := range allBinaries() {
				dir := workspace + "/layers"
				if slices.Contains(inRPM, name) {
					dir = data
				}
				// Each copy ends differently, so that none is a cache hit.
				must(rig.Output("sh", "-c", `{ cat "$1"; echo "$3"; } >"$2-$3"`, "sh", b.path("bin", name), filepath.Join(dir, name), fmt.Sprint(i)))
			}
		}
	}},
	{"files", func(_ *bench, workspace string, n int) {
		data := component(workspace, "many", "data")
		for i := range 10_000 * n {
			write(fmt.Sprintf("%s/%d/%d.txt", data, i/100, i), fmt.Sprintf("file number %d\n", i))
		}
	}},
	{"components", func(_ *bench, workspace string, n int) {
		for i := range 6 * n {
			component(workspace, fmt.Sprintf("part%d", i), "data")
		}
	}},
}

func scaled(dimension string, n int) string { return fmt.Sprintf("caasrel, %s x%d", dimension, n) }

func (b *bench) scale() {
	for _, d := range dimensions {
		for _, n := range []int{1, 10} {
			workspace := b.path(fmt.Sprint(d.name, n))
			if _, err := os.Stat(workspace); err != nil {
				d.fill(b, workspace, n)
			}
			b.onStage(func(s stage) { s.script(scaled(d.name, n), workspace, build) })
		}
	}
}
