package rpmbuild

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
	"github.com/caasrel/caasrel/spec"
)

// Answer is how a build root reads a spec.
type Answer struct {
	Name, Version, Release string
	Sources                map[string]string
	BuildRequires          []string
	// Generates is set if it has a %generate_buildrequires section.
	Generates bool
}

func always[T any](T) bool { return true }

// Ask has the root's rpmspec read the spec.
func Ask(ctx context.Context, cache *store.Store, scratch string, req RootRequest) (Answer, error) {
	return cachedInRoot(ctx, cache, scratch, req, "rpmspec", always, func(b *rootBuild) (Answer, error) {
		var text strings.Builder
		command := b.command("rpmspec", "--parse", b.specPath())
		command.Stdout = &text
		said, err := b.root.Run(ctx, command)
		if err := b.refuseGit(said); err != nil {
			return Answer{}, err
		}
		if err != nil {
			return Answer{}, b.explain("rpmspec", err)
		}
		s, err := spec.ParseExpanded(b.Spec.Path, text.String())
		if err != nil {
			return Answer{}, err
		}
		main := s.Main()
		answer := Answer{Name: main.Name, Version: main.Tag("version"), Release: main.Tag("release"), Sources: s.SourceTags()}
		// rpmspec 4.18 leaves out the heading that follows %prep.
		answer.Generates = s.Has("generate_buildrequires") || b.Spec.Has("generate_buildrequires")
		for _, d := range s.BuildRequires {
			answer.BuildRequires = append(answer.BuildRequires, d.String())
		}
		return answer, nil
	})
}

// refuseGit stops at a %( ) that gave a value in the workspace, and would silently give none in the root.
func (b *rootBuild) refuseGit(said []string) error {
	lacks := regexp.MustCompile(`not a git repository|\bgit: (command )?not found|No such file or directory`)
	line := slices.IndexFunc(said, lacks.MatchString)
	if line < 0 {
		return nil
	}
	for _, taken := range b.Spec.Outside() {
		words := strings.Fields(strings.TrimPrefix(taken.Name, "%("))
		if strings.HasPrefix(taken.Name, "%(") && taken.Value != "" && len(words) > 0 && strings.Contains(said[line]+" ", words[0]) {
			return problem.New("%.60s needs the workspace, which the build root does not have%s", b.Hidden.Mask(taken.Name), b.shown(process.Excerpt(said[line:line+1]))).
				Hint("make the file a Source, or pass the value with -D")
		}
	}
	return nil
}

// missingBuildRequires is rpmbuild's status once it has listed the generated BuildRequires.
const missingBuildRequires = 11

// Generated runs %prep and %generate_buildrequires, and returns all BuildRequires.
func Generated(ctx context.Context, cache *store.Store, scratch string, req RootRequest) ([]string, error) {
	return cachedInRoot(ctx, cache, scratch, req, "rpmbuild -br", always, func(b *rootBuild) (all []string, err error) {
		_, err = b.root.Run(ctx, b.command("rpmbuild", "-br", b.specPath()))
		if failure, ok := errors.AsType[*buildroot.Failure](err); err != nil && (!ok || failure.Code != missingBuildRequires) {
			return nil, b.explain("rpmbuild", err)
		}
		files, err := b.written(ctx)
		if err != nil {
			return nil, err
		}
		var listed strings.Builder
		command := b.command("rpm", "--query", "--requires", "--package")
		command.Stdout = &listed
		for _, file := range files {
			command.Args = append(command.Args, outputDir+"/"+filepath.Base(file.Path))
		}
		if _, err := b.root.Run(ctx, command); err != nil {
			return nil, b.explain("rpm", err)
		}
		for line := range strings.Lines(listed.String()) {
			if !strings.HasPrefix(line, "rpmlib(") {
				all = append(all, strings.TrimSpace(line))
			}
		}
		return all, nil
	})
}
