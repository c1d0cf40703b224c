// Package bump decides how versions rise. It returns edits, and writes nothing.
package bump

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Target is a component to bump. Upstream is empty, major, minor, patch or a version.
type Target struct {
	Component *workspace.Component
	Upstream  string
	// Release, if set, is the new release.
	Release string
}

// Request says what to bump.
type Request struct {
	// Targets are the components asked for. Those that depend on them follow.
	Targets []Target
	// Hotfix raises each release by less than one: 4 becomes 4.1, and then 4.2.
	Hotfix bool
	// Force lets a version that a target names go backwards.
	Force bool
	// Settled names components whose version has risen already, and which
	// therefore do not follow along.
	Settled []string
	// Message is the text of the changelog entries. By default they say what changed.
	Message string
	// Fixes are the ids of the advisories that the bump fixes, in every component that it raises.
	Fixes []string
	// Author signs the entries. It is needed only for a spec with a changelog.
	Author func() string
	// Now dates the entries. The default is the present.
	Now time.Time
}

// Change is the bump of one component.
type Change struct {
	// Name is the component's.
	Name string `json:"name"`
	// Old and New are [EPOCH:]VERSION-RELEASE, without the dist suffix.
	Old string `json:"old"`
	New string `json:"new"`
	// Reason says why a component that was not asked for is bumped.
	Reason string `json:"reason,omitempty"`
}

// FileChange is a file's Path, with its Old and its New content.
type FileChange = safefile.Change

// Plan is a bump that was tried in memory and holds.
type Plan struct {
	// Changes has an entry for each component that rises.
	Changes []Change
	// Files are the edits, which the caller writes.
	Files []FileChange
	// LockDue is set if components now fetch something else.
	LockDue bool
	// Notes tell what the changes do not show.
	Notes []string
}

// step is a component's part in a plan. upstream is empty if only the release rises.
type step struct {
	component        *workspace.Component
	upstream, reason string
	// release is set if the request names it.
	release string
}

type planner struct {
	Request
	before *workspace.Workspace
	steps  []step
	// stepOf has each component's position in steps.
	stepOf map[*workspace.Component]int
	// followers has those that follow each leader.
	followers map[*workspace.Component][]*workspace.Component
	// edited holds the new content of each file.
	edited map[string][]byte
	notes  []string
	// mayEdit, if set, says which macros of caasrel.yaml an edit may change.
	mayEdit func(macro string) bool
}

func (p *planner) notef(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// newPlanner starts with a step for each target.
func newPlanner(w *workspace.Workspace, req Request) (*planner, error) {
	p := &planner{Request: req, before: w, edited: map[string][]byte{}}
	p.stepOf = map[*workspace.Component]int{}
	p.followers = map[*workspace.Component][]*workspace.Component{}
	for _, c := range w.All() {
		leader := w.Leader(c)
		p.followers[leader] = append(p.followers[leader], c)
	}
	for _, t := range req.Targets {
		upstream, err := p.upstreamFor(t)
		if err != nil {
			return nil, err
		}
		if err := t.checkRelease(); err != nil {
			return nil, err
		}
		p.add(t.Component, upstream, "")
		p.steps[p.stepOf[t.Component]].release = t.Release
	}
	return p, nil
}

// Make plans a bump, with all that must follow from it.
func Make(w *workspace.Workspace, req Request) (*Plan, error) {
	if req.Now.IsZero() {
		req.Now = time.Now()
	}
	var err error
	if req.Fixes, err = workspace.AdvisoryIDs(req.Fixes); err != nil {
		return nil, err
	}
	p, err := newPlanner(w, req)
	if err != nil {
		return nil, err
	}
	bumped, err := p.complete()
	if err != nil {
		return nil, err
	}
	p.noteBreaches(bumped)
	plan := &Plan{Changes: []Change{}, Notes: p.notes}
	for i, s := range p.steps {
		plan.Changes = append(plan.Changes, Change{s.component.Name, describe(s.component), describe(bumped[i]), s.reason})
		plan.LockDue = plan.LockDue || !slices.Equal(remotes(s.component), remotes(bumped[i])) || s.upstream != "" && s.component.WantsRoot
	}
	for _, path := range slices.Sorted(maps.Keys(p.edited)) {
		old, err := textfile.ReadRaw(path)
		if err != nil {
			return nil, err
		}
		plan.Files = append(plan.Files, FileChange{Path: path, Old: old, New: p.edited[path]})
	}
	logs, err := p.logs(bumped)
	if err != nil {
		return nil, err
	}
	plan.Files = append(plan.Files, logs...)
	return plan, p.checkRequires()
}

// complete adds the steps that must follow, and makes the edits of all.
func (p *planner) complete() ([]*workspace.Component, error) {
	p.addFollowers()
	for _, s := range p.steps {
		if err := p.rewriteVersionPins(s); err != nil {
			return nil, err
		}
	}
	if err := p.addDependents(); err != nil {
		return nil, err
	}
	bumped, err := p.applyAll()
	if err != nil {
		return nil, err
	}
	if added, err := p.addMacroUsers(); err != nil || !added && !p.addLeaders(bumped) {
		return bumped, err
	}
	p.edited = map[string][]byte{}
	p.notes = nil
	return p.complete()
}

// applyAll makes every step's edits, and returns the components as they then read.
func (p *planner) applyAll() (bumped []*workspace.Component, err error) {
	bumped = make([]*workspace.Component, len(p.steps))
	for i, s := range p.steps {
		bumped[i], err = p.applyAnywhere(s)
		if err != nil {
			return nil, err
		}
		if err := p.rewriteReleasePins(s.component, bumped[i]); err != nil {
			return nil, err
		}
	}
	if !p.editsConfig() && !slices.ContainsFunc(bumped, func(c *workspace.Component) bool {
		return slices.ContainsFunc(c.Manifest.Pins, holdsRelease)
	}) {
		return bumped, nil
	}
	for i, c := range bumped { // Such a pin or macro may change a spec whose turn came earlier.
		bumped[i], err = p.before.Reread(c, p.edited)
		if err != nil {
			return nil, err
		}
	}
	return bumped, nil
}

func remotes(c *workspace.Component) []string {
	urls, bases := c.Remotes()
	return append(urls, bases...)
}

func describe(c *workspace.Component) string {
	evr := c.Spec.Main().EVR()
	evr.Release = c.ReleaseTag().Text
	return evr.String()
}

func (p *planner) add(c *workspace.Component, upstream, reason string) bool {
	if upstream == c.Upstream.Text {
		upstream = ""
	}
	if i, ok := p.stepOf[c]; ok {
		changed := upstream != "" && upstream != p.steps[i].upstream
		p.steps[i].upstream = cmp.Or(upstream, p.steps[i].upstream)
		return changed
	}
	if reason != "" && upstream == "" && slices.Contains(p.Settled, c.Name) {
		return false
	}
	p.stepOf[c] = len(p.steps)
	p.steps = append(p.steps, step{component: c, upstream: upstream, reason: reason})
	return true
}

func (p *planner) addFollowers() {
	for grew := true; grew; {
		grew = false
		for _, s := range p.steps {
			for _, c := range p.followers[s.component] {
				grew = p.add(c, cmp.Or(s.upstream, s.component.Upstream.Text), "follows "+s.component.Name) || grew
			}
		}
	}
}

func (p *planner) addDependents() error {
	if len(p.steps) == 0 {
		return nil
	}
	embedders, err := findEmbedders(p.before)
	if err != nil {
		return err
	}
	followed := 0
	for i := 0; i < len(p.steps); i++ {
		// Only a new step can have followers that are not in the plan.
		if followed < len(p.steps) {
			p.addFollowers()
			followed = len(p.steps)
		}
		s := p.steps[i]
		for _, pin := range s.component.Manifest.Pins {
			if holdsRelease(pin) {
				p.addOwner(s.component, pin)
			}
		}
		for _, c := range embedders.of(s.component, s.upstream != "") {
			p.add(c, "", "embeds "+s.component.Name)
		}
	}
	return nil
}

// checkRequires refuses a plan that breaks a requirement which held before it.
func (p *planner) checkRequires() error {
	if !slices.ContainsFunc(p.steps, func(s step) bool { return s.upstream != "" }) {
		return nil // Requirements are on upstream versions.
	}
	after, err := p.before.With(func(o *workspace.Options) { o.Spec.Overlay = p.edited })
	if err != nil {
		return err
	}
	for i, c := range after.Components {
		broken, err := after.Unmet(c)
		if err != nil {
			return err
		}
		already, _ := p.before.Unmet(p.before.Components[i])
		for _, e := range broken {
			if !slices.ContainsFunc(already, func(a *problem.Error) bool { return a.Pos == e.Pos }) {
				return e.Pos.Errorf("this bump is refused: after it, %s", e.Cause()).
					Hint("choose a version that fits, or change the requirement first")
			}
		}
	}
	return nil
}
