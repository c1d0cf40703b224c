package publish

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// marker is the text of a marker. Registries keep these, so fields may be added
// but never changed.
type marker struct {
	Component string `json:"component"`
	Inputs    string `json:"inputs"`
	// Sources has the digest of each URL that was known when the marker was made.
	Sources map[string]string `json:"sources,omitempty"`
}

func (m marker) agrees(other marker) bool {
	for url, digest := range m.Sources {
		if theirs, ok := other.Sources[url]; ok && theirs != digest {
			return false
		}
	}
	return m.Inputs == other.Inputs
}

func (t *Target) markerFor(f *pack.Build) marker {
	m := marker{f.Name, f.Digest, map[string]string{}}
	for _, url := range f.URLs {
		if digest := t.Sources.Pin(url); digest != "" {
			m.Sources[url] = digest
		}
	}
	return m
}

func markerTag(v read.Variant, suffix string) string {
	tag := workspace.ImageTag(v.Package() + "-" + strings.Replace(v.Spec.Main().EVR().String(), ":", "_", 1) + "." + v.Arch().RPM + suffix)
	return strings.TrimLeft(tag[max(0, len(tag)-128):], ".-")
}

// readMarkers returns the markers to publish for a fingerprint, and whether the
// registry has ones that disagree. A build of images alone may have left a
// marker without the digests of the spec's URLs. Tags never move, so the first
// build that knows them all adds a second one.
func (t *Target) readMarkers(ctx context.Context, f *pack.Build) (markers []releases.DraftImage, taken bool, err error) {
	ours := t.markerFor(f)
	complete := func(m marker) bool {
		return !slices.ContainsFunc(f.URLs, func(url string) bool { return m.Sources[url] == "" })
	}
	for _, suffix := range []string{"", ".sources"} {
		note, text, err := t.registry.ReadNote(ctx, releases.MarkerRepository, markerTag(f.Variant, suffix))
		if err != nil || note == nil && suffix != "" && !complete(ours) {
			return markers, false, err
		}
		var theirs marker
		taken = note != nil && (json.Unmarshal([]byte(text), &theirs) != nil || !ours.agrees(theirs))
		fresh := note == nil || taken
		if fresh {
			data, _ := json.Marshal(ours)
			note, err = images.Note(string(data))
		}
		markers = append(markers, releases.DraftImage{Name: releases.MarkerRepository, Tag: markerTag(f.Variant, suffix), Artifact: note})
		if fresh || complete(theirs) {
			return markers, taken, err
		}
	}
	return markers, false, nil
}

// guardRegistry refuses versions that are published with other content, unless they may
// be overwritten. It returns the markers to publish.
func (t *Target) guardRegistry(ctx context.Context, artifacts *pack.Artifacts) ([]releases.DraftImage, error) {
	if t.registry == nil {
		return nil, nil
	}
	found, taken := make([][]releases.DraftImage, len(artifacts.Builds)), make([]bool, len(artifacts.Builds))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, f := range artifacts.Builds {
		group.Go(func() (err error) {
			found[i], taken[i], err = t.readMarkers(ctx, f)
			return err
		})
	}
	err := group.Wait()
	markers := slices.Concat(found...)
	if err != nil || t.Overwrite {
		return markers, err
	}
	var names []string
	for i, f := range artifacts.Builds {
		if taken[i] {
			names = append(names, f.Name)
		}
	}
	for _, image := range artifacts.Images {
		if image.Taken {
			names = append(names, image.Component.Name)
		}
	}
	return markers, t.refuseTaken(names, artifacts)
}

// refuseTaken leaves out a follower whose leader's bump will take it along.
func (t *Target) refuseTaken(names []string, artifacts *pack.Artifacts) error {
	var errs []error
	for _, c := range t.workspace().Components {
		if leader := t.workspace().Leader(c); !slices.Contains(names, c.Name) || leader != nil && slices.Contains(names, leader.Name) {
			continue
		}
		err := c.Release.Pos.Errorf("%s %s is already published with other content", c.Name, c.Version()).Hint("run `caasrel bump %s`", c.Name)
		for _, image := range artifacts.Images {
			if image.Taken && image.Component == c && image.Tag != c.Tag {
				err = err.Hint("run `caasrel bump %s`, and see that the tag %s:%s changes with it", c.Name, image.Name, image.Tag)
			}
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
