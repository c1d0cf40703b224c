package publish

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/cache"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Request is all that the stage is given before anything is packed.
type Request struct {
	Options
	Read   *read.Release
	Wanted pack.Wanted
	// Env has the keys' passwords.
	Env     []string
	Network images.Network
	Sources read.Sources
	// From, if set, is the release that this one is a hotfix of.
	From *releases.Release
	// Rebuild compares what was built with what could have been reused.
	Rebuild bool
	// Strict turns the warnings about the upgrade into errors.
	Strict  bool
	Cache   *store.Store
	Scratch string
	// Holder has the folders that the caller has locked.
	Holder *safefile.Holder
}

// Target is where a build goes.
type Target struct {
	Request
	// address is the registry as the record names it. It is empty if the images
	// go to the output folder, as they also do after a push to the embedded registry.
	address string
	// History is what the registry and the output folder hold.
	History *releases.History
	// RemoteCache is nil without a registry, and in a dry run.
	RemoteCache *cache.Remote
	openedKeys  func() (keySet, error)
	line        func() (*releases.Line, error)
	gaps        func() []workspace.Gap
	close       func()
	tagged      once.Map[string, oci.Earlier]
	// unrestored has, by name, why a lost image has another digest now.
	unrestored sync.Map
}

// Open applies the rules for dry runs and keys.
func Open(ctx context.Context, req Request) (*Target, error) {
	t := &Target{Request: req, close: func() {}}
	w := t.workspace()
	t.gaps = sync.OnceValue(w.Gaps)
	out := filepath.Clean(cmp.Or(t.Out, w.Path("dist")))
	if slices.ContainsFunc(w.Components, func(c *workspace.Component) bool { return safefile.Same(c.Dir, out) }) {
		return nil, problem.Usage("--out %s is a component's own folder, so the output would become its input", out).
			Hint("name a folder for the output alone, such as dist")
	}
	t.address = cmp.Or(t.Registry, process.Getenv(t.Env, "CAASREL_REGISTRY"), w.Config.Registry)
	if t.DryRun {
		t.address = cmp.Or(t.DryRunRegistry, t.Registry)
	}
	t.address = strings.TrimSuffix(t.address, "/")
	t.Trust = slices.Concat(t.Trust, t.unusedSigners())
	// Where releases are signed, an unsigned push would only take their names.
	signsReleases := len(t.trustLocations(w)) > 0 || w.Config.Signing.Key != ""
	t.NoPush = t.NoPush || t.NoSign && !t.DryRun && signsReleases
	t.History = t.history(w)
	t.History.Cache = t.Cache
	if err := t.connect(); err != nil {
		return nil, err
	}
	cosign, _ := t.keyLocations(w, t.Env)
	if cosign == "" && t.address != "" && t.pushes() && !t.DryRun && !t.NoSign {
		return nil, problem.Usage("there is no key to sign the images with").Hint("run `caasrel keygen` and pass --key cosign.key, or pass --no-sign")
	}
	t.openedKeys = sync.OnceValues(func() (keySet, error) { return t.keysForBuild(ctx) })
	if t.History.Registry != nil && !t.DryRun {
		t.RemoteCache = &cache.Remote{Registry: t.History.Registry, Repository: releases.IndexRepository, Trusted: t.Trusted}
	}
	t.findLine(ctx)
	if !t.DryRun {
		t.History.PrefetchNotices(ctx, t.Name)
	}
	return t, nil
}

// Close stops the embedded registry.
func (t *Target) Close() { t.close() }

func (t *Target) workspace() *workspace.Workspace { return t.Read.Workspace() }

// pushes is false for a build that only reads the registry.
func (t *Target) pushes() bool { return t.Wanted.Images && !t.NoPush && t.History.Registry != nil }

func (t *Target) connect() (err error) {
	address := t.address
	unreachable := isRemote(address) && t.Network.Offline
	switch {
	case address == "" && t.DryRun:
		if address, t.close, err = images.Serve(filepath.Join(t.Scratch, "registry")); err != nil {
			return err
		}
	case address == "" || unreachable && (!t.Wanted.Images || t.NoPush):
		return nil
	case unreachable:
		return problem.Usage("--offline forbids a push to %s", images.Host(address)).Hint("use --locked instead, or add --dry-run")
	}
	network := t.Network
	network.Offline = false
	// A rehearsal's registry is a bare service, with no certificate.
	network.PlainHTTP = network.PlainHTTP || t.DryRunRegistry != ""
	t.History.Registry, err = images.Registry(address, network)
	return err
}
