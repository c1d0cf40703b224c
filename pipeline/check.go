package pipeline

import (
	"context"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/check"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/releases"
)

// Report holds what is wrong with a release, and what could not be judged.
type Report = rules.Report

// Finding is one fault at one position.
type Finding = rules.Finding

// Checks say how a release is judged.
type Checks struct {
	Site
	// Kubernetes is the version whose APIs count. The default is the shipped one.
	Kubernetes string
	// Strict turns warnings into errors.
	Strict bool
	// ListUnchecked has a build name each thing that could not be judged, and not sum them up.
	ListUnchecked bool
}

// request returns the check stage's request. in is nil outside a workspace.
func (c Checks) request(ctx context.Context, env []string, in *inputs) (req check.Request, err error) {
	req = check.Request{Strict: c.Strict, ListUnchecked: c.ListUnchecked, Kubernetes: strings.TrimPrefix(c.Kubernetes, "v")}
	if _, err := semver.NewVersion(req.Kubernetes); c.Kubernetes != "" && err != nil {
		return req, problem.Usage("--kubernetes %q is no version", c.Kubernetes).Hint("write it as 1.34.3")
	}
	if in != nil {
		req.Sources = in.sources
		req.Cache = in.cache
		req.Scratch = in.scratch
	}
	req.SiteIsGiven = len(c.Inventories)+len(c.ExtraVars) > 0
	req.Site, err = c.load(ctx, env)
	return req, err
}

// CheckOptions describe a check of a workspace, or of single files.
type CheckOptions struct {
	Options
	Checks
	// Files, if set, are manifests or variables files to judge, each by itself.
	Files []string
	// Base, if set, is the git reference since which forgotten bumps are found.
	Base string
	// From, if set, is the release that this one will be installed over. Files ignore it.
	From *releases.Record
}

// Check judges a workspace without building it.
func Check(ctx context.Context, opts CheckOptions) (Report, error) {
	if opts.Workspace == nil {
		req, err := opts.request(ctx, opts.Env, nil)
		if err != nil {
			return Report{}, err
		}
		report, err := check.Files(ctx, nil, opts.Files, req)
		return withoutDecrypted(req, report, err)
	}
	in, err := readInputs(ctx, opts.Options)
	if err != nil {
		return Report{}, err
	}
	defer in.close()
	req, err := opts.request(ctx, opts.Env, in)
	if err != nil {
		return Report{}, err
	}
	report, err := checkWorkspace(ctx, opts, in, req)
	return withoutDecrypted(req, report, err)
}

// withoutDecrypted takes the values from Ansible Vault out of a check's result.
func withoutDecrypted(req check.Request, report Report, err error) (Report, error) {
	return report.Masked(req.Site.Vault.Mask), req.Site.Vault.MaskError(err)
}

func checkWorkspace(ctx context.Context, opts CheckOptions, in *inputs, req check.Request) (Report, error) {
	text, err := render.Workspace(in.Workspace(), nil)
	if err != nil {
		return Report{}, err
	}
	if len(opts.Files) > 0 {
		return check.Files(ctx, text, opts.Files, req)
	}
	if opts.From != nil {
		req.From = opts.From.ForUpgrade()
	}
	if opts.Base == "" {
		return check.Workspace(ctx, text, in.components, nil, req)
	}
	opts.Workspace = in.Workspace()
	since, err := ChangesSince(ctx, opts.Options, opts.Base)
	if err != nil {
		return Report{}, err
	}
	return check.Workspace(ctx, text, in.components, &since, req)
}

func readPacked(ctx context.Context, in *inputs, artifacts *pack.Artifacts) (*check.Contents, error) {
	text, err := render.Workspace(in.Workspace(), artifacts.Digests())
	if err != nil {
		return nil, err
	}
	return check.Read(ctx, artifacts, text, in.Workspaces, in.cache, in.env)
}

// checkPacked judges the files in the RPMs and layers, and fails if there is an error.
func checkPacked(ctx context.Context, in *inputs, artifacts *pack.Artifacts, req check.Request) (contents *check.Contents, err error) {
	err = progress.Do(ctx, "check", func(ctx context.Context) error {
		if contents, err = readPacked(ctx, in, artifacts); err != nil {
			return err
		}
		report, err := check.Packed(ctx, contents, req)
		if report, err = withoutDecrypted(req, report, err); err != nil {
			return err
		}
		check.Announce(ctx, report)
		for _, line := range report.UncheckedText(req.ListUnchecked) {
			progress.Notef(ctx, "%s", line)
		}
		in.holdsSecret = report.RefusesSecret()
		return check.Refusal(report)
	})
	return contents, err
}
