package pipeline

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/spec/workspace"
)

func holdsSecret(data []byte) bool { return len(rules.Secrets("", data)) > 0 }

// secrets scans all that the components' scripts and images are given.
func (s *Shipped) secrets(components []*workspace.Component) (found []text) {
	for _, c := range components {
		for _, item := range s.items[c] {
			if item.Template != nil {
				found = append(found, text{item.Template.Path, []byte(s.Find(item.Template.Output).Text)})
			} else if info, err := os.Stat(item.Path); err == nil && item.Mode.IsRegular() && info.Size() <= rpmbuild.MaxScreened {
				data, _ := os.ReadFile(item.Path)
				if holdsSecret(data) {
					found = append(found, text{item.Path, data})
				}
			}
		}
	}
	return found
}

// checkMade checks what was really packed. A file that a spec is given but does
// not install, such as a test's fixture, stops no release.
func (s *Session) checkMade(ctx context.Context, made *Made, how Checking) (*Shipped, error) {
	shipped, err := s.Shipped(made.digests())
	if err != nil {
		return nil, err
	}
	packed := map[string]bool{}
	scan := func(name string, f store.File) {
		data, _ := f.Bytes()
		if holdsSecret(data) {
			how.texts = append(how.texts, text{shipped.origin(ctx, f, name), data})
		}
	}
	for _, rpm := range made.RPMs {
		for _, f := range rpm.Files {
			if packed[path.Base(f.Path)], packed[f.Digest] = true, true; f.Flagged {
				kept, _ := s.Cache.Get(f.Digest)
				scan(rpm.FileName()+":"+f.Path, kept)
			}
		}
	}
	for _, image := range made.Images {
		for _, part := range image.Parts {
			for _, f := range part.Files {
				if packed[f.Content.Digest] = true; f.Content.Size > 0 && f.Content.Size <= rpmbuild.MaxScreened {
					scan(image.Name+":"+f.Path, f.Content)
				}
			}
		}
	}
	components := made.Wants.Components
	files := slices.DeleteFunc(slices.Clone(shipped.Files), func(f *deploy.File) bool {
		own := slices.Contains(workspace.Names(components), f.Component)
		return !packed[store.Digest([]byte(f.Text))] && (!own || !packed[path.Base(f.Name)] && (made.Wants.RPMs || f.Role == nil))
	})
	report, err := s.judge(ctx, shipped, components, files, made.digests(), how)
	for _, f := range report.Findings {
		if at := (problem.Pos{File: f.File, Line: f.Line}); f.Waived != "" {
			progress.Notef(ctx, "waived: %s: [%s] %s (%s)", at, f.Rule, f.Message, f.Waived)
		} else if f.Severity != "error" {
			progress.Notef(ctx, "warning: %s: [%s] %s", at, f.Rule, f.Message)
		}
	}
	for _, why := range report.Unchecked {
		progress.Notef(ctx, "not checked: %s", why)
	}
	return shipped, cmp.Or(err, Refusal(report))
}

// origin returns the workspace's file that has a packed file's content, or else otherwise.
func (s *Shipped) origin(ctx context.Context, packed store.File, otherwise string) string {
	for _, f := range s.Files {
		if store.Digest([]byte(f.Text)) == packed.Digest {
			return f.Path
		}
	}
	for _, items := range s.items {
		for _, item := range items {
			if info, err := os.Stat(item.Path); err == nil && info.Size() == packed.Size {
				if f, _ := store.HashOnce(ctx, item.Path); f.Digest == packed.Digest {
					return item.Path
				}
			}
		}
	}
	return otherwise
}
