// Package check judges a release by the table of rules, and boots it. A build is
// judged by the files in its RPMs and layers, and a workspace by its inputs.
package check

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/changes"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/releases/skew"
	"github.com/caasrel/caasrel/spec/rpm/braces"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Request says how to judge, and what with.
type Request struct {
	Site deploy.Site
	// SiteIsGiven is set if Site has an inventory or variables of the user's.
	SiteIsGiven bool
	// Kubernetes replaces the shipped version.
	Kubernetes string
	Strict     bool
	// ListUnchecked is for whoever prints the report.
	ListUnchecked bool
	// From, if not nil, is the release that a workspace will be installed over.
	From []skew.Component

	// These get and run the release's programs.
	Sources read.Sources
	Cache   *store.Store
	Scratch string
}

// Refusal returns a report's errors, or nil if it has none.
func Refusal(report rules.Report) error {
	var errs []error
	for _, f := range report.Findings {
		if f.Severity == rules.Error && f.Waived == "" {
			errs = append(errs, problem.Pos{File: f.File, Line: f.Line}.Errorf("[%s] %s\n    %s", f.Rule, f.Message, f.Consequence).Hint("%s", f.Fix))
		}
	}
	return errors.Join(errs...)
}

func waiversOf(w *workspace.Workspace) (waivers []rules.Waiver, err error) {
	for _, waiver := range w.Config.Waive {
		rule := strings.ToLower(waiver.Rule)
		if !slices.Contains(rules.Names(), rule) {
			return nil, waiver.Pos.Errorf("there is no rule %q", waiver.Rule).Hint("%s", problem.Suggest(rule, rules.Names()))
		}
		if _, err := braces.Expand(waiver.File); err != nil {
			return nil, problem.Locate(err, waiver.Pos)
		}
		waivers = append(waivers, rules.Waiver{Rule: rule, File: waiver.File, Reason: waiver.Reason})
	}
	return waivers, nil
}

// describe starts a subject with what the descriptions alone show: requirements, followers and pins.
func describe(w *workspace.Workspace, components []*workspace.Component, req Request) (rules.Subject, error) {
	waivers, err := waiversOf(w)
	if err != nil {
		return rules.Subject{}, err
	}
	subject := rules.Subject{Strict: req.Strict, Kubernetes: req.Kubernetes, Waivers: waivers}
	for _, c := range components {
		unmet, err := w.Unmet(c)
		if err != nil {
			return subject, err
		}
		for _, err := range unmet {
			subject.Unmet = append(subject.Unmet, err)
		}
		subject.Pins = append(subject.Pins, w.CheckPins(c)...)
	}
	return subject, nil
}

// Descriptions refuses components whose descriptions do not agree, before any work.
func Descriptions(ctx context.Context, w *workspace.Workspace, components []*workspace.Component) error {
	subject, err := describe(w, components, Request{})
	if err != nil {
		return err
	}
	return Refusal(rules.Run(ctx, subject))
}

// Workspace judges components without building them. With since, it also finds
// the bumps that were forgotten.
func Workspace(ctx context.Context, text *render.Text, components []*workspace.Component, since *changes.Report, req Request) (rules.Report, error) {
	subject, err := describe(text.Workspace, components, req)
	if err != nil {
		return rules.Report{}, err
	}
	tree, err := text.Tree()
	if err != nil {
		return rules.Report{}, err
	}
	if subject.View, err = tree.Observe(req.Site, render.FilesOf(tree, components), false); err != nil {
		return rules.Report{}, err
	}
	subject.View.Unchecked = append(subject.View.Unchecked, text.Unlisted...)
	for _, c := range components {
		if since == nil {
			break
		}
		if err := since.Forgotten(c); err != nil {
			subject.Forgotten = append(subject.Forgotten, err)
		} else if err := since.Of(c).Err; err != nil {
			subject.View.Unchecked = append(subject.View.Unchecked, "whether "+c.Name+" needs a bump: "+err.Error())
		}
	}
	if req.From != nil {
		addUpgrade(&subject, req.From, text.Workspace, tree)
	}
	subject.Texts = inputTexts(text, components)
	subject.Known = redact.OfPassed(text.Workspace.Options.Spec.Env, text.Workspace.Config.PassEnv)
	addRelease(&subject, text, nil, newPrograms(req, text, nil))
	return rules.Run(ctx, subject), context.Cause(ctx)
}

// inputTexts yields all that the components' scripts and images are given.
func inputTexts(text *render.Text, components []*workspace.Component) func(func(string, []byte) bool) {
	return func(yield func(string, []byte) bool) {
		for _, c := range components {
			for _, item := range text.Items[c.Name] {
				name, data := inputText(text, item)
				if data != nil && !yield(name, data) {
					return
				}
			}
		}
	}
}

func inputText(text *render.Text, item read.Item) (name string, data []byte) {
	if t := item.Template; t != nil {
		i := slices.IndexFunc(text.Files, func(f deploy.File) bool { return f.Name == t.Output })
		return t.Path, []byte(text.Files[i].Text)
	}
	if info, err := os.Stat(item.Path); err == nil && item.Mode.IsRegular() && info.Size() <= render.MaxText {
		data, _ = os.ReadFile(item.Path) // A build reports a file that cannot be read.
	}
	return item.Path, data
}

// Files judges manifests, templates or variables files, each by itself. text is
// nil outside a workspace.
func Files(ctx context.Context, text *render.Text, paths []string, req Request) (rules.Report, error) {
	common := rules.Subject{Strict: req.Strict, Kubernetes: req.Kubernetes}
	var shipped *deploy.Tree
	if text != nil {
		var err error
		if common, err = describe(text.Workspace, nil, req); err != nil {
			return rules.Report{}, err
		}
		if shipped, err = text.Tree(); err != nil {
			return rules.Report{}, err
		}
	}
	var reports []rules.Report
	for _, path := range paths {
		tree, f, err := render.FindFile(shipped, path)
		if err != nil {
			return rules.Report{}, err
		}
		subject := common
		if subject.View, err = tree.Observe(req.Site, []*deploy.File{f}, true); err != nil {
			return rules.Report{}, err
		}
		subject.Texts = func(yield func(string, []byte) bool) { yield(f.Path, []byte(f.Source)) }
		if text != nil {
			addRelease(&subject, text, nil, newPrograms(req, text, nil))
			subject.Versions = nil
			subject.Binaries = nil
		}
		reports = append(reports, rules.Run(ctx, subject))
	}
	return rules.Join(reports), context.Cause(ctx)
}

// Packed judges what a build packed. A file that a spec is given but does not
// install, such as a test's fixture, stops no release.
func Packed(ctx context.Context, contents *Contents, req Request) (rules.Report, error) {
	text := contents.text
	common, err := describe(text.Workspace, contents.artifacts.Wanted.Components, req)
	if err != nil {
		return rules.Report{}, err
	}
	programs := newPrograms(req, text, contents)
	var reports []rules.Report
	for i, system := range contents.systems {
		subject := common
		if subject.View, err = system.tree.Observe(req.Site, system.packed, false); err != nil {
			return rules.Report{}, err
		}
		subject.View.Unchecked = append(subject.View.Unchecked, text.Unlisted...)
		if i == 0 {
			subject.Texts = contents.texts
			subject.Known = contents.secrets
			if subject.Leaks, err = contents.findLeaks(ctx, req); err != nil {
				return rules.Report{}, err
			}
			judged, err := contents.judgeArtifacts(ctx, req)
			if err != nil {
				return rules.Report{}, err
			}
			subject.Defects = judged.defects
			subject.View.Unchecked = append(subject.View.Unchecked, judged.unchecked...)
		}
		addRelease(&subject, text, contents.artifacts.Digests(), programs)
		reports = append(reports, rules.Run(ctx, subject))
	}
	return rules.Join(reports), context.Cause(ctx)
}

// addRelease adds the release's images, versions and programs.
func addRelease(subject *rules.Subject, text *render.Text, digests map[string]string, programs *programs) {
	versionInURL := regexp.MustCompile(`/v?(1\.\d+\.\d+[^/]*)/`)
	subject.Images = map[string]string{}
	shipped := ""
	for _, c := range text.Workspace.Components {
		for _, image := range c.Manifest.Images {
			subject.Images[image.Name] = digests[image.Name]
		}
		isKubernetes := skew.Product(c.Name) == "Kubernetes"
		if isKubernetes {
			shipped = cmp.Or(shipped, c.Semver())
		}
		for _, item := range text.Items[c.Name] {
			v := rules.Version{Program: path.Base(item.Name), Pos: item.Pos}
			if v.Program == "etcd" && skew.Product(c.Name) == "etcd" {
				v.Version = c.Semver()
				subject.Binaries = append(subject.Binaries, v)
			}
			if v.Program == "etcd" || v.Program != "kubectl" && !slices.Contains(deploy.Programs(), v.Program) {
				continue
			}
			if m := versionInURL.FindStringSubmatch(item.URL); m != nil {
				v.Version = m[1]
			} else if isKubernetes || c.Name == v.Program {
				v.Version = c.Semver()
			} else {
				continue
			}
			subject.Versions = append(subject.Versions, v)
			if v.Program == "kube-apiserver" {
				shipped = v.Version
			}
		}
	}
	subject.Kubernetes = cmp.Or(subject.Kubernetes, shipped)
	commands := subject.View.Commands
	subject.Binaries = slices.Concat(subject.Binaries, subject.Versions, imageVersions(text.Workspace, commands))
	subject.Accepts = func(ctx context.Context, program string, args ...string) (string, error) {
		return programs.ask(ctx, commands, program, args...)
	}
	subject.Usage = func(ctx context.Context, program string) (string, error) {
		return programs.ask(ctx, commands, program, "--help")
	}
}
