package bump

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/internal/overlay"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
	"github.com/caasrel/caasrel/spec/workspace"
)

// An edit is found by trial. The parser tells which lines a value came from;
// each candidate in them is replaced in memory, and the spec is read again. So
// an edit is only ever made if it has the wanted effect, whatever macros and
// conditions lie between.

// field reads one half of a component's version.
type field func(*workspace.Component) spec.Tag

func releaseOf(c *workspace.Component) spec.Tag { return c.Release }

func splice(data []byte, start, end int, text string) []byte {
	return slices.Concat(data[:start], []byte(text), data[end:])
}

func (p *planner) read(path string) ([]byte, error) {
	data, err := overlay.Read(p.edited, path)
	if textfile.IsUTF16(data) {
		return nil, problem.In(path, "is saved as UTF-16, which rpm cannot read").Hint("save it as UTF-8")
	}
	return data, err
}

// apply edits one component, and returns it as it then reads.
func (p *planner) apply(s step) (*workspace.Component, error) {
	old := s.component
	if _, err := p.read(old.Spec.Path); err != nil {
		return nil, err
	}
	c, err := p.before.Reread(old, p.edited)
	if err != nil {
		return nil, err
	}
	if old.Counted {
		if err := p.refuseForCounted(old, s); err != nil {
			return nil, err
		}
	}
	if old.Uncommitted && s.upstream == "" {
		p.notef("%s is at %s already, since %%autorelease counts its uncommitted changes. Commit them; to go higher, bump again after that.", c.Name, describe(c))
		return c, nil
	}
	if s.upstream != "" {
		c, err = p.setUpstream(c, s.upstream)
		if err != nil {
			return nil, err
		}
	}
	c, err = p.nextRelease(old, c, s)
	if err != nil {
		return nil, err
	}
	if !rose(old, c) && (!p.Force || s.upstream == "" && s.release == "") {
		return nil, c.Release.Pos.Errorf("%s would go from %s to %s, which rpm does not take as newer", c.Name, describe(old), describe(c)).
			Hint("edit the version by hand, or use `bump --force` with `bump --upstream` or `bump --release`")
	}
	return p.addChangelogEntry(p.raiseSubpackages(old, c), s)
}

func rose(old, c *workspace.Component) bool {
	return c.Spec.Main().EVR().Compare(old.Spec.Main().EVR()) > 0
}

func (p *planner) nextRelease(old, c *workspace.Component, s step) (_ *workspace.Component, err error) {
	switch {
	case s.release != "":
		c, err = p.setRelease(c, s.release)
		if err == nil && c.Spec.Main().EVR() == old.Spec.Main().EVR() {
			return nil, c.Release.Pos.Errorf("%s is at %s already", c.Name, describe(c)).Hint("give `bump --release` another number, or leave that flag out")
		}
	case s.upstream != "":
		c = p.restart(old, c)
	case !rose(old, c) && c.Counted:
		c, err = p.raiseCounted(c)
	case !rose(old, c): // It may share its number with a component that came before.
		c, err = p.raise(c, 0, releaseOf)
	}
	if err == nil && c.Spec.Main().EVR() == old.Spec.Main().EVR() { // The counter does not reach the tags.
		return p.raise(c, 0, (*workspace.Component).ReleaseTag)
	}
	return c, err
}

// maxTrials bounds the candidates for one edit.
const maxTrials = 200

// try replaces, in turn, each match of pattern in the lines behind a value. It
// keeps the first edit that accept agrees to, and otherwise returns nil.
func (p *planner) try(c *workspace.Component, value spec.Tag, pattern string, replace func(string) string, accept func(*workspace.Component) bool) *workspace.Component {
	re := regexp.MustCompile(pattern)
	trials := 0
	for _, site := range p.sitesOf(value) {
		data, err := p.read(site.File)
		if err != nil || site.End > len(data) {
			continue
		}
		for from := site.Start; trials < maxTrials; trials++ {
			m := re.FindIndex(data[from:site.End])
			if m == nil {
				break
			}
			start := from + m[0]
			end := from + m[1]
			from = start + 1
			if isDigit(data, start-1) && isDigit(data, start) || isDigit(data, end-1) && isDigit(data, end) {
				continue // Part of a longer number.
			}
			trial := maps.Clone(p.edited)
			trial[site.File] = splice(data, start, end, replace(string(data[start:end])))
			if after, err := p.before.Reread(c, trial); err == nil && after.Name == c.Name && len(after.Spec.Packages) == len(c.Spec.Packages) &&
				after.Spec.Main().Tag("epoch") == c.Spec.Main().Tag("epoch") && accept(after) {
				p.edited = trial
				return after
			}
		}
	}
	return nil
}

func isDigit(data []byte, i int) bool {
	return 0 <= i && i < len(data) && '0' <= data[i] && data[i] <= '9'
}

// setUpstream rewrites the version whole, or else piece by piece where macros
// hold its parts.
func (p *planner) setUpstream(c *workspace.Component, want string) (*workspace.Component, error) {
	if err := c.Upstream.CheckDefined(); err != nil {
		return nil, err
	}
	for c.Upstream.Text != want {
		after := p.rewritePiece(c, want)
		if after == nil {
			return nil, c.Upstream.Pos.Errorf("no edit of the spec turns version %s into %s", c.Upstream.Text, want).
				Hint("change it by hand where it is defined or computed")
		}
		c = after
	}
	return c, nil
}

// rewritePiece corrects the first part that differs, with as many neighbours as
// stand together in the spec.
func (p *planner) rewritePiece(c *workspace.Component, want string) *workspace.Component {
	have, goal := pieces(c.Upstream.Text, want, "~^+.")
	first := 0
	for have[first] == goal[first] {
		first++
	}
	for start := 0; start <= first; start += 2 {
		for end := len(have); end > first; end -= 2 {
			next := strings.Join(slices.Concat(goal[:end], have[end:]), "")
			from := strings.Join(have[start:end], "")
			to := strings.Join(goal[start:end], "")
			// A macro may hold the text as rpm spells it, as upstream does, or only the 1 of rc1.
			number := func(s string) string { return strings.TrimLeftFunc(s, unicode.IsLetter) }
			for _, edit := range slices.Compact([][2]string{{from, to}, {rpmver.ToSemver(from), rpmver.ToSemver(to)}, {number(from), number(to)}}) {
				if edit[0] == "" {
					continue
				}
				if after := p.try(c, c.Upstream, regexp.QuoteMeta(edit[0]), func(string) string { return edit[1] },
					func(after *workspace.Component) bool { return after.Upstream.Text == next }); after != nil {
					return after
				}
			}
		}
	}
	return nil
}

// pieces cuts two versions at the separators that both have, the earliest of
// separators first. The separators stay, at the odd indexes.
func pieces(a, b, separators string) (as, bs []string) {
	for _, separator := range strings.Split(separators, "") {
		aHead, aTail, inA := strings.Cut(a, separator)
		bHead, bTail, inB := strings.Cut(b, separator)
		if inA && inB {
			as, bs = pieces(aHead, bHead, separators)
			aRest, bRest := pieces(aTail, bTail, separators)
			return slices.Concat(as, []string{separator}, aRest), slices.Concat(bs, []string{separator}, bRest)
		}
	}
	return []string{a}, []string{b}
}
