package changes

import (
	"slices"

	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/bump"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Bump plans the bump after which no component needs one. req has no targets.
func (r Report) Bump(w *workspace.Workspace, req bump.Request) (*bump.Plan, error) {
	for _, change := range r.Changes {
		switch c := change.Component; change.State {
		case Unknown:
			return nil, change.Err
		case New, Bumped:
			req.Settled = append(req.Settled, c.Name)
		case NeedsBump:
			if change.fell() {
				return nil, r.Forgotten(c) // One step up may still be below the base.
			}
			req.Targets = append(req.Targets, bump.Target{Component: c})
		case Unchanged:
		}
	}
	for {
		plan, err := bump.Make(w, req)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(r.Changes, func(change Change) bool {
			return change.State == Unchanged && leftBehind(w, change.Component, plan)
		})
		if i < 0 {
			return plan, nil
		}
		req.Targets = append(req.Targets, bump.Target{Component: r.Changes[i].Component})
	}
}

// leftBehind reports whether a plan changes c's inputs without bumping it: c
// ships a file that the plan edits, or carries an image that gets a new tag.
func leftBehind(w *workspace.Workspace, c *workspace.Component, plan *bump.Plan) bool {
	bumps := func(c *workspace.Component) bool {
		return slices.ContainsFunc(plan.Changes, func(change bump.Change) bool { return change.Name == c.Name })
	}
	return len(plan.Files) > 0 && !bumps(c) && slices.ContainsFunc(allItems(w, c), func(item read.Item) bool {
		if item.Image != "" {
			owner, _, err := w.FindImage(item.Image)
			return err == nil && bumps(owner)
		}
		return slices.ContainsFunc(plan.Files, func(f safefile.Change) bool { return f.Path == item.Path })
	})
}
