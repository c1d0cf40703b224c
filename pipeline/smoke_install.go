package pipeline

import (
	"context"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/check/install"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// distsByRoot splits the release's distributions by whether they have a build root.
func (in *inputs) distsByRoot() (with, without []string) {
	for _, w := range in.Workspaces {
		if _, hasRoot := w.Config.BuildRoots[w.Options.Dist]; hasRoot {
			with = append(with, w.Options.Dist)
		} else {
			without = append(without, w.Options.Dist)
		}
	}
	return slices.Compact(with), slices.Compact(without)
}

// installs reports whether the release has RPMs that a build root can install on this machine.
func (in *inputs) installs() bool {
	with, _ := in.distsByRoot()
	isHere := func(w *workspace.Workspace) bool { return w.Options.Spec.Arch == spec.HostArch() }
	return len(with) > 0 && slices.ContainsFunc(in.Workspaces, isHere)
}

// rehearseInstall has each build root install the packed release. from, if set, has been verified.
func rehearseInstall(ctx context.Context, in *inputs, artifacts *pack.Artifacts, from *releases.Release) (result SmokeResult, err error) {
	with, without := in.distsByRoot()
	if len(without) > 0 {
		progress.Notef(ctx, "not installed: there is no build root for %s", strings.Join(without, ", "))
	}
	upgrades := false
	for _, dist := range with {
		input, err := in.installInput(ctx, dist, artifacts)
		if err != nil {
			return result, err
		}
		if from != nil {
			for _, rpms := range in.rpmsByComponent(from, dist) {
				input.Earlier = append(input.Earlier, rpms...)
			}
			slices.SortFunc(input.Earlier, byFileName)
			if len(input.Earlier) == 0 {
				progress.Notef(ctx, "not upgraded: %s has no RPMs for %s", from.Path, dist)
			}
		}
		steps, err := install.Run(ctx, input)
		if err != nil {
			return result, err
		}
		result.Steps = append(result.Steps, steps...)
		upgrades = upgrades || len(input.Earlier) > 0
	}
	if from != nil && !upgrades {
		return result, problem.In(from.Path, "the release has no RPMs for %s on %s", strings.Join(with, " or "), spec.HostArch().RPM).
			Hint("give --from the record of a release for the same distributions")
	}
	return result, nil
}

func byFileName(a, b read.PublishedRPM) int { return strings.Compare(a.FileName, b.FileName) }

func (in *inputs) installInput(ctx context.Context, dist string, artifacts *pack.Artifacts) (input install.Input, err error) {
	input = install.Input{Dist: dist, Scratch: in.scratch}
	if input.RPMs, err = in.packedRPMs(dist, artifacts); err != nil {
		return input, err
	}
	root := in.Workspace().Config.BuildRoots[dist]
	if input.Repos, err = in.rootLocker().Repos(root); err != nil {
		return input, err
	}
	image, err := in.rootImage(ctx, root.Image)
	if err != nil {
		return input, problem.Locate(err, root.Pos)
	}
	input.Root, err = buildroot.Unpack(ctx, in.cache, in.scratch, root.Image, image)
	return input, err
}

// rootImage leaves the lock as it is: a root that builds nothing is no input of the release.
func (in *inputs) rootImage(ctx context.Context, reference string) (*images.Artifact, error) {
	fetcher := in.sources
	if fetcher.Pin(reference) == "" {
		unsaved, err := sources.ReadLock(in.Workspace().Path(workspace.LockName))
		if err != nil {
			return nil, err
		}
		fetcher = &sources.Fetcher{Workspace: in.Workspace(), Release: in.Release, Lock: unsaved, Cache: in.cache, Client: in.sources.Client}
	}
	return fetcher.RootImage(ctx, reference, spec.HostArch().Go)
}

// packedRPMs returns a distribution's packages for this machine, each once.
func (in *inputs) packedRPMs(dist string, artifacts *pack.Artifacts) (all []read.PublishedRPM, err error) {
	for _, build := range artifacts.Builds {
		if build.Dist != dist {
			continue
		}
		all = append(all, build.Reused...)
		for _, rpm := range build.RPMs {
			chunks, err := rpm.Chunks(in.cache, nil)
			if err != nil {
				return nil, err
			}
			all = append(all, read.PublishedRPM{FileName: rpm.FileName(), Chunks: chunks})
		}
	}
	all = slices.DeleteFunc(all, func(rpm read.PublishedRPM) bool { return !isForHost(rpm.FileName) })
	slices.SortStableFunc(all, byFileName)
	return slices.CompactFunc(all, func(a, b read.PublishedRPM) bool { return a.FileName == b.FileName }), nil
}

func isForHost(rpmFile string) bool {
	return strings.HasSuffix(rpmFile, ".noarch.rpm") || strings.HasSuffix(rpmFile, "."+spec.HostArch().RPM+".rpm")
}
