package outdated

import (
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// pin is one thing that the lock holds for a component.
type pin struct {
	kind sources.Kind
	// source is its name in the lock.
	source string
	// in and from are set for a package. from has no distribution if no build root has its repository.
	in   string
	from repositories
}

// repositories are those of one build root, for one architecture.
type repositories struct {
	dist string
	arch spec.Arch
}

// pinsOf lists a variant's pins, with those of the images that its own are built from.
func pinsOf(v read.Variant, lock sources.Pins) (pins []pin) {
	w := v.Workspace
	for _, s := range slices.Concat(v.Spec.Sources, v.Spec.Patches) {
		if v.LocalSource(s) == "" {
			pins = append(pins, pin{kind: sources.File, source: read.SourceName(w, v.URL(s))})
		}
	}
	if v.Root != nil {
		pins = append(pins, pin{kind: sources.BuildRoot, source: v.Root.Image})
		target := w.RootTarget(v.Component)
		entry := lock.BuildRoots[w.SpecName(v.Spec.Path)][target]
		arch, _ := spec.ParseArch(entry.Arch) // With no entry, there are no RPMs.
		for _, address := range entry.RPMs {
			pins = append(pins, pin{sources.Package, address, sources.InRoot(target), repositories{v.Dist, arch}})
		}
	}
	for i := range v.Manifest.Images {
		lineage, _ := w.Lineage(&v.Manifest.Images[i]) // Reading the workspace has refused a wrong one.
		for _, image := range lineage {
			pins = append(pins, imagePins(w, image)...)
		}
	}
	return slices.DeleteFunc(pins, func(p pin) bool { return lock.Files[p.source]+lock.Images[p.source] == "" })
}

func imagePins(w *workspace.Workspace, image *workspace.Image) []pin {
	arch := w.Options.Spec.Arch
	in := sources.InImage(image.Name, arch.RPM)
	pins := []pin{{kind: sources.Base, source: image.Base}}
	for _, f := range image.Files {
		pins = append(pins, pin{kind: sources.File, source: read.SourceName(w, f.Src)})
	}
	for _, address := range image.Packages {
		pins = append(pins, pin{sources.Package, read.SourceName(w, address), "image " + image.Name, listedIn(w, address)})
	}
	if entry := w.InstallLock(image); entry.Dist != "" {
		pins = append(pins, pin{kind: sources.BuildRoot, source: w.Config.BuildRoots[entry.Dist].Image})
		for _, address := range entry.RPMs {
			pins = append(pins, pin{sources.Package, address, in, repositories{entry.Dist, arch}})
		}
	}
	return pins
}

// listedIn finds the build root that has the repository in which a package lies.
func listedIn(w *workspace.Workspace, address string) repositories {
	arch := w.Options.Spec.Arch
	if own, err := spec.ParseArch(sources.RPMAt(address).Arch); err == nil {
		arch = own
	}
	expand := strings.NewReplacer("$basearch", arch.RPM, "${basearch}", arch.RPM)
	for _, dist := range slices.Sorted(maps.Keys(w.Config.BuildRoots)) {
		for _, repo := range w.Config.BuildRoots[dist].Repos {
			for _, base := range strings.Fields(expand.Replace(repo["baseurl"])) {
				if strings.HasPrefix(redact.WithoutUser(address), strings.TrimSuffix(redact.WithoutUser(base), "/")+"/") {
					return repositories{dist, arch}
				}
			}
		}
	}
	return repositories{}
}
