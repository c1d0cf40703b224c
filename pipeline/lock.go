package pipeline

import (
	"context"
	"path"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Lock fetches and pins the components' remote sources, so that a build can then
// run offline. With update, it takes whatever they hold now.
func (s *Session) Lock(ctx context.Context, components []*workspace.Component, update bool) error {
	type remote struct {
		variant
		source string
	}
	var remotes []remote
	for _, c := range components {
		variants, err := s.variants(c)
		if err != nil {
			return err
		}
		for _, v := range variants {
			urls, bases := v.Remotes()
			for _, source := range append(urls, bases...) {
				if remotes = append(remotes, remote{v, source}); update {
					s.Sources.Lock.Forget(redact.WithoutSecrets(source))
				}
			}
		}
	}
	if err := each(ctx, remotes, func(ctx context.Context, r remote) error {
		err := progress.Do(ctx, "fetch "+path.Base(redact.URLs(r.source)), func(ctx context.Context) error { return s.prefetch(ctx, r.source, r.arch().Go) })
		return problem.Locate(err, r.Spec.Main().Pos)
	}); err != nil {
		return err
	}
	if len(components) == len(s.Workspace().Components) {
		s.pruneLock()
	}
	return s.Sources.Lock.Save()
}

func (s *Session) prefetch(ctx context.Context, source, arch string) error {
	if workspace.IsURL(source) {
		_, err := s.Sources.File(ctx, source)
		return err
	}
	base, err := s.Sources.Base(ctx, source, arch)
	for i := 0; err == nil && i < len(base.Layers); i++ {
		_, err = base.Layers[i].Keep(ctx, s.Cache)
	}
	return err
}

// pruneLock drops the pins that no component uses, on any architecture.
func (s *Session) pruneLock() {
	var wanted []string
	for _, arch := range spec.Arches {
		w, err := s.Workspace().With(func(o *workspace.Options) { o.Spec.Arch = arch })
		if err != nil {
			continue // A spec may refuse an architecture outright.
		}
		for _, c := range w.All() {
			urls, bases := c.Remotes()
			for _, source := range append(urls, bases...) {
				wanted = append(wanted, redact.WithoutSecrets(source))
			}
		}
	}
	s.Sources.Lock.Keep(func(source string) bool { return slices.Contains(wanted, source) })
}
