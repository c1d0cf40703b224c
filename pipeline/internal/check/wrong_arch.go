package check

import (
	"github.com/caasrel/caasrel/internal/elfarch"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
)

// wrongArchPrograms finds the files that an image adds for another processor than its own.
func (c *Contents) wrongArchPrograms() (found []rules.WrongArch) {
	for _, image := range c.artifacts.Images {
		for _, platform := range image.Platforms {
			imageArch := platform.Platform().Architecture
			for _, f := range platform.Files {
				if f.Content.Size < elfarch.HeadSize {
					continue
				}
				if arch := elfarch.Mismatch(f.Content.Head(elfarch.HeadSize), imageArch); arch != "" {
					found = append(found, rules.WrongArch{Image: image.Name, Path: f.Path, Arch: arch, ImageArch: imageArch, Pos: f.Pos})
				}
			}
		}
	}
	return found
}
