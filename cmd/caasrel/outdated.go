package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/spec/bump"
	"github.com/caasrel/caasrel/spec/workspace"
)

type upstreamState struct {
	Name    string   `json:"name"`
	Current string   `json:"current"`
	Latest  string   `json:"latest"`
	Newer   []string `json:"newer"`
	// Note says why no newer version is known.
	Note string `json:"note,omitempty"`
	// Pins are what the lock has for the component, and for the images that its own are built from.
	Pins []pipeline.PinStatus `json:"pins"`
}

func (a *app) outdatedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "outdated [NAME...]",
		Short: "List newer upstream versions, and pins that have moved",
		Long: `Ask each component's image repository or version URL for newer versions within
its constraint. "caasrel bump NAME --upstream latest" takes the newest.
Then list the bases, build roots and locked packages that have moved since
caasrel.lock pinned them. "caasrel lock --update" takes those.`,
		Example: "  caasrel outdated",
		RunE:    a.action(a.outdated),
	}
	a.addWorkspaceFlags(cmd)
	a.addNetworkFlags(cmd)
	addDistFlag(cmd, &a.options.Dists)
	return cmd
}

func (a *app) outdated(ctx context.Context, names []string) error {
	opts, err := a.openPipeline(ctx, reading, names)
	if err != nil {
		return err
	}
	components, err := opts.Workspace.Select(names)
	if err != nil {
		return err
	}
	states := make([]upstreamState, len(components))
	errs := make([]error, len(components))
	var group sync.WaitGroup
	for i, c := range components {
		states[i] = upstreamState{Name: c.Name, Current: c.Semver(), Newer: []string{}}
		if c.Manifest.Follows != "" {
			states[i].Note = "follows " + c.Manifest.Follows
			continue
		}
		group.Go(func() {
			newer, err := pipeline.Newer(ctx, opts, c)
			switch {
			case errors.Is(err, pipeline.ErrNoUpstream):
				states[i].Note = "no upstream is set"
			case errors.Is(err, pipeline.ErrNoMatch):
				states[i].Note = noMatch(c)
				states[i].Latest = c.Semver()
			case err != nil:
				states[i].Note = "could not be asked"
				errs[i] = err
			default:
				states[i].Newer = newer
				states[i].Latest = cmp.Or(newest(newer), c.Semver())
			}
		})
	}
	pins, pinsErr := pipeline.AskPins(ctx, opts, components)
	group.Wait()
	if pinsErr != nil {
		return pinsErr
	}
	for i, c := range components {
		states[i].Pins = append([]pipeline.PinStatus{}, pins[c.Name]...)
	}
	rows := [][]string{{"NAME", "CURRENT", "LATEST", "NEWER"}}
	for _, state := range states {
		rows = append(rows, []string{state.Name, state.Current, state.Latest, cmp.Or(state.Note, strings.Join(abridge(state.Current, state.Newer), " "), "up to date")})
	}
	err = a.result(states, func() {
		a.table(rows)
		a.printPinStatuses(states)
	})
	return errors.Join(append(errs, err)...)
}

// printPinStatuses lists the pins that have moved or are unknown, and counts the rest.
func (a *app) printPinStatuses(states []upstreamState) {
	table := pinTable{}
	seen := map[pipeline.PinStatus]bool{}
	counts := map[string]int{}
	for _, state := range states {
		for _, pin := range state.Pins {
			what := string(pin.State)
			if pin.IsFile() {
				what = "file"
			} else if pin.State != pipeline.PinCurrent {
				latest := cmp.Or(pin.Latest, what)
				if pin.Note != "" {
					latest += ": " + pin.Note
				}
				table.add(pinRow{string(pin.Kind), pin.Name, pin.In, pin.Current, latest}, state.Name)
			}
			if !seen[pin] {
				counts[what]++
			}
			seen[pin] = true
		}
	}
	if len(table) > 0 {
		a.printf("\n")
		a.table(table.rows("LOCKED", "NOW"))
	}
	if len(seen) > 0 {
		a.printf("\nImages and packages in %s: %d moved, %d unknown, %d current.\n", workspace.LockName,
			counts[string(pipeline.PinMoved)], counts[string(pipeline.PinUnknown)], counts[string(pipeline.PinCurrent)])
	}
	if counts["file"] > 0 {
		a.printf("Not asked: %s, of which only a download can tell.\n", count(counts["file"], "file"))
	}
	if counts[string(pipeline.PinMoved)]+counts["file"] > 0 {
		a.printf("`caasrel lock --update --dry-run` says what an update would move, and what would need a bump.\n")
	}
}

// listedUpstream returns the newest version of the wanted kind that upstream lists for c, or says that there
// is none and returns "". For a component with no upstream it returns wanted, and the bump counts up by one.
func (a *app) listedUpstream(ctx context.Context, w *workspace.Workspace, c *workspace.Component, wanted string) (string, error) {
	if c.Manifest.Follows != "" {
		return wanted, nil // The bump refuses it, and names the leader.
	}
	newer, err := pipeline.Newer(ctx, a.optionsFor(w), c)
	switch {
	case errors.Is(err, pipeline.ErrNoUpstream) && wanted != "latest":
		return wanted, nil
	case errors.Is(err, pipeline.ErrNoMatch):
		a.notef("%s: %s", c.Name, noMatch(c))
	case errors.Is(err, pipeline.ErrNoUpstream):
		return "", err
	case err != nil:
		return "", errors.Join(err, problem.New("the versions of %s could not be listed", c.Name).Hint("pass the version itself to --upstream, which needs no list"))
	}
	version := bump.Newest(c.Semver(), wanted, newer)
	if version != "" {
		return version, nil
	}
	kind := wanted
	if wanted == "latest" {
		kind = "upstream"
	}
	within := ""
	if constraint := c.Manifest.Upstream.Constraint; constraint != "" {
		within = " within " + constraint
	}
	a.notef("%s has no %s version newer than %s%s", c.Name, kind, c.Upstream.Text, within)
	return "", nil
}

func noMatch(c *workspace.Component) string {
	return "nothing matches the constraint " + c.Manifest.Upstream.Constraint + " at or above " + c.Semver()
}

// abridge shortens a list to the last few versions, and the newest patch of the current line.
func abridge(current string, newer []string) []string {
	const few = 4
	if len(newer) <= few {
		return newer
	}
	cut := len(newer) - few
	shown := append([]string{"..."}, newer[cut:]...)
	for i, version := range slices.Backward(newer) {
		if minorLine(version) != minorLine(current) {
			continue
		}
		if i < cut {
			shown = append([]string{version}, shown...)
		}
		break
	}
	return shown
}

func minorLine(version string) string {
	parts := strings.Split(version, ".")
	return strings.Join(parts[:min(2, len(parts))], ".")
}

func newest(versions []string) string {
	if len(versions) == 0 {
		return ""
	}
	return versions[len(versions)-1]
}
