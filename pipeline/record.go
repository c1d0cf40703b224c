package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// describe returns the record of what was made, less the RPMs, whose digests
// are known only once they are written.
func (s *Session) describe(b Build, made *Made, keys Keys) *releases.Record {
	record := &releases.Record{Version: releases.FormatVersion, Name: b.Name, DryRun: b.DryRun}
	if values := s.Workspace().Values; len(values) > 0 {
		record.Values = store.Digest(fmt.Appendf(nil, "%#v", values)) // It prints maps in the order of their keys.
	}
	if b.Images {
		record.Registry = b.Address
	}
	if keys.Cosign != nil {
		record.Key = store.Digest(keys.Cosign.PEM)
	}
	if keys.RPM != nil {
		record.RPMKey = string(keys.RPM.Public)
	}
	for _, c := range s.Workspace().Components {
		entry := s.describeComponent(c, made)
		for _, image := range made.Images {
			if image.Component == c && b.Images {
				entry.Images = append(entry.Images, describeImage(image, record.Registry, keys.Cosign != nil))
			}
		}
		slices.SortFunc(entry.Images, func(a, b releases.Image) int { return strings.Compare(a.Name, b.Name) })
		if slices.Contains(made.Wants.Components, c) || len(entry.Images) > 0 {
			record.Components = append(record.Components, entry)
		}
	}
	return record
}

func (s *Session) describeComponent(c *workspace.Component, made *Made) releases.Component {
	evr := c.Spec.Main().EVR()
	entry := releases.Component{
		Name: c.Name, Package: c.Package(), Version: evr.Version, Release: evr.Release, Tag: c.Tag,
		Inputs: map[string]string{}, Sources: map[string]string{}, Images: []releases.Image{}, Defaults: map[string]string{},
	}
	entry.Epoch, _ = strconv.Atoi(evr.Epoch)
	for _, e := range c.Spec.Changelog.Entries {
		entry.Changelog = append(entry.Changelog, releases.Change{Date: e.Time.Format(time.DateOnly), Author: e.Author, Text: e.Text})
	}
	for _, f := range made.shipped.Of([]*workspace.Component{c}) {
		// A component that is here only for an image may hold digests that were not built.
		if f.Part == "defaults" && slices.Contains(made.Wants.Components, c) && !holdsSecret([]byte(f.Text)) {
			entry.Defaults[s.releaseName(f)] = f.Text
		}
	}
	for _, f := range made.prints {
		if f.Name == c.Name {
			entry.Inputs[f.arch().Go] = f.digest
			if made.Wants.RPMs {
				maps.Copy(entry.Sources, s.markerFor(f).Sources)
			}
		}
	}
	for _, image := range made.Images {
		for _, part := range image.Parts {
			if image.Component == c {
				maps.Copy(entry.Sources, part.Sources)
			}
		}
	}
	return entry
}

func describeImage(image *Image, registry string, signed bool) releases.Image {
	entry := releases.Image{Name: image.Name, Tag: image.Tag, Digest: image.Digest, Size: image.Size()}
	entry.Locate(registry)
	if signed {
		entry.Signature, entry.Attestations = images.SignatureTag(image.Digest), attested
	}
	for _, part := range image.Images() {
		entry.Platforms = append(entry.Platforms, releases.Platform{Platform: part.Platform().String(), Digest: part.Digest})
	}
	return entry
}
