package pipeline

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/sbom"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases"
)

// attested are the claims that every signed image gets.
var attested = []string{sbom.SPDXType, sbom.ProvenanceType}

// claims returns the attestations for an index or for one of its images.
func (s *Session) claims(image *Image, digest string) []images.Attestation {
	var parts []ImagePart
	for _, published := range image.Images() {
		// A published image may have another digest than the equal one made here.
		i := slices.IndexFunc(image.Parts, func(p ImagePart) bool { return p.SameContent(published) })
		if part := image.Parts[i]; digest == image.Digest || digest == published.Digest {
			part.published = published.Digest
			parts = append(parts, part)
		}
	}
	describe := func(digest string) sbom.Subject {
		return sbom.Subject{Name: image.Name, Version: image.Component.Semver(), Digest: digest, PURL: "pkg:oci/" + path.Base(image.Name) + "@" + url.QueryEscape(digest)}
	}
	return []images.Attestation{{Type: sbom.SPDXType, Predicate: func(ctx context.Context) (json.RawMessage, error) {
		whole := describe(digest)
		for _, part := range parts {
			one := describe(part.published)
			if err := s.listFiles(ctx, part, &one); err != nil {
				return nil, err
			}
			if whole.Parts = append(whole.Parts, one); part.published == digest {
				whole = one
			}
		}
		return sbom.SPDX(whole, s.buildTime(image.Component))
	}}, {Type: sbom.ProvenanceType, Predicate: func(context.Context) (json.RawMessage, error) {
		asked, sources := sbom.Parameters{Component: image.Component.Name, Version: image.Component.Version(), Image: image.Name}, map[string]string{}
		for _, part := range parts {
			asked.Platforms = append(asked.Platforms, part.Platform().String())
			maps.Copy(sources, part.Sources)
			maps.Copy(sources, part.local)
		}
		return sbom.Provenance(asked, sources)
	}}}
}

// listFiles lists an image's files. A base layer that never had to be pulled is
// not pulled for this; the document says so.
func (s *Session) listFiles(ctx context.Context, part ImagePart, into *sbom.Subject) error {
	for _, layer := range part.Layers[:part.baseLayers] {
		if _, ok := s.Cache.Get(layer.Digest.String()); !ok && layer.Home != "" {
			into.Comment += "The files of the base layer " + layer.Digest.String() + " are not listed.\n"
			continue
		}
		kept, err := layer.Keep(ctx, s.Cache)
		if err != nil {
			return err
		}
		files, err := sbom.InspectLayer(ctx, s.Cache, s.Scratch, kept)
		if err != nil {
			return problem.New("the base layer %s cannot be read: %w", layer.Digest, err).Hint("check the base image")
		}
		into.Files = sbom.Overlay(into.Files, files)
	}
	own := slices.DeleteFunc(slices.Clone(part.Files), func(f oci.File) bool { return f.Content.Digest == "" })
	files, indexes := make([]sbom.File, len(own)), make([]int, len(own))
	for i := range indexes {
		indexes[i] = i
	}
	err := each(ctx, indexes, func(_ context.Context, i int) (err error) {
		files[i] = sbom.File{Path: own[i].Path, Blob: own[i].Content.Blob}
		files[i].Facts, err = sbom.Inspect(s.Cache, own[i].Content)
		return err
	})
	into.Files = sbom.Overlay(into.Files, files)
	return err
}

// writeSBOM writes an RPM's SBOM beside it.
func (s *Session) writeSBOM(ctx context.Context, out string, rpm RPM, entry releases.RPM) (*releases.File, error) {
	c, _ := s.Workspace().Find(rpm.Component)
	written, version := &releases.File{File: entry.File + ".spdx.json"}, rpm.Version+"-"+rpm.Release
	var err error
	written.Blob, err = s.Cache.Output(ctx, filepath.Join(out, written.File), store.KeyOf("rpm sbom", entry.Digest), func(w io.Writer) error {
		subject := sbom.Subject{Name: rpm.Name, Version: version, Digest: entry.Digest, PURL: "pkg:rpm/" + url.QueryEscape(rpm.Name) + "@" + url.QueryEscape(version) + "?arch=" + rpm.Arch}
		for _, f := range rpm.Files {
			subject.Files = append(subject.Files, f.File)
		}
		document, err := sbom.SPDX(subject, s.buildTime(c))
		if err == nil {
			_, err = w.Write(document)
		}
		return err
	})
	return written, err
}
