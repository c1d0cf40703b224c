package publish

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// newRecord returns the record less its components.
func (t *Target) newRecord(ctx context.Context, k keySet) *releases.Record {
	w := t.workspace()
	record := &releases.Record{Version: releases.FormatVersion, Name: t.Name, DryRun: t.DryRun}
	if len(w.Values) > 0 {
		record.Values = store.Digest(fmt.Appendf(nil, "%#v", w.Values)) // It prints maps in the order of their keys.
	}
	if t.pushes() {
		record.Registry = t.address
	}
	if k.cosign != nil {
		record.Key = store.Digest(k.cosign.PEM)
	}
	if k.rpm != nil {
		record.RPMKey = string(k.rpm.Public)
	}
	record.RPMsApart = w.Config.StoreRPMs != nil && !*w.Config.StoreRPMs
	repo := git.Repo{Dir: w.Root, Env: t.Env}
	if id, date := repo.Head(ctx); id != "" {
		// What caasrel writes itself leaves the tree clean.
		written := []string{w.Path("dist"), w.Path(workspace.RecordsDir), w.Path(workspace.LockName), w.Path(workspace.ClustersName)}
		written = append(written, w.Options.Exclude...)
		record.Commit = &releases.Commit{ID: id, Date: date, Clean: repo.CleanBut(ctx, written...)}
	}
	return record
}

// component adds a component's artifacts to the draft, and returns its entry.
func (p preparation) component(ctx context.Context, c *workspace.Component) (releases.Component, error) {
	evr := c.Spec.Main().EVR()
	entry := releases.Component{
		Name: c.Name, Package: c.Package(), Version: evr.Version, Release: evr.Release, Tag: c.Tag, Upstream: c.Upstream.Text, Counter: c.Release.Text,
		Inputs: map[string]string{}, Sources: map[string]string{}, RPMs: []releases.RPM{}, Images: []releases.Image{},
	}
	entry.Epoch, _ = strconv.Atoi(evr.Epoch)
	entry.Changelog = changelogOf(c)
	entry.Fixes = fixesOf(ctx, c)
	for _, build := range p.found.Builds {
		if build.Name != c.Name {
			continue
		}
		if err := p.addBuild(ctx, &entry, build); err != nil {
			return entry, err
		}
	}
	for _, image := range p.artifacts.Images {
		if image.Component.Name != c.Name {
			continue
		}
		p.addImage(&entry, image)
		if err := p.addInstallCopies(ctx, image); err != nil {
			return entry, err
		}
	}
	slices.SortFunc(entry.Images, byName)
	return entry, p.addRendered(&entry)
}

func byName(a, b releases.Image) int { return strings.Compare(a.Name, b.Name) }

func (p preparation) addSources(entry *releases.Component, remotes []string) {
	for _, remote := range remotes {
		if digest := p.Sources.Pin(remote); digest != "" {
			entry.Sources[remote] = digest
		}
	}
}

// embedded returns the digests of some images.
func (p preparation) embedded(names []string) map[string]string {
	if len(names) == 0 {
		return nil
	}
	digests := map[string]string{}
	for _, name := range names {
		digests[name] = p.digests[name]
	}
	return digests
}

func (p preparation) addRendered(entry *releases.Component) error {
	for _, r := range p.artifacts.Rendered {
		if r.Component.Name != entry.Name {
			continue
		}
		data, err := r.File.Bytes()
		if err != nil {
			return err
		}
		name := path.Join(releases.RenderedDir, render.Name(r.Component, r.Output))
		p.draft.Rendered[name] = data
		if p.Wanted.Has(entry.Name) {
			entry.Rendered = append(entry.Rendered, releases.File{File: name, Blob: r.File.Blob})
		}
	}
	slices.SortFunc(entry.Rendered, func(a, b releases.File) int { return strings.Compare(a.File, b.File) })
	return nil
}
