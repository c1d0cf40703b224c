package pipeline

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/check/smoke"
	"github.com/caasrel/caasrel/pipeline/internal/render/ansible"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/spec"
)

// Smoke boots the release's own etcd and API server with the rendered flags.
// It builds the images, unless made has them all.
func (s *Session) Smoke(ctx context.Context, made *Made, extra *ansible.Vars) (none smoke.Result, err error) {
	if all := s.Workspace().Components; made == nil || !made.Wants.Images || len(made.Wants.Components) < len(all) {
		plan, err := s.NewPlan(Wants{Components: all, Images: true})
		if err != nil {
			return none, err
		}
		if made, err = plan.Run(ctx); err != nil {
			return none, err
		}
	}
	site, in := deploy.Site{Extra: extra}, smoke.Input{Env: s.Env}
	shipped, err := s.Shipped(made.digests())
	if err != nil {
		return none, err
	}
	if in.View, err = shipped.Observe(site, shipped.Files, false); err != nil {
		return none, err
	}
	in.View.Manifests = slices.DeleteFunc(in.View.Manifests, func(m deploy.Manifest) bool {
		unknown := strings.Contains(m.Text, jinja.Unknown)
		if unknown {
			progress.Notef(ctx, "not applied: %s needs variables; pass them with -e", m.Path)
		}
		return unknown
	})
	if in.Cluster, err = shipped.Cluster(site); err != nil {
		return none, err
	}
	if err := progress.Do(ctx, "unpack etcd and kube-apiserver", func(ctx context.Context) (err error) {
		if in.Etcd, err = s.unpackProgram(ctx, made, in.View, "etcd"); err == nil {
			in.APIServer, err = s.unpackProgram(ctx, made, in.View, "kube-apiserver")
		}
		return err
	}); err != nil {
		return none, err
	}
	if in.Dir, err = os.MkdirTemp(s.Scratch, "smoke"); err != nil {
		return none, err
	}
	return smoke.Run(ctx, in)
}

// unpackProgram takes a program out of the image that its static pod names.
func (s *Session) unpackProgram(ctx context.Context, made *Made, view deploy.View, name string) (string, error) {
	for _, command := range view.Commands {
		declared := imageOf(s.Workspace(), command.Image)
		if command.Program != name || declared == nil {
			continue
		}
		for _, arg := range command.Args {
			if strings.Contains(arg.Text, jinja.Unknown) {
				return "", arg.Pos.Errorf("%s needs a variable that only a site has", arg.Text).Hint("pass it with -e; `caasrel check` names it")
			}
		}
		image := made.Images[slices.IndexFunc(made.Images, func(i *Image) bool { return i.Name == declared.Name })].For(spec.HostArch().Go)
		if image == nil {
			return "", problem.Usage("%s is not built for this machine", declared.Name).Hint("add %s to --arch", spec.HostArch().Go)
		}
		f, err := s.extract(ctx, image, command.Path)
		if err != nil {
			return "", problem.Locate(err, command.Pos)
		}
		return s.runnable(f, name)
	}
	return "", problem.New("no shipped manifest runs %s from an image of this release", name).Hint("`caasrel init` shows roles that do")
}
