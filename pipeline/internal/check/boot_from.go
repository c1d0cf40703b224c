package check

import (
	"context"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/check/smoke"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// SmokeOrigin is the verified release that an upgrade starts from.
type SmokeOrigin struct {
	Release *releases.Release
	// RPMs are those that this machine would install, by component.
	RPMs map[string][]read.PublishedRPM
}

// bootable takes the roles from the release's RPMs, and nothing from the workspace.
func (o *SmokeOrigin) bootable(ctx context.Context, req Request) (*smoke.Release, error) {
	var listings []*listing
	for _, c := range o.Release.Components {
		for _, rpm := range o.RPMs[c.Name] {
			listings = append(listings, &listing{
				component: &workspace.Component{Name: c.Name}, name: rpm.FileName, programs: map[string]program{},
				read: func(ctx context.Context, l *listing) error { return l.readRPM(ctx, rpm.Chunks, nil, req.Cache) },
			})
		}
	}
	err := parallel.Each(ctx, listings, func(ctx context.Context, l *listing) error {
		if err := l.read(ctx, l); err != nil {
			return problem.New("%s cannot be read: %w", l.name, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	empty := &render.Text{}
	contents := &Contents{text: empty, origins: newOrigins(empty)}
	s, err := contents.newSystem(listings)
	if err != nil {
		return nil, err
	}
	release, err := bootable(ctx, "unpack the earlier control plane", s, o.image, req)
	return &release, err
}

func (o *SmokeOrigin) image(ctx context.Context, reference string) (*oci.Artifact, error) {
	name, _, _ := strings.Cut(reference, "@")
	if i := strings.LastIndexByte(name, ':'); i > strings.LastIndexByte(name, '/') {
		name = name[:i]
	}
	for more := true; more; _, name, more = strings.Cut(name, "/") {
		_, entry, ok := o.Release.Image(name)
		if !ok {
			continue
		}
		artifact, err := o.Release.Store().Get(ctx, entry.Name, entry.Digest)
		if err != nil {
			return nil, err
		}
		image := artifact.For(spec.HostArch().Go)
		if image == nil {
			return nil, problem.In(o.Release.Path, "%s is not built for %s", name, spec.HostArch().Go).Hint("run smoke on a machine that the release is for")
		}
		return image, nil
	}
	return nil, nil
}
