// Package publish is the last stage. It signs what was packed and checked,
// describes it in a record, and has it stored and tagged.
package publish

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/web"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Options say where a release goes, and what signs it.
type Options struct {
	// Out is the output folder. The default is dist in the workspace.
	Out string
	// Name, if set, has the record kept under that name.
	Name string
	// Partial lets a release take its name although it lacks some of the workspace.
	Partial bool
	// Registry is HOST/PATH. The default is CAASREL_REGISTRY, or else the workspace's.
	Registry string
	// Repo makes the RPMs' folder a yum repository.
	Repo bool
	// Key and RPMKey are each a file, env://NAME or a KMS key. The defaults are CAASREL_KEY
	// and CAASREL_RPM_KEY, or else the workspace's.
	Key, RPMKey string
	// Trust has further keys whose releases count, besides Key and the workspace's.
	Trust []string
	// Bundles also writes signatures as sigstore bundles. The workspace can ask for it too.
	Bundles bool
	// Revoked has stolen keys, as cosign or OpenPGP public keys, besides the workspace's.
	Revoked []string
	// NoSign signs nothing. If any key is trusted, it also pushes nothing, and
	// leaves the release for Publish. Otherwise it allows a push without a key.
	// It also allows a repository of unsigned RPMs.
	NoSign bool
	// NoPush reads the registry, and writes the images to the output folder, for merge to publish.
	NoPush bool
	// DryRun rehearses, with only the keys and the loopback registry that are named here.
	DryRun bool
	// DryRunRegistry is a registry for rehearsals that need not be on loopback.
	DryRunRegistry string
	// Overwrite lets a dry run move tags.
	Overwrite bool
}

// Validate refuses options that contradict each other.
func (o Options) Validate() error {
	switch {
	case o.Name != "" && !releases.IsName(o.Name):
		return problem.Usage("%q is no name for a release", o.Name).Hint("use letters, digits and . _ + -, as in 2027.1")
	case o.Overwrite && !o.DryRun:
		return problem.Usage("only a dry run may --overwrite a tag").Hint("bump the component, or add --dry-run")
	case o.DryRunRegistry != "" && !o.DryRun:
		return problem.Usage("--dry-run-registry is for a dry run").Hint("add --dry-run, or use --registry")
	case o.DryRun && o.DryRunRegistry == "" && isRemote(o.Registry):
		address := strings.TrimPrefix(redact.WithoutSecrets("://"+o.Registry), "://")
		return problem.Usage("a dry run does not push to %s, which is not this machine", address).
			Hint("name a loopback registry, or use `build --dry-run-registry` if that one is for rehearsals")
	}
	return nil
}

func isRemote(address string) bool { return address != "" && !web.IsLoopback(images.Host(address)) }

// history returns what the output folder and the named records have published, with no registry.
func (o Options) history(w *workspace.Workspace) *releases.History {
	h := &releases.History{Dir: cmp.Or(o.Out, w.Path("dist")), NamedDir: w.Path(workspace.RecordsDir), Lasting: o.Repo || o.Name != ""}
	if o.DryRun {
		h.Dir = filepath.Join(h.Dir, releases.DryRunDir)
		h.Scratch = true
	}
	return h
}

// Published is a release that is in its place.
type Published struct {
	Record *releases.Record
	// Dir is the output folder.
	Dir string
	// Pushed counts the images that were new to the registry.
	Pushed int
}

func (p *Published) setPushed(images int) { p.Pushed = images }

// Release publishes a prepared release. defaults has the roles' defaults by component.
func (t *Target) Release(ctx context.Context, prepared *Prepared, defaults map[string]map[string]string) (*Published, error) {
	draft := *prepared.draft
	record := *draft.Record
	record.Components = slices.Clone(record.Components)
	for i, c := range record.Components {
		if packed, ok := defaults[c.Name]; ok {
			record.Components[i].Defaults = packed
		}
	}
	draft.Record = &record
	if t.NoSign && !t.DryRun && record.Registry == "" {
		if err := draft.LeaveForSigning(ctx); err != nil {
			return nil, err
		}
	}
	published := &Published{Dir: t.History.Dir}
	var err error
	published.Record, err = releases.Publish(ctx, draft, releases.Destination{
		History: t.History, ReadOnly: !t.pushes(), Named: t.Name != "" && !t.DryRun, Repo: t.Repo, NoSign: t.NoSign, Overwrite: t.Overwrite,
		Key: prepared.keys.cosign, RPMKey: prepared.keys.rpm, Trusted: prepared.keys.trusted,
		Bundles: t.Bundles || t.workspace().Config.Signing.Bundles,
		Revoked: prepared.keys.revoked, RemoteCache: t.RemoteCache, Holder: t.Holder, Pushed: published.setPushed,
		JudgeUpgrade: t.judgeUpgrade,
	})
	return published, t.Explain(err, prepared.found)
}
