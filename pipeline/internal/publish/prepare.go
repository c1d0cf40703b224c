package publish

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/sbom"
)

// Prepared is a release that is signed and described, and written nowhere but to the cache.
type Prepared struct {
	draft *releases.Draft
	keys  keySet
	found *published.Found
	// reused has the digest of each RPM and image that was not built.
	reused map[string]bool
}

// Artifact is an RPM or an image of a release.
type Artifact struct {
	// Kind is "rpm" or "image".
	Kind string `json:"kind"`
	// Name is an RPM's path from the output folder, or an image's NAME:TAG.
	Name      string `json:"name"`
	Component string `json:"component"`
	Digest    string `json:"digest"`
	// Reused is set if it was published already, and so was not built.
	Reused bool `json:"reused"`
}

// Artifacts lists the release's RPMs and images.
func (p *Prepared) Artifacts() (all []Artifact) {
	for _, c := range p.draft.Record.Components {
		for _, rpm := range c.AllRPMs() {
			all = append(all, Artifact{"rpm", rpm.File, c.Name, rpm.Digest, p.reused[rpm.Digest]})
		}
		for _, image := range c.Images {
			all = append(all, Artifact{"image", image.Name + ":" + image.Tag, c.Name, image.Digest, p.reused[image.Digest]})
		}
	}
	return all
}

// Digest sums up the release's RPMs and images.
func (p *Prepared) Digest() string { return p.draft.Record.ArtifactsDigest() }

// preparation is one run of Prepare.
type preparation struct {
	*Target
	*Prepared
	artifacts *pack.Artifacts
	digests   map[string]string
	inspector *sbom.Inspector
	// warned has the warnings about SBOMs, which are made again for each destination.
	warned *sync.Map
}

// Prepare does all that can go on beside the checks.
func (t *Target) Prepare(ctx context.Context, found *published.Found, artifacts *pack.Artifacts) (*Prepared, error) {
	k, err := t.openedKeys()
	if err != nil {
		return nil, err
	}
	prepared := &Prepared{draft: releases.NewDraft(t.newRecord(ctx, k)), keys: k, found: found, reused: map[string]bool{}}
	p := preparation{t, prepared, artifacts, artifacts.Digests(), &sbom.Inspector{Cache: t.Cache, Scratch: t.Scratch}, &sync.Map{}}
	if err := p.compareEmbedded(); err != nil {
		return nil, t.Explain(err, found)
	}
	record := p.draft.Record
	for _, c := range t.workspace().Components {
		if p.isTaken(c.Name) {
			continue
		}
		entry, err := p.component(ctx, t.Read.First(c))
		if err != nil {
			return nil, err
		}
		if t.Wanted.Has(c.Name) || len(entry.Images) > 0 {
			record.Components = append(record.Components, entry)
		}
	}
	for _, entry := range found.Taken {
		record.Components = append(record.Components, p.take(entry))
	}
	slices.SortStableFunc(record.Components, func(a, b releases.Component) int { return strings.Compare(a.Name, b.Name) })
	record.SetLacks(t.whole())
	p.prefetch(ctx)
	return prepared, nil
}

func (p preparation) isTaken(component string) bool {
	return slices.ContainsFunc(p.found.Taken, func(c releases.Component) bool { return c.Name == component })
}

// take adds a component as another release has it.
func (p preparation) take(entry releases.Component) releases.Component {
	rpms, taken := entry.RPMs, entry.Images
	entry.RPMs = []releases.RPM{}
	entry.Images = []releases.Image{}
	entry.Rendered = nil
	for _, rpm := range entry.SourceRPMs {
		p.reuseRPM(p.From, rpm, rpm.Dist)
	}
	for _, rpm := range rpms {
		entry.RPMs = append(entry.RPMs, p.reuseRPM(p.From, rpm, rpm.Dist))
	}
	for _, image := range p.artifacts.Images {
		if i := slices.IndexFunc(taken, func(e releases.Image) bool { return e.Name == image.Name }); i >= 0 {
			entry.Images = append(entry.Images, p.reuseImage(p.From.Store(), taken[i], image.Artifact))
		}
	}
	slices.SortFunc(entry.Images, byName)
	return entry
}
