package releases

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/parallel"
)

// Line has the releases that lead to a name, in a registry and among the named records.
// It reads a record only when asked.
type Line struct {
	history *History
	// name is what the line leads to, and released has all other names.
	name     string
	released []string
	// listed has all of the registry's index tags.
	listed []string
	// tags has the index tag of each name that the registry holds.
	tags map[string]string
	// names start with the latest. hotfixes branch off that one.
	names, hotfixes []string
	// from, if set, comes before all the names. It has been verified.
	from *Release
	// Others counts the named releases that are not on the line.
	Others int
}

// LineOf finds what leads to a name, with one list of tags and the record before it. from, if set, is the verified
// release that it is a hotfix of. inRegistry says that the name will be taken there, and not in the folder alone.
//
// Nothing leads to a name that is taken. It was judged then, it can stand for nothing else, and what has
// been released since must not stop the same build.
func (h *History) LineOf(ctx context.Context, name string, from *Release, inRegistry bool) (*Line, error) {
	h.init()
	l := &Line{history: h, name: name, tags: map[string]string{}}
	if taken, err := h.isTaken(ctx, name, inRegistry); taken || err != nil {
		return l, err
	}
	released, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	released = slices.DeleteFunc(released, func(other string) bool { return other == name })
	l.released = released
	l.names, l.hotfixes = namesBefore(name, released)
	namedAsHotfix := slices.ContainsFunc(released, func(base string) bool { return extends(name, base) })
	switch {
	case from != nil && !namedAsHotfix:
		l.from = from
		l.names = nil
		l.hotfixes = nil
	case !isNumbered(name) && !namedAsHotfix:
		if l.names, err = l.unnumbered(ctx, released); err != nil {
			return nil, err
		}
	}
	l.Others = len(released) - len(l.names) - len(l.hotfixes)
	if len(l.names) > 0 && l.tags[l.names[0]] != "" {
		if len(noticeNumbers(l.listed, l.names[0])) > 0 {
			h.PrefetchNotices(ctx, l.names[0])
		}
		_, err = l.open(ctx, l.names[0]) // The index keeps it for Judge.
	}
	return l, err
}

// isTaken does not count a record that was left for signing, since another may still replace it.
func (h *History) isTaken(ctx context.Context, name string, inRegistry bool) (bool, error) {
	if h.Registry != nil {
		if m, err := h.index.peek(ctx, releaseTag(name)); m != nil || err != nil || inRegistry {
			return m != nil, err
		}
	}
	r, err := openFileWith(filepath.Join(h.NamedDir, name+".json"), h.parseOnce)
	return err == nil && r.Unsigned == nil, nil
}

// list returns the names of all releases, each once.
func (l *Line) list(ctx context.Context) (names []string, err error) {
	if registry := l.history.Registry; registry != nil {
		if l.listed, err = indexTags(ctx, registry); err != nil {
			return nil, err
		}
		for _, tag := range l.listed {
			if strings.HasPrefix(tag, releasePrefix) {
				l.tags[nameOfTag(tag)] = tag
				names = append(names, nameOfTag(tag))
			}
		}
	}
	entries, _ := os.ReadDir(l.history.NamedDir) // Publishing reports a folder that cannot be listed.
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), ".json"); ok && !e.IsDir() && l.tags[name] == "" {
			names = append(names, name)
		}
	}
	return names, nil
}

// unnumbered orders the names that have no number by their commits, the latest first.
func (l *Line) unnumbered(ctx context.Context, released []string) (names []string, err error) {
	candidates := slices.DeleteFunc(slices.Clone(released), isNumbered)
	opened, err := parallel.Map(ctx, candidates, l.open)
	if err != nil {
		return nil, err
	}
	var all []*Release
	nameOf := map[*Release]string{}
	for i, r := range opened {
		if r != nil {
			all = append(all, r)
			nameOf[r] = candidates[i]
		}
	}
	for _, r := range slices.Backward(byAge(all)) {
		names = append(names, nameOf[r])
	}
	return names, nil
}

// open prefers the registry's record. It returns nil for what only looks like a release's name: the tag of
// a package that starts alike, or the record that promote writes beside another.
func (l *Line) open(ctx context.Context, title string) (*Release, error) {
	tag := l.tags[title]
	if tag == "" {
		r, err := openFileWith(filepath.Join(l.history.NamedDir, title+".json"), l.history.parseOnce)
		if err != nil || r.Name != title && r.BuiltFor != nil {
			return nil, err
		}
		return r, nil
	}
	entry, err := l.history.index.get(ctx, tag)
	if entry == nil || entry.release == nil {
		return nil, err
	}
	if slices.ContainsFunc(entry.names[tag], func(n name) bool { return n.kind != releaseName }) {
		return nil, nil
	}
	r := *entry.release
	r.Path = Scheme + l.history.Registry.Address() + ":" + title
	return &r, nil
}
