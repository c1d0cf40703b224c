package publish

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/releases"
)

// addSourceRPM adds a build's source RPM, if one was made. One that is published stands.
func (p preparation) addSourceRPM(ctx context.Context, component *releases.Component, build *published.Build) error {
	made := p.packed(build).SourceRPM
	if made == nil {
		return nil
	}
	shared := func(other releases.RPM) bool { return other.Dist == build.Dist && other.FileName() == made.FileName() }
	if slices.ContainsFunc(component.SourceRPMs, shared) {
		return nil
	}
	from, entry, err := p.publishedSourceRPM(ctx, build, made.FileName())
	if err != nil {
		return err
	}
	if from == nil {
		var chunks []images.Blob
		entry, chunks, err = p.sign(ctx, made.Packed)
		if err != nil {
			return err
		}
		entry.Arch = releases.SourceArch
		entry = entry.InDist(build.Dist)
		p.draft.Files[entry.File] = chunks
		component.AddSourceRPM(entry)
		return nil
	}
	if p.Rebuild {
		theirs, err := published.Checked(p.Cache, from.Chunks(entry)).HeaderDigest(ctx)
		if err != nil {
			return err
		}
		if theirs != made.Header.Digest {
			return notRepeatable(build.Component, made.FileName())
		}
	}
	component.AddSourceRPM(p.reuseRPM(from, entry, build.Dist))
	p.reused[entry.Digest] = !p.Rebuild
	return nil
}

// publishedSourceRPM returns no release unless a trusted one has the file, made from the same inputs.
func (p preparation) publishedSourceRPM(ctx context.Context, build *published.Build, fileName string) (*releases.Release, releases.RPM, error) {
	if p.Overwrite {
		return nil, releases.RPM{}, nil
	}
	found, err := p.History.FindSourceRPM(ctx, fileName, build.Entry())
	if err != nil {
		return nil, releases.RPM{}, err
	}
	for _, m := range found {
		if m.Release.DryRun || !m.Release.Trusted(p.keys.trusted...) {
			continue
		}
		present, err := m.Release.HasRPM(ctx, m.RPM, p.Cache)
		if present || err != nil {
			return m.Release, m.RPM, err
		}
	}
	return nil, releases.RPM{}, nil
}
