package bump

import (
	"regexp"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/workspace"
)

var hotfixForm = regexp.MustCompile(`^(\.\d{1,5})(\.|$)`)

// hotfixNumber returns the .2 that follows the counter in 4.2, or "".
func hotfixNumber(release string, counter [2]int) string {
	if m := hotfixForm.FindStringSubmatch(release[counter[1]:]); m != nil {
		return m[1]
	}
	return ""
}

// replaceCount replaces a counter and its hotfix number, where the spec has the two together.
func (p *planner) replaceCount(c *workspace.Component, get field, at [2]int, next string, accept func(*workspace.Component) bool) *workspace.Component {
	release := get(c)
	end := at[1] + len(hotfixNumber(release.Text, at))
	want := release.Text[:at[0]] + next + release.Text[end:]
	return p.try(c, release, regexp.QuoteMeta(release.Text[at[0]:end]), func(string) string { return next }, func(after *workspace.Component) bool {
		return get(after).Text == want && accept(after)
	})
}

// raiseHotfix turns 4 into 4.1, and 4.1 into 4.2.
func (p *planner) raiseHotfix(c *workspace.Component, get field, at [2]int, accept func(*workspace.Component) bool) *workspace.Component {
	release := get(c).Text
	next := "1"
	if number := hotfixNumber(release, at); number != "" {
		next = increment(number[1:])
	}
	return p.replaceCount(c, get, at, release[at[0]:at[1]]+"."+next, accept)
}

var releaseForm = regexp.MustCompile(`^\w+([.+~^]\w+)*$`)

func (t Target) checkRelease() error {
	if t.Release != "" && !releaseForm.MatchString(t.Release) {
		return problem.Usage("--release %q is no release", t.Release).Hint("use letters, digits and . _ + ~ ^, as in 7 or 4.1")
	}
	return nil
}

// setRelease rewrites the release whole, or else only the part that differs.
func (p *planner) setRelease(c *workspace.Component, want string) (*workspace.Component, error) {
	have := c.Release.Text
	if have == want {
		return c, nil
	}
	if err := c.Release.CheckDefined(); err != nil {
		return nil, err
	}
	accept := func(after *workspace.Component) bool {
		return after.Release.Text == want && after.Upstream.Text == c.Upstream.Text && slices.Equal(existingSourcesOf(c), existingSourcesOf(after))
	}
	if after := p.try(c, c.Release, regexp.QuoteMeta(have), func(string) string { return want }, accept); after != nil {
		return after, nil
	}
	for _, at := range counters(have) {
		kept := len(have) - at[1] - len(hotfixNumber(have, at))
		if at[0]+kept >= len(want) {
			continue
		}
		if after := p.replaceCount(c, releaseOf, at, want[at[0]:len(want)-kept], accept); after != nil {
			return after, nil
		}
	}
	return nil, c.Release.Pos.Errorf("no edit of the spec turns release %s into %s and keeps the sources", have, want).
		Hint("change it by hand where it is defined or computed")
}
