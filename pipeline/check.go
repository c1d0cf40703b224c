package pipeline

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Checking says how to check.
type Checking struct {
	Site deploy.Site
	// Kubernetes replaces the shipped version.
	Kubernetes string
	Strict     bool
	// Forgotten are the forgotten bumps to report.
	Forgotten []error
	texts     []text
}

// text is a file to search for secrets.
type text struct {
	path string
	data []byte
}

func yieldTexts(texts []text) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, t := range texts {
			if !yield(t.path, t.data) {
				return
			}
		}
	}
}

// Refusal returns a report's errors, or nil if it has none.
func Refusal(report rules.Report) error {
	var errs []error
	for _, f := range report.Findings {
		if f.Severity == "error" && f.Waived == "" {
			errs = append(errs, problem.Pos{File: f.File, Line: f.Line}.Errorf("[%s] %s\n    %s", f.Rule, f.Message, f.Consequence).Hint("%s", f.Fix))
		}
	}
	return errors.Join(errs...)
}

// subject starts with what the descriptions alone show: requirements, followers and pins.
func subject(w *workspace.Workspace, components []*workspace.Component, how Checking) (rules.Subject, error) {
	s := rules.Subject{Strict: how.Strict, Forgotten: how.Forgotten, Texts: yieldTexts(how.texts), Kubernetes: how.Kubernetes}
	for _, waiver := range w.Config.Waive {
		rule := strings.ToLower(waiver.Rule)
		if !slices.Contains(rules.Names(), rule) {
			return s, waiver.Pos.Errorf("there is no rule %q", waiver.Rule).Hint("%s", problem.Suggest(rule, rules.Names()))
		}
		s.Waivers = append(s.Waivers, rules.Waiver{Rule: rule, File: waiver.File, Reason: waiver.Reason})
	}
	for _, c := range components {
		unmet, err := w.Unmet(c)
		if err != nil {
			return s, err
		}
		for _, e := range unmet {
			s.Unmet = append(s.Unmet, e)
		}
		s.Pins = append(s.Pins, w.CheckPins(c)...)
	}
	return s, nil
}

// Preconditions refuses components whose descriptions do not agree, before any work.
func Preconditions(ctx context.Context, w *workspace.Workspace, components []*workspace.Component) error {
	s, err := subject(w, components, Checking{})
	if err != nil || len(s.Unmet)+len(s.Pins) == 0 {
		return err
	}
	return Refusal(rules.Run(ctx, s))
}

// Check checks components without building them.
func (s *Session) Check(ctx context.Context, components []*workspace.Component, how Checking) (rules.Report, error) {
	shipped, err := s.Shipped(nil)
	if err != nil {
		return rules.Report{}, err
	}
	how.texts = shipped.secrets(components)
	return s.judge(ctx, shipped, components, shipped.Of(components), nil, how)
}

// CheckFiles checks manifests, templates or variables files, each by itself. s may be nil.
func (s *Session) CheckFiles(ctx context.Context, files []string, how Checking) (rules.Report, error) {
	subj := rules.Subject{Strict: how.Strict, Kubernetes: how.Kubernetes}
	var shipped *Shipped
	var err error
	if s != nil {
		if subj, err = subject(s.Workspace(), nil, how); err == nil {
			shipped, err = s.Shipped(nil)
		}
		if err != nil {
			return rules.Report{}, err
		}
	}
	var reports []rules.Report
	for _, file := range files {
		report, err := s.checkFile(ctx, shipped, file, subj, how.Site)
		if err != nil {
			return report, err
		}
		reports = append(reports, report)
	}
	return rules.Join(reports), nil
}

func (s *Session) checkFile(ctx context.Context, shipped *Shipped, file string, subj rules.Subject, site deploy.Site) (rules.Report, error) {
	tree, f, err := shipped.findFile(file)
	if err != nil {
		return rules.Report{}, err
	}
	if subj.View, err = tree.Observe(site, []*deploy.File{f}, true); err != nil {
		return rules.Report{}, err
	}
	subj.Texts = yieldTexts([]text{{f.Path, []byte(f.Source)}})
	if s != nil {
		s.addRelease(&subj, shipped, nil)
		subj.Versions = nil
	}
	return rules.Run(ctx, subj), context.Cause(ctx)
}

func (s *Session) judge(ctx context.Context, shipped *Shipped, components []*workspace.Component, files []*deploy.File, digests map[string]string, how Checking) (rules.Report, error) {
	subj, err := subject(s.Workspace(), components, how)
	if err != nil {
		return rules.Report{}, err
	}
	if subj.View, err = shipped.Observe(how.Site, files, false); err != nil {
		return rules.Report{}, err
	}
	subj.View.Unchecked = append(subj.View.Unchecked, shipped.unlisted...)
	s.addRelease(&subj, shipped, digests)
	return rules.Run(ctx, subj), context.Cause(ctx)
}

// addRelease adds the release's images, versions and binaries.
func (s *Session) addRelease(subj *rules.Subject, shipped *Shipped, digests map[string]string) {
	w, inURL := s.Workspace(), regexp.MustCompile(`/v?(1\.\d+\.\d+[^/]*)/`)
	subj.Images = map[string]string{}
	shippedVersion := ""
	for _, c := range w.Components {
		for _, image := range c.Manifest.Images {
			subj.Images[image.Name] = digests[image.Name]
		}
		isKubernetes := c.Name == "kubernetes" || c.Name == "hyperkube" || strings.HasSuffix(c.Name, "-kubernetes")
		if isKubernetes {
			shippedVersion = cmp.Or(shippedVersion, c.Semver())
		}
		for _, item := range shipped.items[c] {
			v := rules.Version{Program: path.Base(item.Name), Pos: item.Pos}
			if m := inURL.FindStringSubmatch(item.URL); m != nil {
				v.Version = m[1]
			} else if isKubernetes || c.Name == v.Program {
				v.Version = c.Semver()
			}
			if v.Version != "" && v.Program != "etcd" && (v.Program == "kubectl" || slices.Contains(deploy.Programs(), v.Program)) {
				if subj.Versions = append(subj.Versions, v); v.Program == "kube-apiserver" {
					shippedVersion = v.Version
				}
			}
		}
	}
	subj.Kubernetes = cmp.Or(subj.Kubernetes, shippedVersion)
	asked := &programs{Session: s, shipped: shipped, commands: subj.View.Commands}
	subj.Usage = func(ctx context.Context, program string) (string, error) { return asked.ask(ctx, program, "--help") }
	subj.Accepts = asked.ask
}
