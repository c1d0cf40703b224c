package pipeline

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/pgp"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Build is one run of the whole pipeline.
type Build struct {
	Wants
	// Out is the output folder.
	Out string
	// Name, if set, has the record kept in the workspace too.
	Name string
	// Address is the registry as the record names it. It is empty if the images
	// go to Out, as they also do after a push to the embedded registry.
	Address string
	// Keys opens the signing keys. That takes a while, so it runs beside the build.
	Keys              func() (Keys, error)
	DryRun, Overwrite bool
	// Repo makes the RPMs' folder a yum repository.
	Repo     bool
	Checking Checking
	// Smoke boots the release before it is published.
	Smoke bool
}

// Keys are the signing keys. Either may be nil.
type Keys struct {
	Cosign *images.Key
	RPM    *pgp.Key
}

// Build makes, checks and publishes a release, and returns its record.
func (s *Session) Build(ctx context.Context, b Build) (*releases.Record, error) {
	if err := Preconditions(ctx, s.Workspace(), b.Components); err != nil {
		return nil, err
	}
	plan, err := s.NewPlan(b.Wants)
	if err != nil {
		return nil, err
	}
	for _, warning := range plan.Warnings {
		progress.Notef(ctx, "warning: %v", warning)
	}
	var keys Keys
	var made *Made
	var markers []tagged
	group, running := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if keys, err = b.Keys(); err == nil && keys.Cosign != nil && s.hasNews(running, b.Components) {
			err = keys.Cosign.Ready()
		}
		return err
	})
	group.Go(func() (err error) { made, markers, err = s.prepare(running, b, plan); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := s.guardOutput(b, made, keys); err != nil {
		return nil, err
	}
	if keys.Cosign != nil && !made.published {
		if err := keys.Cosign.Ready(); err != nil {
			return nil, err
		}
	}
	if b.Smoke {
		if _, err := s.Smoke(ctx, made, b.Checking.Site.Extra); err != nil {
			return nil, err
		}
	}
	// All that can fail on this machine comes before the first push.
	if err := s.Sources.Lock.Save(); err != nil {
		return nil, err
	}
	record, err := s.writeOutput(ctx, b, made, keys)
	if err != nil {
		return nil, err
	}
	copies := []string{filepath.Join(b.Out, releases.RecordName)}
	if b.Name != "" && !b.DryRun {
		copies = append(copies, s.Workspace().Path(filepath.Join(workspace.RecordsDir, b.Name+".json")))
		if err := record.MayReplace(copies[1]); err != nil {
			return nil, err
		}
	}
	if err := s.publishImages(ctx, b, made, keys.Cosign, markers); err != nil {
		return nil, err
	}
	for _, path := range copies {
		if err := record.Save(path, keys.Cosign); err != nil {
			return nil, err
		}
	}
	return record, nil
}

// prepare does all that needs no key and writes nowhere but to the cache.
func (s *Session) prepare(ctx context.Context, b Build, plan *Plan) (made *Made, markers []tagged, err error) {
	if made, err = plan.Run(ctx); err != nil {
		return nil, nil, err
	}
	var refusal error
	var asking sync.WaitGroup
	asking.Go(func() {
		if markers, refusal = s.guard(ctx, made, b.Overwrite); refusal == nil && s.Registry != nil && b.Images {
			made.published = survey(ctx, s.Registry, slices.Concat(markers, s.taggedImages(made)))
		}
	})
	err = progress.Do(ctx, "check", func(ctx context.Context) (err error) {
		made.shipped, err = s.checkMade(ctx, made, b.Checking)
		return err
	})
	asking.Wait()
	return made, markers, cmp.Or(err, refusal)
}

func (s *Session) taggedImages(made *Made) (all []tagged) {
	for _, image := range made.Images {
		all = append(all, tagged{image.Name, image.Tag, image.Artifact, func(digest string) []images.Attestation { return s.claims(image, digest) }})
	}
	return all
}

func (s *Session) publishImages(ctx context.Context, b Build, made *Made, key *images.Key, markers []tagged) error {
	if !b.Images {
		return nil
	}
	all := s.taggedImages(made)
	if s.Registry != nil {
		if err := publish(ctx, s.Registry, key, markers, all, b.Overwrite); err != nil || b.Address != "" {
			return err
		}
	}
	return publish(ctx, images.Layout(filepath.Join(b.Out, releases.LayoutDir), s.Cache), key, nil, all, true)
}
