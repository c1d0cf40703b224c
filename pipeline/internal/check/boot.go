package check

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/check/smoke"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/spec"
)

// Smoke boots the packed etcd and API server with the flags of the packed roles,
// on the example masters. contents must be those of a whole release.
func Smoke(ctx context.Context, contents *Contents, req Request) (smoke.Result, error) {
	in, err := smokeInput(ctx, contents, req)
	if err != nil {
		return smoke.Result{}, err
	}
	return smoke.Run(ctx, in)
}

func smokeInput(ctx context.Context, contents *Contents, req Request) (in smoke.Input, err error) {
	site := deploy.Site{Extra: req.Site.Extra}
	system := contents.systems[0]
	in.Env = contents.text.Workspace.Options.Spec.Env
	if in.View, err = system.tree.Observe(site, system.packed, false); err != nil {
		return in, err
	}
	in.View.Manifests = slices.DeleteFunc(in.View.Manifests, func(m deploy.Manifest) bool {
		unknown := strings.Contains(m.Text, jinja.Unknown)
		if unknown {
			progress.Notef(ctx, "not applied: %s needs variables; pass them with -e", m.Path)
		}
		return unknown
	})
	if in.Cluster, err = render.Cluster(system.tree, site); err != nil {
		return in, err
	}
	err = progress.Do(ctx, "unpack etcd and kube-apiserver", func(ctx context.Context) (err error) {
		if in.Etcd, err = unpackProgram(ctx, contents, req, in.View, "etcd"); err != nil {
			return err
		}
		in.APIServer, err = unpackProgram(ctx, contents, req, in.View, "kube-apiserver")
		return err
	})
	if err != nil {
		return in, err
	}
	in.Dir, err = os.MkdirTemp(req.Scratch, "smoke")
	return in, err
}

// unpackProgram takes a program out of the image that its static pod names.
func unpackProgram(ctx context.Context, contents *Contents, req Request, view deploy.View, name string) (string, error) {
	for _, command := range view.Commands {
		declared := imageOf(contents.text.Workspace, command.Image)
		if command.Program != name || declared == nil {
			continue
		}
		for _, arg := range command.Args {
			if strings.Contains(arg.Text, jinja.Unknown) {
				return "", arg.Pos.Errorf("%s needs a variable that only a site has", arg.Text).Hint("pass it with -e; `caasrel check` names it")
			}
		}
		image := contents.image(declared.Name)
		if image == nil {
			return "", problem.Usage("%s is not built for this machine", declared.Name).Hint("add %s to --arch", spec.HostArch().Go)
		}
		f, err := extract(ctx, req.Cache, image, command.Path)
		if err != nil {
			return "", problem.Locate(err, command.Pos)
		}
		return runnable(f, req.Scratch, name)
	}
	return "", problem.New("no shipped manifest runs %s from an image of this release", name).Hint("`caasrel init` shows roles that do")
}
