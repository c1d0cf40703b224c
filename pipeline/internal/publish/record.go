package publish

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// describe returns the record of what was packed, less the RPMs, whose digests
// are known only once they are signed.
func (t *Target) describe(artifacts *pack.Artifacts, k keys) *releases.Record {
	record := &releases.Record{Version: releases.FormatVersion, Name: t.Name, DryRun: t.DryRun}
	if values := t.workspace().Values; len(values) > 0 {
		record.Values = store.Digest(fmt.Appendf(nil, "%#v", values)) // It prints maps in the order of their keys.
	}
	if t.Wanted.Images {
		record.Registry = t.address
	}
	if k.cosign != nil {
		record.Key = store.Digest(k.cosign.PEM)
	}
	if k.rpm != nil {
		record.RPMKey = string(k.rpm.Public)
	}
	for _, c := range t.workspace().Components {
		entry := t.describeComponent(c, artifacts)
		for _, image := range artifacts.Images {
			if image.Component == c && t.Wanted.Images {
				entry.Images = append(entry.Images, describeImage(image, record.Registry, k.cosign != nil))
			}
		}
		slices.SortFunc(entry.Images, func(a, b releases.Image) int { return strings.Compare(a.Name, b.Name) })
		if t.Wanted.Has(c.Name) || len(entry.Images) > 0 {
			record.Components = append(record.Components, entry)
		}
	}
	return record
}

func (t *Target) describeComponent(c *workspace.Component, artifacts *pack.Artifacts) releases.Component {
	evr := c.Spec.Main().EVR()
	entry := releases.Component{
		Name: c.Name, Package: c.Package(), Version: evr.Version, Release: evr.Release, Tag: c.Tag,
		Inputs: map[string]string{}, Sources: map[string]string{}, RPMs: []releases.RPM{}, Images: []releases.Image{},
	}
	entry.Epoch, _ = strconv.Atoi(evr.Epoch)
	for _, e := range c.Spec.Changelog.Entries {
		entry.Changelog = append(entry.Changelog, releases.Change{Date: e.Time.Format(time.DateOnly), Author: e.Author, Text: e.Text})
	}
	for _, build := range artifacts.Builds {
		if build.Name != c.Name {
			continue
		}
		entry.Inputs[build.Arch().Go] = build.Digest
		if t.Wanted.RPMs {
			maps.Copy(entry.Sources, t.markerFor(build).Sources)
		}
	}
	for _, image := range artifacts.Images {
		for _, platform := range image.Platforms {
			if image.Component == c {
				maps.Copy(entry.Sources, platform.Sources)
			}
		}
	}
	return entry
}

func describeImage(image *pack.Image, registry string, signed bool) releases.Image {
	entry := releases.Image{Name: image.Name, Tag: image.Tag, Digest: image.Digest, Size: image.Size()}
	entry.Locate(registry)
	if signed {
		entry.Signature = images.SignatureTag(image.Digest)
		entry.Attestations = attested
	}
	for _, platform := range image.Images() {
		entry.Platforms = append(entry.Platforms, releases.Platform{Platform: platform.Platform().String(), Digest: platform.Digest})
	}
	return entry
}
