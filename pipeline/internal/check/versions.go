package check

import (
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/releases/skew"
	"github.com/caasrel/caasrel/spec/workspace"
)

// imageVersions returns the version that each program in one of the release's images
// should have: that of Kubernetes or etcd, if the image's component is that product.
func imageVersions(w *workspace.Workspace, commands []deploy.Command) (versions []rules.Version) {
	for _, command := range commands {
		image := imageOf(w, command.Image)
		if image == nil {
			continue
		}
		c, _, err := w.FindImage(image.Name)
		if err != nil {
			continue
		}
		product := skew.Product(c.Name)
		isEtcd := command.Program == "etcd"
		if product == "etcd" && isEtcd || product == "Kubernetes" && !isEtcd {
			versions = append(versions, rules.Version{Program: command.Program, Version: c.Semver(), Pos: problem.Pos{File: c.Spec.Path}})
		}
	}
	return versions
}
