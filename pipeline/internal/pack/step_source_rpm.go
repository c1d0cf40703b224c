package pack

import (
	"context"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec"
)

// sourceRPM plans a variant's source RPM. Architectures with the same sources share one.
func (p *Plan) sourceRPM(v read.Variant, variants []read.Variant) (*graph.Node[rpmbuild.Source], error) {
	given, err := read.ForRPM(v.Workspace, v.Component)
	if err != nil {
		return nil, err
	}
	if v.Root != nil {
		// rpmbuild writes its architecture into a source RPM, so each has its own.
		return shown(p, "srpm "+v.Package()+p.variantSuffix(v), func() (graph.Work[rpmbuild.Source], error) {
			return planInRoot(p, v, given, false, rpmbuild.SourceInRoot)
		})
	}
	req := rpmbuild.SourceRequest{
		Request: rpmbuild.Request{Spec: v.Spec, Arch: v.Arch(), Time: p.request.Release.BuildTime(v.Component), FolderSource: given.FolderSource},
		Secrets: map[string]string{},
	}
	for _, name := range v.Workspace.Config.PassEnv {
		req.Secrets[name] = process.Getenv(v.Workspace.Options.Spec.Env, name)
	}
	req.Readings, req.OneArch = readings(v, given)
	name := strings.TrimSpace("srpm " + v.Package() + " " + v.Dist)
	if req.OneArch {
		name += " " + v.Arch().Go
	}
	return shown(p, name, func() (graph.Work[rpmbuild.Source], error) {
		served := slices.DeleteFunc(slices.Clone(variants), func(other read.Variant) bool {
			return other != v && (other.Dist != v.Dist || len(req.Readings) == 1)
		})
		afterInstall, err := p.afterInstall(served)
		if err != nil {
			return nil, err
		}
		items := given.All()
		contents, err := p.files(items)
		return func(ctx context.Context) (rpmbuild.Source, error) {
			files, err := contents(ctx)
			if err != nil {
				return rpmbuild.Source{}, err
			}
			inputs := make([]rpmbuild.Input, len(items))
			for i, item := range items {
				inputs[i] = rpmbuild.Input{Name: item.Name, Mode: item.Mode, Link: item.Link, File: files[i]}
			}
			req.AfterInstall = afterInstall()
			req.Sources = inputs[:len(given.Sources)]
			req.Folder = inputs[len(given.Sources):]
			return rpmbuild.PackSource(ctx, p.request.Cache, req)
		}, err
	})
}

// afterInstall plans what tells which optional steps the variants' RPMs took. For one that is reused, its record does.
func (p *Plan) afterInstall(variants []read.Variant) (func() []string, error) {
	var steps []string
	var runs []*graph.Node[specRun]
	for _, v := range variants {
		if !p.packs(v) {
			steps = append(steps, p.request.Reused.AfterInstall[v]...)
			continue
		}
		run, err := p.runSpec(v)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return func() []string {
		for _, run := range runs {
			steps = append(steps, run.Value().AfterInstall...)
		}
		return steps
	}, nil
}

// readings returns the spec for every architecture that it allows, whatever this build
// is for, so that every build gives the same source RPM. Where they need different
// sources, it returns the variant's alone, and oneArch.
func readings(v read.Variant, given read.RPM) (all []rpmbuild.Reading, oneArch bool) {
	own := rpmbuild.Reading{Arch: v.Arch(), Spec: v.Spec}
	if v.Spec.Main().Tag("buildarch") == "noarch" {
		return []rpmbuild.Reading{own}, false
	}
	for _, arch := range spec.Arches {
		s, err := v.Spec.On(arch)
		usable := err == nil && s.Unsupported == nil && s.BuildsFor(arch) // A spec may refuse an architecture with %{error:}.
		switch {
		case arch == own.Arch:
			if usable {
				own.Spec = s
			}
			all = append(all, own)
		case usable:
			all = append(all, rpmbuild.Reading{Arch: arch, Spec: s})
		}
	}
	carries := slices.ContainsFunc(given.Sources, func(item read.Item) bool { return item.Image != "" })
	differs := func(r rpmbuild.Reading) bool { return !sameSources(r.Spec, own.Spec) }
	if len(all) > 1 && (carries || slices.ContainsFunc(all, differs)) {
		return []rpmbuild.Reading{own}, true
	}
	return all, false
}

func sameSources(a, b *spec.Spec) bool {
	sameText := func(a, b spec.Source) bool { return a.Text == b.Text }
	return a.Main().EVR() == b.Main().EVR() && read.ReadsSourceDir(a) == read.ReadsSourceDir(b) &&
		slices.EqualFunc(slices.Concat(a.Sources, a.Patches), slices.Concat(b.Sources, b.Patches), sameText)
}

// addSourceRPM gives a build its source RPM, if that is wanted and the spec has packages.
func (p *Plan) addSourceRPM(build *plannedBuild, variants []read.Variant) (err error) {
	if v := build.variant; p.request.SourceRPMs && v.HasFiles() {
		build.source, err = p.sourceRPM(p.request.Release.FirstIfNoarch(v), variants)
	}
	return err
}
