package publish

import (
	"context"
	"sync"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/check"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/keys"
	"github.com/caasrel/caasrel/spec/workspace"
)

// upgradeCheck judges a release against the one before it on its line.
type upgradeCheck struct {
	workspace *workspace.Workspace
	trusted   []*images.PublicKey
	options   check.UpgradeOptions
}

func (u upgradeCheck) run(ctx context.Context, line *releases.Line, record *releases.Record) error {
	steps, err := line.Judge(ctx, record, u.trusted)
	if err != nil {
		return err
	}
	if len(steps) == 0 && line.Others > 0 {
		progress.Notef(ctx, "not checked: the upgrade to %s, since no release has a name that comes before it", record.Name)
	}
	report, err := check.Upgrades(u.workspace, record, steps, u.options)
	if err != nil {
		return err
	}
	check.Announce(ctx, report)
	return check.Refusal(report)
}

// findLine starts to look for the release before this one, so that the answer is there once the build is.
func (t *Target) findLine(ctx context.Context) {
	t.line = sync.OnceValues(func() (*releases.Line, error) {
		return t.History.LineOf(ctx, t.Name, t.From, t.pushes() && !t.DryRun)
	})
	if t.Name != "" {
		go t.line() //nolint:errcheck // judgeUpgrade gets the error.
	}
}

func (t *Target) judgeUpgrade(ctx context.Context, record *releases.Record) error {
	line, err := t.line()
	if err != nil {
		return err
	}
	trusted, err := t.trustedForUpgrade(ctx)
	if err != nil {
		return err
	}
	w := t.workspace()
	hasRegistry := w.Config.Registry != "" || process.Getenv(t.Env, "CAASREL_REGISTRY") != ""
	// A dry run may lack both the keys and the registry of the real build.
	options := check.UpgradeOptions{
		Strict:     t.Strict && !t.DryRun,
		Incomplete: t.DryRun && hasRegistry && t.Registry == "" && t.From == nil,
	}
	if options.Incomplete {
		progress.Notef(ctx, "A dry run does not ask the registry, so it checks the upgrade only from the records in %s/.", workspace.RecordsDir)
	}
	return upgradeCheck{w, trusted, options}.run(ctx, line, record)
}

// trustedForUpgrade gives a dry run the keys that the real build would trust, as far as their public halves are at hand.
func (t *Target) trustedForUpgrade(ctx context.Context) (trusted []*images.PublicKey, err error) {
	k, err := t.openedKeys()
	if err != nil || !t.DryRun {
		return k.trusted, err
	}
	for _, key := range k.trusted {
		if !k.throwaway || key != k.cosign.PublicKey {
			trusted = append(trusted, key)
		}
	}
	for _, location := range t.publicHalves(t.configuredSigners()) {
		key, err := keys.Public(ctx, t.Env, location)
		if err != nil {
			return nil, err
		}
		if !k.revoked.Has(key) {
			trusted = append(trusted, key)
		}
	}
	return trusted, nil
}

// upgradeJudge returns the check for joined parts, whose name may be known only once they are joined.
func (p Parts) upgradeJudge(to releases.Destination) func(context.Context, *releases.Record) error {
	return func(ctx context.Context, record *releases.Record) error {
		line, err := to.LineOf(ctx, record.Name, nil, to.Registry != nil && !record.DryRun)
		if err != nil {
			return err
		}
		return upgradeCheck{workspace: p.Workspace, trusted: to.Trusted}.run(ctx, line, record)
	}
}
