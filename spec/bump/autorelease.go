package bump

import (
	"maps"
	"regexp"

	"github.com/caasrel/caasrel/spec/workspace"
)

// rebuildNote is the line by which a bump gives a spec with %autorelease something to commit.
var rebuildNote = regexp.MustCompile(`(?m)^# Rebuild of release \S+`)

// raiseCounted raises a release that counts commits. Any change of the spec does that, once it is committed.
func (p *planner) raiseCounted(c *workspace.Component) (*workspace.Component, error) {
	line := c.Spec.Main().Tags["release"].Sites[0]
	data, err := p.read(line.File)
	if err != nil {
		return nil, err
	}
	note := "# Rebuild of release " + c.Release.Text
	at := rebuildNote.FindIndex(data)
	if at == nil {
		at = []int{line.Start, line.Start}
		note += lineEnd(data)
	}
	p.edited = maps.Clone(p.edited)
	p.edited[line.File] = splice(data, at[0], at[1], note)
	return p.before.Reread(c, p.edited)
}

func lineEnd(data []byte) string {
	if end := regexp.MustCompile(`\r\n|\n|\r`).Find(data); end != nil {
		return string(end)
	}
	return "\n"
}

// refuseForCounted refuses the bumps that no count of commits can give.
func (p *planner) refuseForCounted(c *workspace.Component, s step) error {
	switch {
	case s.release != "":
		return c.Release.Pos.Errorf("the release of %s counts commits, so no edit sets it", c.Name).
			Hint("put the line `[bump release: %s]` in the message of its next commit", s.release)
	case p.Hotfix && s.upstream == "":
		return c.Release.Pos.Errorf("the release of %s counts commits, so its hotfix would take a number of the newer line", c.Name).
			Hint("replace %%autorelease with the number that was released, as in 4%%{?dist}, and bump again")
	}
	return nil
}
