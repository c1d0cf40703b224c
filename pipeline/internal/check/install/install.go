// Package install rehearses what a host does with a release: a build root's dnf installs,
// upgrades and removes its RPMs, with their scriptlets, in the sandbox.
package install

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/check/smoke"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
	"github.com/caasrel/caasrel/pipeline/internal/read"
)

// Input is one distribution's part of a release.
type Input struct {
	Dist  string
	Root  *buildroot.Root
	Repos buildroot.Repos
	// RPMs are the release's, and Earlier those of the one to upgrade from, if any.
	RPMs, Earlier []read.PublishedRPM
	Scratch       string
}

// rehearsal is one run of Run.
type rehearsal struct {
	Input
	// dir has the repositories of both releases, and what dnf downloads.
	dir          string
	now, earlier repository
	// preinstalled has the full name of each package that the root comes with, by its name.
	preinstalled map[string][]string
	steps        []smoke.Step
}

// Run returns the steps that passed.
func Run(ctx context.Context, in Input) (steps []smoke.Step, err error) {
	r := &rehearsal{Input: in}
	if r.dir, err = os.MkdirTemp(in.Scratch, "install"); err != nil {
		return nil, err
	}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	if r.preinstalled, err = installedIn(ctx, r.Root); err != nil {
		return nil, err
	}
	if err := r.eachSet(ctx, r.now, "install", r.remove); err != nil {
		return nil, err
	}
	err = r.eachSet(ctx, r.earlier, "install the earlier release", r.upgrade)
	return r.steps, err
}

func (r *rehearsal) step(ctx context.Context, name string, work func(context.Context) error) error {
	name += " on " + r.Dist
	began := time.Now()
	if err := progress.Do(ctx, name, work); err != nil {
		return problem.New("cannot %s: %w", name, err)
	}
	r.steps = append(r.steps, smoke.Step{Name: name, Seconds: float64(time.Since(began).Milliseconds()) / 1000})
	return nil
}

// eachSet installs as many of a release's packages as fit together, and goes on with next. It then
// starts again from the bare root with the rest, so that each of several alternatives has its turn.
func (r *rehearsal) eachSet(ctx context.Context, release repository, name string, next func(context.Context, *buildroot.Root) error) error {
	pending := slices.Clone(release.packages)
	for title := name; len(pending) > 0; title = name + ", with " + pending[0].name + "," {
		var root *buildroot.Root
		err := r.step(ctx, title, func(ctx context.Context) (err error) {
			root, pending, err = r.installSome(ctx, release, pending)
			return err
		})
		if err != nil {
			return err
		}
		if err := next(ctx, root); err != nil || len(pending) == 0 {
			return err
		}
	}
	return nil
}

// installSome installs at least one of the packages, and returns those that dnf left out.
func (r *rehearsal) installSome(ctx context.Context, release repository, packages []rpm) (root *buildroot.Root, rest []rpm, err error) {
	args := []string{"install", "--allowerasing", "--skip-broken"}
	for _, p := range packages {
		args = append(args, p.fullName())
	}
	if root, err = r.fetchAndRun(ctx, r.Root, release, args); err != nil {
		return nil, nil, err
	}
	installed, err := installedIn(ctx, root)
	if err != nil {
		return nil, nil, err
	}
	rest = slices.DeleteFunc(slices.Clone(packages), func(p rpm) bool { return slices.Contains(installed[p.name], p.fullName()) })
	if len(rest) < len(packages) {
		return root, rest, nil
	}
	// With no leave to skip it, dnf says what the package lacks.
	root, err = r.fetchAndRun(ctx, r.Root, release, []string{"install", "--allowerasing", packages[0].fullName()})
	return root, rest[1:], err
}

// upgrade takes a root that has the earlier release.
func (r *rehearsal) upgrade(ctx context.Context, root *buildroot.Root) error {
	err := r.step(ctx, "upgrade", func(ctx context.Context) error {
		installed, err := installedIn(ctx, root)
		if err != nil {
			return err
		}
		old := r.earlier.among(installed)
		edited, settings, err := editSettings(ctx, root, old)
		if err != nil {
			return err
		}
		if root, err = r.fetchAndRun(ctx, edited, r.now, append([]string{"upgrade", "--best"}, names(old)...)); err != nil {
			return err
		}
		if installed, err = installedIn(ctx, root); err != nil {
			return err
		}
		for _, p := range r.now.packages {
			if have := installed[p.name]; len(have) > 0 && !slices.Contains(have, p.fullName()) && slices.Contains(names(old), p.name) {
				return problem.New("dnf keeps %s, and does not take %s", strings.Join(have, ", "), p.fullName()).Hint("raise its version above the earlier one")
			}
		}
		return checkSettings(ctx, root, settings, r.now.among(installed))
	})
	if err != nil {
		return err
	}
	return r.remove(ctx, root)
}

// remove leaves what the root came with, since its dnf may need that.
func (r *rehearsal) remove(ctx context.Context, root *buildroot.Root) error {
	return r.step(ctx, "remove the packages", func(ctx context.Context) error {
		installed, err := installedIn(ctx, root)
		if err != nil {
			return err
		}
		ours := names(slices.Concat(r.now.among(installed), r.earlier.among(installed)))
		ours = slices.DeleteFunc(ours, func(name string) bool { return len(r.preinstalled[name]) > 0 })
		if len(ours) == 0 {
			return nil
		}
		args := slices.Concat([]string{"dnf", "--assumeyes", "--disablerepo=*", "--setopt=clean_requirements_on_remove=0", "remove"}, ours)
		_, err = r.run(ctx, root, buildroot.Command{Args: args}, true)
		return err
	})
}
