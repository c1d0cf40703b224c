package releases

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/releases/skew"
)

// Difference is what changed between two releases.
type Difference struct {
	From       string            `json:"from"`
	To         string            `json:"to"`
	Components []ComponentChange `json:"components"`
	Unchanged  []string          `json:"unchanged"`
	// Unsupported is what keeps To from being installed over From.
	Unsupported []skew.Fault `json:"unsupported"`
	// Fixed are the advisories that To fixes, and Unfixed those that only From has the fix for.
	Fixed   []Advisory `json:"fixed"`
	Unfixed []Advisory `json:"unfixed"`
	// Gaps say, each in a sentence, what could not be compared.
	Gaps []string `json:"gaps"`
}

// Delta is one thing before and after. Old or New is empty where it did not exist.
type Delta struct {
	Name string `json:"name"`
	Old  string `json:"old"`
	New  string `json:"new"`
}

// ComponentChange is a component's part of a Difference. Its Delta is of the version.
type ComponentChange struct {
	Delta
	Changelog []Change `json:"changelog"`
	Images    []Delta  `json:"images"`
	// Defaults has, by file, each variable or flag that changed.
	Defaults map[string][]Delta `json:"defaults"`
	// Commits stand in for a changelog that says nothing. Diff leaves them to a caller that has git.
	Commits []CommitSubject `json:"commits"`
	// Packages are filled in by AddPackages.
	Packages []PackageChange `json:"packages"`
}

// CommitSubject is the first line of a commit's message.
type CommitSubject struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// bareEntry is the changelog entry of a bump that had no message, and that nothing else caused.
const bareEntry = "- Rebuild"

// IsUntold reports whether the component has a new version, and a changelog that does not say why.
func (c ComponentChange) IsUntold() bool {
	return c.New != "" && c.Old != c.New && (len(c.Changelog) == 0 || slices.ContainsFunc(c.Changelog, func(e Change) bool { return e.Text == bareEntry }))
}

// deltas compares two sets of named values.
func deltas(before, after map[string]string) []Delta {
	all := []Delta{}
	for _, name := range union(before, after) {
		if before[name] != after[name] {
			all = append(all, Delta{name, before[name], after[name]})
		}
	}
	return all
}

func union[V any](a, b map[string]V) []string {
	return sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))
}

// Diff compares two records. It uses their names, else the given labels.
func Diff(from, to *Record, fromLabel, toLabel string) Difference {
	d := Difference{From: cmp.Or(from.Name, fromLabel), To: cmp.Or(to.Name, toLabel), Components: []ComponentChange{}, Unchanged: []string{}}
	before, after := byName(from), byName(to)
	d.Fixed = fixedSince(before, after)
	d.Unfixed = lostSince(before, after)
	d.Gaps = []string{}
	for _, name := range union(before, after) {
		old, now := before[name], after[name]
		c := ComponentChange{Delta: Delta{name, old.EVR(), now.EVR()}, Images: deltas(imageVersions(old), imageVersions(now)), Defaults: map[string][]Delta{}}
		c.Commits = []CommitSubject{}
		c.Packages = []PackageChange{}
		c.Changelog = slices.DeleteFunc(append([]Change{}, now.Changelog...), func(e Change) bool { return slices.Contains(old.Changelog, e) })
		for _, file := range union(old.Defaults, now.Defaults) {
			if changed := deltas(settings(old.Defaults[file]), settings(now.Defaults[file])); len(changed) > 0 && c.Old != "" && c.New != "" {
				c.Defaults[file] = changed
			}
		}
		if c.Old == c.New && len(c.Images)+len(c.Defaults)+len(c.Changelog) == 0 {
			d.Unchanged = append(d.Unchanged, name)
		} else {
			d.Components = append(d.Components, c)
		}
	}
	d.Unsupported, _ = skew.Judge(from.ForUpgrade(), to.ForUpgrade())
	return d
}

func byName(r *Record) map[string]Component {
	components := map[string]Component{}
	for _, c := range r.Components {
		components[c.Name] = c
	}
	return components
}

func imageVersions(c Component) map[string]string {
	versions := map[string]string{}
	for _, image := range c.Images {
		versions[image.Name] = image.Tag + "@" + image.Digest
	}
	return versions
}

// settings flattens a variables file: a mapping by dotted path, and a list of
// flags flag by flag.
func settings(text string) map[string]string {
	flat := map[string]string{}
	var walk func(name string, n *yaml.Node)
	walk = func(name string, n *yaml.Node) {
		pairs, items := yamlfile.Pairs(n), yamlfile.Items(n)
		for _, p := range pairs {
			walk(strings.TrimPrefix(name+"."+p.Key.Value, "."), p.Value)
		}
		switch {
		case len(pairs) > 0 || n == nil:
		case len(items) > 0 && !slices.ContainsFunc(items, func(item *yaml.Node) bool { return !strings.HasPrefix(item.Value, "-") }):
			for _, item := range items {
				flag, value, _ := strings.Cut(item.Value, "=")
				flat[name+" "+flag] = strings.TrimSpace(flat[name+" "+flag] + " " + cmp.Or(value, "(set)"))
			}
		case n.Kind == yaml.ScalarNode:
			flat[name] = cmp.Or(n.Value, `""`)
		default:
			compact, _ := json.Marshal(yamlfile.Value(n))
			flat[name] = string(compact)
		}
	}
	root, _ := yamlfile.ParseOne("", text) // A build refuses defaults that do not parse.
	walk("", root)
	return flat
}
