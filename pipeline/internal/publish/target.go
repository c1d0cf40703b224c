package publish

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read"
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
	Cache   *store.Store
	Scratch string
}

// Target is where a build goes.
type Target struct {
	Request
	// address is the registry as the record names it. It is empty if the images
	// go to the output folder, as they also do after a push to the embedded registry.
	address  string
	registry *images.Place
	keys     func() (keys, error)
	close    func()
}

// Open applies the rules for dry runs and keys. The keys open in the background, since that takes a while.
func Open(ctx context.Context, req Request) (*Target, error) {
	t := &Target{Request: req, close: func() {}}
	w := t.workspace()
	out := filepath.Clean(cmp.Or(t.Out, w.Path("dist")))
	if slices.ContainsFunc(w.Components, func(c *workspace.Component) bool { return c.Dir == out }) {
		return nil, problem.Usage("--out %s is a component's own folder, so the output would become its input", out).
			Hint("name a folder for the output alone, such as dist")
	}
	t.address = cmp.Or(t.Registry, process.Getenv(t.Env, "CAASREL_REGISTRY"), w.Config.Registry)
	if t.DryRun {
		t.address = cmp.Or(t.DryRunRegistry, t.Registry)
	}
	t.address = strings.TrimSuffix(t.address, "/")
	if err := t.connect(); err != nil {
		return nil, err
	}
	cosign, rpm := t.keyLocations(w, t.Env)
	if cosign == "" && t.address != "" && t.Wanted.Images && !t.DryRun && !t.NoSign {
		return nil, problem.Usage("there is no key to sign the images with").Hint("run `caasrel keygen` and pass --key cosign.key, or pass --no-sign")
	}
	t.keys = sync.OnceValues(func() (keys, error) { return t.openKeys(ctx, cosign, rpm) })
	return t, nil
}

// Close stops the embedded registry.
func (t *Target) Close() { t.close() }

// Dir returns the output folder.
func (t *Target) Dir() string {
	out, _ := t.folders(t.workspace())
	return out
}

func (t *Target) workspace() *workspace.Workspace { return t.Read.Workspace() }

// pushTo returns nil for a build that only reads the registry.
func (t *Target) pushTo() *images.Place {
	if !t.Wanted.Images {
		return nil
	}
	return t.registry
}

func (t *Target) connect() (err error) {
	address := t.address
	unreachable := isRemote(address) && t.Network.Offline
	switch {
	case address == "" && t.DryRun:
		if address, t.close, err = images.Serve(filepath.Join(t.Scratch, "registry")); err != nil {
			return err
		}
	case address == "" || unreachable && !t.Wanted.Images:
		return nil
	case unreachable:
		return problem.Usage("--offline forbids a push to %s", images.Host(address)).Hint("use --locked instead, or add --dry-run")
	}
	network := t.Network
	network.Offline = false
	// A rehearsal's registry is a bare service, with no certificate.
	network.PlainHTTP = network.PlainHTTP || t.DryRunRegistry != ""
	t.registry, err = images.Registry(address, network)
	return err
}

// Published returns the image under a tag. It returns nil if there is none, or if it has the digest unless.
func (t *Target) Published(ctx context.Context, name, tag, unless string) (*oci.Artifact, error) {
	if t.registry == nil {
		return nil, nil
	}
	digest, err := t.registry.Resolve(ctx, name, tag)
	if digest == "" || digest == unless {
		return nil, err
	}
	return t.registry.Get(ctx, name, digest)
}
