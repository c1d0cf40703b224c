package unpack

import (
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// Flatten gives each hard link the content and attributes of its file, so that any
// name can be replaced or dropped alone. The names of one file get the same Inode.
func Flatten(entries []Entry) []Entry {
	targets := map[string]Entry{}
	for _, e := range entries {
		if e.Hard {
			targets[e.Link] = Entry{}
		}
	}
	for _, e := range entries {
		if _, linked := targets[e.Name]; linked {
			if e.IsRegular() {
				e.Inode = e.Name
			}
			targets[e.Name] = e
		}
	}
	flat := make([]Entry, len(entries))
	for i, e := range entries {
		flat[i] = e
		if e.Hard {
			flat[i] = targets[e.Link]
			flat[i].Name = e.Name
		} else if target, linked := targets[e.Name]; linked {
			flat[i] = target
		}
	}
	return flat
}

// Strip takes count leading folders off each name, and drops what lies no deeper, as tar does. name is for errors.
func Strip(name string, entries []Entry, count int) ([]Entry, error) {
	if count == 0 {
		return entries, nil
	}
	c := collector{byName: map[string]Entry{}}
	for _, e := range Flatten(entries) {
		parts := strings.Split(e.Name, "/")
		if len(parts) <= count {
			continue
		}
		e.Name = strings.Join(parts[count:], "/")
		earlier, repeated := c.byName[e.Name]
		if repeated && e.Dir && earlier.Dir {
			continue
		}
		if repeated {
			return nil, problem.New("with `strip: %d`, %s has %q twice", count, name, e.Name).Hint("strip fewer folders")
		}
		c.byName[e.Name] = e
		c.entries = append(c.entries, e)
	}
	if len(c.entries) == 0 {
		return nil, problem.New("`strip: %d` leaves nothing of %s", count, name).Hint("strip fewer folders")
	}
	return c.finish()
}
