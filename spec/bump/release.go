package bump

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// longNumber is the length from which digits are more likely a date, a commit or
// a distribution's code, such as 150400, than a count.
const longNumber = 6

// counters returns the spans of the numbers in a release that may count builds,
// the likeliest first. The 0 that makes a prerelease sort early is none of them.
func counters(release string) [][2]int {
	var alone, leading [][2]int
	start := 0
	for part := range strings.SplitSeq(release, ".") {
		rest := strings.TrimLeft(part, "0123456789")
		digits := part[:len(part)-len(rest)]
		at := [2]int{start, start + len(digits)}
		switch {
		case digits == "" || start == 0 && digits == "0" && release != "0":
		case rest == "" && len(digits) < longNumber:
			alone = append(alone, at)
		case start > 0 && release[:start] != "0." || isDate(digits):
		case rest == "" || strings.Trim(rest, "0123456789abcdef") != "": // 3jpp counts; the commit 3fa9 does not.
			leading = append(leading, at)
		}
		start += len(part) + 1
	}
	return append(alone, leading...)
}

func isDate(digits string) bool {
	return len(digits) >= longNumber && regexp.MustCompile(`^(19|20)?\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])`).MatchString(digits)
}

// sourcesOf lists what a component is built from. The archives of its own images
// are results, and may be named for the release.
func sourcesOf(c *workspace.Component) []string {
	all := remotes(c)
	for _, s := range slices.Concat(c.Spec.Sources, c.Spec.Patches) {
		if !slices.ContainsFunc(c.Manifest.Images, func(i workspace.Image) bool { return i.Carry == s.FileName() }) {
			all = append(all, s.Text)
		}
	}
	return all
}

// existingSourcesOf leaves out the local sources that are yet to be made.
func existingSourcesOf(c *workspace.Component) []string {
	all := remotes(c)
	for _, s := range slices.Concat(c.Spec.Sources, c.Spec.Patches) {
		if path := c.LocalSource(s); path != "" {
			all = append(all, path)
		}
	}
	return all
}

// raise makes the package at index pkg newer through the release that get reads,
// and keeps the sources.
func (p *planner) raise(c *workspace.Component, pkg int, get field) (*workspace.Component, error) {
	release := get(c)
	tied := false
	for _, sources := range []func(*workspace.Component) []string{sourcesOf, existingSourcesOf} {
		tied = false
		accept := func(after *workspace.Component) bool {
			was := c.Spec.Packages[pkg].EVR()
			is := after.Spec.Packages[pkg].EVR()
			if after.Upstream.Text != c.Upstream.Text || is.Compare(was) <= 0 || pkg > 0 && after.Spec.Main().EVR() != c.Spec.Main().EVR() {
				return false
			}
			kept := slices.Equal(sources(c), sources(after))
			tied = tied || !kept
			return kept
		}
		var spans [][2]int
		if len(release.Undefined) == 0 {
			spans = counters(release.Text)
		}
		if release.Autorelease {
			spans = spans[:min(1, len(spans))] // What -e and -s add is no count.
		}
		if p.Hotfix && len(spans) > 0 {
			if after := p.raiseHotfix(c, get, spans[0], accept); after != nil {
				return after, nil
			}
			spans = nil // A whole step would collide with the newer line.
		}
		for _, at := range spans {
			if after := p.raiseCounter(c, get, at, accept); after != nil {
				return after, nil
			}
		}
		if release.Autorelease {
			if after := p.try(c, release, autoreleaseWithOptions, braceAndCount, accept); after != nil {
				return after, nil
			}
		}
		if len(spans) == 0 || tied || release.Autorelease {
			if after := p.try(c, release, `(?m)\S+[ \t\r]*$`, raiseSuffix, accept); after != nil {
				return after, nil
			}
		}
		if !tied {
			return nil, release.Pos.Errorf("the release %s is not set by a number in the spec", release.Text).
				Hint("change it where it is defined, such as a -D option, a macro file or a command")
		}
	}
	return nil, release.Pos.Errorf("the release %s cannot rise without changing the sources, whose names hold it", release.Text).
		Hint("name the sources with a macro of their own, or edit the release by hand")
}

func (p *planner) raiseCounter(c *workspace.Component, get field, at [2]int, accept func(*workspace.Component) bool) *workspace.Component {
	release := get(c)
	head := release.Text[:at[0]]
	digits := release.Text[at[0]:at[1]]
	tail := release.Text[at[1]:]
	// After a distribution's prefix, as in 150400.3.1, the last number is no hotfix's.
	if (head == "" || head == "0.") && hotfixNumber(release.Text, at) != "" {
		if after := p.replaceCount(c, get, at, increment(digits), accept); after != nil {
			return after
		}
	}
	if after := p.try(c, release, digits, increment, func(after *workspace.Component) bool {
		return get(after).Text == head+increment(digits)+tail && accept(after)
	}); after != nil {
		return after
	}
	// The counter is computed: raise whichever number feeds it.
	return p.try(c, release, `\b\d{1,6}\b`, increment, func(after *workspace.Component) bool {
		return strings.HasPrefix(get(after).Text, head) && strings.HasSuffix(get(after).Text, tail) && accept(after)
	})
}

// autoreleaseWithOptions would take a suffix as a part of its last option.
const autoreleaseWithOptions = `%autorelease[ \t]+-[^\r\n]*\S`

func braceAndCount(call string) string { return "%{" + call[1:] + "}.1" }

// raiseSuffix counts at the end of the Release line, for a release that has no
// counter. Any other digits in it belong to a macro's name, a date or a suffix
// such as el9.
func raiseSuffix(word string) string {
	value := strings.TrimRight(word, " \t\r")
	stem := strings.TrimRight(value, "0123456789")
	if digits := value[len(stem):]; digits != "" && len(digits) < longNumber && strings.HasSuffix(stem, ".") {
		return stem + increment(digits) + word[len(value):]
	}
	return value + ".1" + word[len(value):]
}

// resetRelease starts the count again. A release that the spec does not set stays.
func (p *planner) resetRelease(c *workspace.Component) *workspace.Component {
	first := "1"
	release := c.Release.Text
	if n := p.before.Config.FirstRelease; n != nil {
		first = strconv.Itoa(*n)
	}
	spans := counters(release)
	if len(spans) == 0 || release == first || len(c.Release.Undefined) > 0 || c.Release.Autorelease {
		return c
	}
	// Another spec's release must not fall with this one.
	defer func(was func(string) bool) { p.mayEdit = was }(p.mayEdit)
	p.mayEdit = func(macro string) bool { return p.isOwnMacro(c, macro) }
	// What follows a count, such as .rc1, goes with the old version. A prefix such as el7 stays.
	if '0' <= release[0] && release[0] <= '9' && (spans[0][0] == 0 || release[0] == '0') {
		spans = slices.Insert(spans, 0, [2]int{0, len(release)})
	}
	for _, at := range spans {
		want := release[:at[0]] + first + release[at[1]:]
		if after := p.try(c, c.Release, regexp.QuoteMeta(release[at[0]:at[1]]), func(string) string { return first }, func(after *workspace.Component) bool {
			return after.Release.Text == want && after.Upstream.Text == c.Upstream.Text && slices.Equal(sourcesOf(c), sourcesOf(after))
		}); after != nil {
			return after
		}
	}
	return c
}

// restart sets the release for a new upstream version. It keeps counting if a
// subpackage with a version of its own relies on that to rise.
func (p *planner) restart(old, c *workspace.Component) *workspace.Component {
	start := p.edited
	reset := p.resetRelease(c)
	behind := staleSubpackages(old, reset)
	resetEdits := p.edited
	if len(behind) == 0 {
		return reset
	}
	p.edited = start
	if counted, err := p.raise(c, 0, releaseOf); err == nil && len(staleSubpackages(old, counted)) < len(behind) {
		p.notef("The release of %s keeps counting, because a subpackage with a version of its own shares it.", c.Name)
		return counted
	}
	p.edited = resetEdits
	return reset
}

// staleSubpackages returns the indexes of the subpackages that kept their version, and
// are no newer than they were.
func staleSubpackages(old, c *workspace.Component) []int {
	var behind []int
	for i, pkg := range c.Spec.Packages {
		if was := packageNamed(old, pkg.Name); i > 0 && pkg.Files != nil && was != nil &&
			was.Tag("version") == pkg.Tag("version") && pkg.EVR().Compare(was.EVR()) <= 0 {
			behind = append(behind, i)
		}
	}
	return behind
}

func packageNamed(c *workspace.Component, name string) *spec.Package {
	if i := slices.IndexFunc(c.Spec.Packages, func(other *spec.Package) bool { return other.Name == name }); i >= 0 {
		return c.Spec.Packages[i]
	}
	return nil
}

// raiseSubpackages bumps those with a release of their own, since they are built again too.
func (p *planner) raiseSubpackages(old, c *workspace.Component) *workspace.Component {
	for _, i := range staleSubpackages(old, c) {
		pkg := c.Spec.Packages[i]
		if slices.Contains(staleSubpackages(old, c), i) { // It may share its number with one that came before.
			after, err := p.raise(c, i, func(c *workspace.Component) spec.Tag { return c.Spec.Packages[i].Tags["release"] })
			if err != nil {
				p.notef("Subpackage %s stays at %s, so hosts will not upgrade it: %v", pkg.Name, pkg.EVR(), err)
				continue
			}
			c = after
		}
		p.notef("Subpackage %s has a release of its own: %s -> %s", pkg.Name, packageNamed(old, pkg.Name).EVR(), c.Spec.Packages[i].EVR())
	}
	return c
}
