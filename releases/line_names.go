package releases

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Names alone say which release comes before which, so that one list of tags is enough to find it.

var (
	prereleaseInName = regexp.MustCompile(`(?i)(\d)[._-]?(alpha|beta|pre|rc)([\d._-]|$)`)
	wordInName       = regexp.MustCompile(`~[a-z]+|[a-z]+`)
)

// asVersion spells a name so that rpm's ordering puts 2027.2-rc1 before 2027.2.
func asVersion(name string) string {
	return prereleaseInName.ReplaceAllString(strings.ToLower(name), "$1~$2$3")
}

func compareNames(a, b string) int { return rpmver.Compare(asVersion(a), asVersion(b)) }

// isNumbered is false for a name such as aurora, which says nothing of its order.
func isNumbered(name string) bool { return strings.ContainsAny(name, "0123456789") }

// series returns what the names of one product share: their words, less those of a prerelease.
func series(name string) string {
	words := wordInName.FindAllString(asVersion(name), -1)
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word[0] == '~' }), " ")
}

// extends reports whether a name is that of a hotfix of another, as 2027.1.1 is of 2027.1.
func extends(name, base string) bool {
	rest, ok := strings.CutPrefix(name, base)
	return ok && rest != "" && strings.ContainsRune("._+-", rune(rest[0])) && compareNames(name, base) > 0
}

// namesBefore returns the names that lead to one, the latest first. hotfixes are those of
// the first of them that branch off, and so are lines of their own.
func namesBefore(name string, released []string) (line, hotfixes []string) {
	ours := series(name)
	earlier := slices.DeleteFunc(slices.Clone(released), func(other string) bool {
		return !extends(name, other) && (!isNumbered(other) || series(other) != ours || compareNames(other, name) >= 0)
	})
	slices.SortStableFunc(earlier, compareNames)
	for _, other := range earlier {
		if last := len(line) - 1; last >= 0 && extends(other, line[last]) && !extends(name, line[last]) {
			hotfixes = append(hotfixes, other)
			continue
		}
		line = append(line, other)
		hotfixes = nil
	}
	slices.Reverse(line)
	slices.Reverse(hotfixes)
	return line, hotfixes
}

var tagDigest = regexp.MustCompile(`-[0-9a-f]{12}$`)

// nameOfTag undoes releaseTag. For a name with both + and _, or a very long one, the result only sorts like the name.
func nameOfTag(tag string) string {
	name := strings.TrimPrefix(tag, releasePrefix)
	if withPlus := strings.ReplaceAll(tagDigest.ReplaceAllString(name, ""), "_", "+"); releaseTag(withPlus) == tag {
		return withPlus
	}
	return name
}
