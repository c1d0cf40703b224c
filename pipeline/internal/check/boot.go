package check

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/check/smoke"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/releases/skew"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Smoke boots the packed control plane with the flags of the packed roles, on the
// example masters. contents must be those of a whole release. from, if set, boots
// first and is upgraded.
func Smoke(ctx context.Context, contents *Contents, from *SmokeOrigin, req Request) (smoke.Result, error) {
	in := smoke.Input{Env: contents.text.Workspace.Options.Spec.Env}
	var err error
	if in.Release, err = bootable(ctx, "unpack the control plane", contents.systems[0], contents.imageToBoot, req); err != nil {
		return smoke.Result{}, err
	}
	in.View.Manifests = slices.DeleteFunc(in.View.Manifests, func(m deploy.Manifest) bool {
		unknown := strings.Contains(m.Text, jinja.Unknown)
		if unknown {
			progress.Notef(ctx, "not applied: %s needs variables; pass them with -e", m.Path)
		}
		return unknown
	})
	if from != nil {
		if in.From, err = from.bootable(ctx, req); err != nil {
			return smoke.Result{}, fmt.Errorf("the earlier release: %w", err)
		}
	}
	if in.Dir, err = os.MkdirTemp(req.Scratch, "smoke"); err != nil {
		return smoke.Result{}, err
	}
	return smoke.Run(ctx, in)
}

// HasControlPlane reports whether the release has Kubernetes as a component, or roles that start an API server.
func (c *Contents) HasControlPlane(req Request) (bool, error) {
	isKubernetes := func(c *workspace.Component) bool { return skew.Product(c.Name) == "Kubernetes" }
	if slices.ContainsFunc(c.text.Workspace.Components, isKubernetes) {
		return true, nil
	}
	s := c.systems[0]
	view, err := s.tree.Observe(deploy.Site{Extra: req.Site.Extra}, s.packed, false)
	return slices.ContainsFunc(view.Commands, func(command deploy.Command) bool { return command.Program == "kube-apiserver" }), err
}

// imageFinder returns the release's image that a container names, for this machine.
// It returns nil if the image is not of the release.
type imageFinder func(ctx context.Context, reference string) (*oci.Artifact, error)

func (c *Contents) imageToBoot(_ context.Context, reference string) (*oci.Artifact, error) {
	declared := imageOf(c.text.Workspace, reference)
	if declared == nil {
		return nil, nil
	}
	image := c.image(declared.Name)
	if image == nil {
		return nil, problem.Usage("%s is not built for this machine", declared.Name).Hint("add %s to --arch", spec.HostArch().Go)
	}
	return image, nil
}

// bootable renders a system's roles, and unpacks the programs that they start.
func bootable(ctx context.Context, step string, s system, find imageFinder, req Request) (smoke.Release, error) {
	site := deploy.Site{Extra: req.Site.Extra}
	release := smoke.Release{Programs: map[string]string{}}
	var err error
	if release.View, err = s.tree.Observe(site, s.packed, false); err != nil {
		return release, err
	}
	if release.Cluster, err = render.Cluster(s.tree, site); err != nil {
		return release, err
	}
	err = progress.Do(ctx, step, func(ctx context.Context) error {
		for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			command, image, err := containerOf(ctx, release.View, find, name)
			if name != "etcd" && name != "kube-apiserver" {
				// Roles that cannot start these two here still get the other steps.
				if err := cmp.Or(err, needsHostFile(command)); err != nil {
					progress.Notef(ctx, "not booted: %s: %v", name, req.Site.Vault.MaskError(err))
					continue
				}
			}
			if err != nil {
				return err
			}
			f, err := extract(ctx, req.Cache, image, command.Path)
			if err != nil {
				return problem.Locate(err, command.Pos)
			}
			if release.Programs[name], err = runnable(f, req.Scratch, name); err != nil {
				return err
			}
		}
		return nil
	})
	return release, err
}

// needsHostFile refuses a command whose settings are in a file that only the play writes.
func needsHostFile(command deploy.Command) error {
	for _, key := range []string{"config", "cloud-config"} {
		if f, ok := command.CommandLine().Get(key); ok && f.Value != "" {
			return f.Pos.Errorf("--%s names a file that only a host has", f.Name)
		}
	}
	return nil
}

// containerOf finds the static pod that runs a program, and its image.
func containerOf(ctx context.Context, view deploy.View, find imageFinder, name string) (deploy.Command, *oci.Artifact, error) {
	for _, command := range view.Commands {
		if command.Program != name {
			continue
		}
		image, err := find(ctx, command.Image)
		if err != nil {
			return command, nil, err
		}
		if image == nil {
			continue
		}
		for _, arg := range command.Args {
			if strings.Contains(arg.Text, jinja.Unknown) {
				return command, nil, arg.Pos.Errorf("%s needs a variable that only a site has", arg.Text).Hint("pass it with -e; `caasrel check` names it")
			}
		}
		return command, image, nil
	}
	return deploy.Command{}, nil, problem.New("no shipped manifest runs %s from an image of this release", name).Hint("`caasrel init` shows roles that do")
}
