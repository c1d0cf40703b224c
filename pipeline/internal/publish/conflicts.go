package publish

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/bump"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Explain words conflicts for the workspace: at each component's release, with
// the step that resolves them. found may be nil. It returns any other error as it is.
func (t *Target) Explain(err error, found *published.Found) error {
	conflicts, refused := errors.AsType[releases.Conflicts](err)
	if !refused {
		return err
	}
	if cause := t.unrestoredImages(); cause != nil {
		return cause
	}
	w := t.workspace()
	var errs []error
	explained := map[string]bool{}
	for _, conflict := range conflicts {
		c, unknown := w.Find(conflict.Component)
		if unknown != nil || !t.Wanted.Has(c.Name) && conflict.Image == "" {
			errs = append(errs, conflict)
			continue
		}
		if image := fixedTag(w, c, conflict); image != nil {
			errs = append(errs, image.Pos.Errorf("the tag %s is already published with other content", conflict.Image).
				Hint("a bump does not change this tag: give the image another `tag:`, or remove that key"))
			continue
		}
		if followsItsBase(w, conflict, conflicts) {
			continue
		}
		// A leader's bump takes its follower along.
		leader := w.Leader(c)
		followsAlong := leader != nil && slices.ContainsFunc(conflicts, func(other releases.Conflict) bool { return other.Component == leader.Name })
		if !explained[c.Name] && !followsAlong {
			errs = append(errs, t.explain(c, conflict, found))
		}
		explained[c.Name] = true
	}
	return errors.Join(errs...)
}

func (t *Target) explain(c *workspace.Component, conflict releases.Conflict, found *published.Found) error {
	if conflict.Racing || conflict.Revoked || conflict.PublishedUnsigned {
		return problem.Locate(conflict, c.Release.Pos)
	}
	if conflict.Unsigned && found != nil && found.Untrusted(c.Name) {
		return problem.New("%s is signed, as %s says, and this build would leave it unsigned", conflict.RPM, conflict.Where).
			Hint("pass --rpm-key, or --dry-run, or another --out")
	}
	where := "published"
	if conflict.Where != "" {
		where = "in " + conflict.Where
	}
	what := ""
	if artifact := conflict.RPM + conflict.Image; artifact != "" {
		what = ": " + artifact + " differs"
	}
	if len(conflict.Changed) > 0 {
		what = ": " + abridged(conflict.Changed) + " changed"
	}
	err := c.Release.Pos.Errorf("%s %s is already %s with other content%s", c.Name, c.Version(), where, what)
	if found != nil && found.Untrusted(c.Name) {
		return err.Hint("its inputs are the same, so it is reused once the key that signed it is under signing.trust, or is the --key; or run `caasrel bump %s`", c.Name)
	}
	if found != nil && found.Lost(c.Name) {
		return err.Hint("its inputs are the same, but the published file is not there to reuse: build in the folder that has it, or run `caasrel bump %s`", c.Name)
	}
	if slices.ContainsFunc(conflict.Changed, read.MayBeVolatile) {
		return err.Hint("run `caasrel bump %s`; or, if such a change needs no new version, list the macro or variable under `volatile` in %s", c.Name, t.workspace().Sandbox(c).Settings)
	}
	return err.Hint("run `caasrel bump %s`", c.Name)
}

func abridged(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// fixedTag returns the image of a conflict if its tag would stay as it is after a bump.
func fixedTag(w *workspace.Workspace, c *workspace.Component, conflict releases.Conflict) *workspace.Image {
	name := imageOf(conflict)
	_, image, err := w.FindImage(name)
	if err != nil || conflict.Racing {
		return nil
	}
	plan, err := bump.Make(w, bump.Request{Targets: []bump.Target{{Component: c}}, Author: func() string { return "caasrel" }})
	if err != nil {
		return nil
	}
	edited := map[string][]byte{}
	for _, file := range plan.Files {
		edited[file.Path] = file.New
	}
	bumped, err := w.Reread(c, edited)
	if err != nil || !slices.ContainsFunc(bumped.Manifest.Images, func(after workspace.Image) bool { return after.Name == name && after.Tag == image.Tag }) {
		return nil
	}
	return image
}
