package publish

import (
	"context"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// basesOf returns the images of the release that a new image is built from, for one of its platforms.
func (p preparation) basesOf(image *pack.Image, platform pack.Platform) []read.ImageVariant {
	variants, _ := p.Read.Platforms(image.Name) // Pack has reported an error of either call.
	for _, v := range variants {
		if v.Arch().Go == platform.Artifact.Platform().Architecture {
			bases, _ := p.Read.Bases(v)
			return bases
		}
	}
	return nil
}

// inherited returns those images, and their own bases and URLs, each with its digest. It is
// the same whether they were built or reused.
func (p preparation) inherited(image *pack.Image, platform pack.Platform) map[string]string {
	arch := platform.Artifact.Platform().Architecture
	sources := map[string]string{}
	for _, base := range p.basesOf(image, platform) {
		i := slices.IndexFunc(p.artifacts.Images, func(other *pack.Image) bool { return other.Name == base.Image.Name })
		if i >= 0 {
			sources["image:"+base.Image.Name+":"+base.Image.Tag+"#"+arch] = p.artifacts.Images[i].For(arch).Digest()
		}
	}
	for _, inputs := range p.found.Images[image.Name].Platforms {
		for _, remote := range inputs.Inherited {
			if digest := p.Sources.Pin(remote); inputs.Arch == arch && digest != "" {
				sources[remote] = digest
			}
		}
	}
	return sources
}

// addInstallCopies has the registry keep the RPMs that new images install, since a repository drops old ones.
func (p preparation) addInstallCopies(ctx context.Context, image *pack.Image) error {
	if !p.Wanted.Images || image.Reused || p.DryRun || p.History.Registry == nil || p.draft.Record.RPMsApart {
		return nil
	}
	variants, err := p.Read.Platforms(image.Name)
	for _, v := range variants {
		for _, address := range v.Workspace.InstallLock(v.Image).RPMs {
			rpm, err := p.Sources.RootRPM(ctx, address)
			if err != nil {
				return err
			}
			p.addCopy(rpm.Digest, oci.FromCache(p.Cache, "", rpm))
		}
	}
	return err
}

// followsItsBase reports whether a conflict is about an image whose base has one too.
// The bump of the base's component takes this one along.
func followsItsBase(w *workspace.Workspace, conflict releases.Conflict, all releases.Conflicts) bool {
	_, image, err := w.FindImage(imageOf(conflict))
	if err != nil {
		return false
	}
	lineage, _ := w.Lineage(image) // The workspace has refused a faulty one.
	return slices.ContainsFunc(all, func(other releases.Conflict) bool {
		return slices.ContainsFunc(lineage[1:], func(base *workspace.Image) bool { return base.Name == imageOf(other) })
	})
}

func imageOf(conflict releases.Conflict) string {
	name, _, _ := strings.Cut(conflict.Image, ":")
	return name
}
