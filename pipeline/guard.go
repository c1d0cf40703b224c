package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// fingerprint is what one architecture of a component's RPMs is made of.
type fingerprint struct {
	variant
	digest string
	urls   []string
}

func (p *Plan) fingerprint(v variant) (*graph.Node[*fingerprint], error) {
	node, err := graph.Add(&p.graph, "inputs "+v.Name+p.archSuffix(v), func() (graph.Work[*fingerprint], error) {
		given, err := read.ForRPM(v.w, v.Component)
		if err != nil {
			return nil, err
		}
		// Remote files are not fetched for this: a build of images alone does not need them.
		var local, remote []read.Item
		for _, item := range given.All() {
			if item.URL == "" && item.Image == "" {
				local = append(local, item)
			} else {
				remote = append(remote, item)
			}
		}
		carried := map[string]*graph.Node[*Image]{}
		for _, item := range remote {
			if item.Image != "" {
				if carried[item.Image], err = p.image(item.Image); err != nil {
					return nil, err
				}
			}
		}
		contents, err := p.files(local)
		return func(ctx context.Context) (*fingerprint, error) {
			files, err := contents(ctx)
			if err != nil {
				return nil, err
			}
			sum, err := read.NewFingerprint(ctx, v.w, v.Component)
			if err != nil {
				return nil, err
			}
			result := &fingerprint{variant: v}
			for i, item := range local {
				sum.Add(v.w, item, files[i].Digest)
			}
			for _, item := range remote {
				if item.URL != "" {
					sum.Add(v.w, item, "")
					result.urls = append(result.urls, redact.WithoutSecrets(item.URL))
				} else {
					sum.Add(v.w, item, carried[item.Image].Value().Digest)
				}
			}
			result.digest = sum.Digest()
			return result, nil
		}, err
	})
	return remember(&p.prints, node, err)
}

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

func (s *Session) markerFor(f *fingerprint) marker {
	m := marker{f.Name, f.digest, map[string]string{}}
	for _, url := range f.urls {
		if digest := s.Sources.Lock.Digest(url); digest != "" {
			m.Sources[url] = digest
		}
	}
	return m
}

// hasNews guesses, before any work, whether there will be something to sign.
func (s *Session) hasNews(ctx context.Context, components []*workspace.Component) bool {
	return s.Registry == nil || slices.ContainsFunc(components, func(c *workspace.Component) bool {
		digest, err := s.Registry.Resolve(ctx, releases.MarkerRepository, variant{s.Workspace(), c}.markerTag(""))
		return digest == "" && err == nil
	})
}

func (v variant) markerTag(suffix string) string {
	tag := workspace.ImageTag(v.Package() + "-" + strings.Replace(v.Spec.Main().EVR().String(), ":", "_", 1) + "." + v.arch().RPM + suffix)
	return strings.TrimLeft(tag[max(0, len(tag)-128):], ".-")
}

// readMarkers returns the markers to publish for a fingerprint, and whether the
// registry has ones that disagree. A build of images alone may have left a
// marker without the digests of the spec's URLs. Tags never move, so the first
// build that knows them all adds a second one.
func (s *Session) readMarkers(ctx context.Context, f *fingerprint) (markers []tagged, taken bool, err error) {
	ours := s.markerFor(f)
	complete := func(m marker) bool {
		return !slices.ContainsFunc(f.urls, func(url string) bool { return m.Sources[url] == "" })
	}
	for _, suffix := range []string{"", ".sources"} {
		note, text, err := s.Registry.ReadNote(ctx, releases.MarkerRepository, f.markerTag(suffix))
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
		markers = append(markers, tagged{name: releases.MarkerRepository, tag: f.markerTag(suffix), artifact: note})
		if fresh || complete(theirs) {
			return markers, taken, err
		}
	}
	return markers, false, nil
}

// guard refuses versions that are published with other content, unless they may
// be overwritten. It returns the markers to publish.
func (s *Session) guard(ctx context.Context, made *Made, overwrite bool) ([]tagged, error) {
	if s.Registry == nil {
		return nil, nil
	}
	found, taken := make([][]tagged, len(made.prints)), make([]bool, len(made.prints))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for i, f := range made.prints {
		group.Go(func() (err error) {
			found[i], taken[i], err = s.readMarkers(ctx, f)
			return err
		})
	}
	err := group.Wait()
	markers := slices.Concat(found...)
	if err != nil || overwrite {
		return markers, err
	}
	var names []string
	for i, f := range made.prints {
		if taken[i] {
			names = append(names, f.Name)
		}
	}
	for _, image := range made.Images {
		if image.taken {
			names = append(names, image.Component.Name)
		}
	}
	return markers, s.refuseTaken(names, made)
}

// refuseTaken leaves out a follower whose leader's bump will take it along.
func (s *Session) refuseTaken(names []string, made *Made) error {
	var errs []error
	for _, c := range s.Workspace().Components {
		if leader := s.Workspace().Leader(c); !slices.Contains(names, c.Name) || leader != nil && slices.Contains(names, leader.Name) {
			continue
		}
		err := c.Release.Pos.Errorf("%s %s is already published with other content", c.Name, c.Version()).Hint("run `caasrel bump %s`", c.Name)
		for _, image := range made.Images {
			if image.taken && image.Component == c && image.Tag != c.Tag {
				err = err.Hint("run `caasrel bump %s`, and see that the tag %s:%s changes with it", c.Name, image.Name, image.Tag)
			}
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
