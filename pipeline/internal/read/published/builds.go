package published

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

func (f *finder) describeBuild(ctx context.Context, v read.Variant) (*Build, error) {
	inputs, err := f.inputsOf(ctx, v)
	if err != nil {
		return nil, err
	}
	digest, named, err := inputs.Named()
	return &Build{Inputs: inputs, Digest: digest, named: named}, err
}

// RPMNames returns the files that the spec's packages will be.
func (b *Build) RPMNames() (names []string) {
	for _, pkg := range b.Spec.Packages {
		if pkg.Files == nil {
			continue
		}
		arch := b.Arch().RPM
		if pkg.Tag("buildarch") == "noarch" {
			arch = "noarch"
		}
		names = append(names, pkg.Name+"-"+pkg.Tag("version")+"-"+pkg.Tag("release")+"."+arch+".rpm")
	}
	if len(names) == 0 && b.HasFiles() {
		evr := b.Spec.Main().EVR()
		names = []string{b.Package() + "-" + evr.Version + "-" + evr.Release + "." + b.Arch().RPM + ".rpm"}
	}
	return names
}

// Entry returns the build as a record has it, less all that is known only once it is made.
func (b *Build) Entry() releases.Build {
	return releases.Build{Dist: b.Dist, Arch: b.Arch().Go, Release: b.Spec.Main().EVR().Release, InputsV2: b.Digest, NamedInputs: b.named}
}

// findBuilds reports every conflict, not only the first.
func (f *finder) findBuilds(ctx context.Context, found *Found) error {
	refusals, err := parallel.Map(ctx, found.Builds, func(ctx context.Context, b *Build) (releases.Conflicts, error) {
		err := f.findBuild(ctx, b)
		if conflicts, refused := errors.AsType[releases.Conflicts](err); refused {
			return conflicts, nil
		}
		if err == nil && f.RPMs && b.Match == nil && len(b.RPMNames()) > 0 {
			f.Missing()
		}
		return nil, err
	})
	if conflicts := slices.Concat(refusals...); err == nil && len(conflicts) > 0 {
		return conflicts
	}
	return err
}

func (f *finder) query(b *Build) releases.Query {
	evr := b.Spec.Main().EVR()
	query := releases.Query{
		Component: releases.Component{Name: b.Name, Package: b.Package(), Version: evr.Version, Sources: f.pins(b.URLs)},
		Build:     b.Entry(),
	}
	query.Component.Epoch, _ = strconv.Atoi(evr.Epoch)
	if f.RPMs {
		query.Build.RPMs = b.RPMNames()
	}
	return query
}

// matches returns the published builds with the same inputs. embedded has the
// digests of its images, if the comparison needed them.
func (f *finder) matches(ctx context.Context, b *Build) (matches []releases.Match, embedded map[string]string, err error) {
	query := f.query(b)
	query.DigestV1 = func() (digest string, err error) {
		if embedded, err = f.publishedDigests(ctx, b.Embeds); embedded == nil {
			return "", err
		}
		return b.DigestV1(embedded)
	}
	matches, err = f.History.FindBuild(ctx, query)
	return matches, embedded, err
}

func (f *finder) findBuild(ctx context.Context, b *Build) error {
	matches, embedded, err := f.matches(ctx, b)
	if err != nil || !f.RPMs {
		return err
	}
	for _, m := range matches {
		rpms := RPMsOf(m)
		present, err := parallel.Map(ctx, rpms, func(ctx context.Context, rpm releases.RPM) (bool, error) {
			return m.Release.HasRPM(ctx, rpm, f.Hasher.Cache)
		})
		if err != nil {
			return err
		}
		if slices.Contains(present, false) {
			b.Lost = true
			b.unreused = append(b.unreused, m.Release)
			continue
		}
		if len(rpms) == 0 {
			continue
		}
		trusted, err := f.trusts(m.Release)
		if err != nil {
			return err
		}
		b.Untrusted = !trusted
		if !trusted {
			b.unreused = append(b.unreused, m.Release)
			continue
		}
		if m.Build.InputsV2 == "" {
			m.Build.Embeds = embedded
		}
		b.Match = &m
		b.rpms = f.chunks(m.Release, rpms)
		return f.adopt(b.URLs, m.Component.Sources)
	}
	return nil
}

// publishedDigests returns nil unless each of the images is published under its tag.
func (f *finder) publishedDigests(ctx context.Context, names []string) (map[string]string, error) {
	digests := map[string]string{}
	for _, name := range names {
		_, declared, err := f.Hasher.Release.Workspace().FindImage(name)
		if err != nil {
			return nil, err
		}
		if digests[name], err = f.History.ImageDigest(ctx, name, declared.Tag); digests[name] == "" {
			return nil, err
		}
	}
	return digests, nil
}

// RPMsOf returns the entries of a published build's packages.
func RPMsOf(m releases.Match) (rpms []releases.RPM) {
	for _, rpm := range m.Component.RPMs {
		if rpm.Dist == m.Build.Dist && slices.Contains(m.Build.RPMs, rpm.FileName()) {
			rpms = append(rpms, rpm)
		}
	}
	return rpms
}

func (f *finder) chunks(from *releases.Release, rpms []releases.RPM) (all []read.PublishedRPM) {
	for _, rpm := range rpms {
		all = append(all, read.PublishedRPM{FileName: rpm.FileName(), Chunks: Checked(f.Hasher.Cache, from.Chunks(rpm))})
	}
	return all
}

// Checked has the small chunks read by way of the cache, which checks their
// digests. A large file is checked when it is extracted.
func Checked(cache *store.Store, chunks []oci.Blob) rpmchunk.RPM {
	for i, chunk := range chunks {
		if chunk.MediaType == rpmchunk.FileType {
			chunks[i] = chunk.Cached(cache)
		} else {
			chunks[i] = chunk.Through(cache)
		}
	}
	return chunks
}
