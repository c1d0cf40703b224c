package pkgdb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

const (
	passwdFile = "/etc/passwd"
	groupFile  = "/etc/group"
	// lastSystemID is where systemd-sysusers starts to look for a free number, downwards.
	lastSystemID = 999
)

// Accounts are an image's users and groups. One that only sysusers.d declares is added when it is asked for.
type Accounts struct {
	image         Request
	users, groups accountFile
	// declared has the words of each line of sysusers.d.
	declared [][]string
}

type accountFile struct {
	text    string
	ids     map[string]int
	changed bool
}

// ReadAccounts reads the accounts of an image.
func ReadAccounts(ctx context.Context, cache *store.Store, image oci.View) (*Accounts, error) {
	a := &Accounts{image: Request{Cache: cache, Base: image}}
	configs := slices.Concat(image.Files("/etc/sysusers.d"), image.Files("/usr/lib/sysusers.d"))
	configs = slices.DeleteFunc(configs, func(name string) bool { return path.Ext(name) != ".conf" })
	texts, err := a.image.texts(ctx, append(configs, passwdFile, groupFile)...)
	if err != nil {
		return nil, err
	}
	a.users = parseAccounts(cmp.Or(texts[passwdFile], "root:x:0:0:root:/root:/bin/sh\n"))
	a.groups = parseAccounts(cmp.Or(texts[groupFile], "root:x:0:\n"))
	for _, name := range configs {
		for line := range strings.Lines(texts[name]) {
			// systemd passes over a line that it cannot read, too.
			if words, err := shell.Fields(strings.TrimSpace(line), func(string) string { return "" }); err == nil && len(words) >= 2 {
				a.declared = append(a.declared, words)
			}
		}
	}
	return a, nil
}

func parseAccounts(text string) accountFile {
	f := accountFile{text: strings.TrimSuffix(text, "\n") + "\n", ids: map[string]int{}}
	// Of two lines for a name, the first counts.
	for _, line := range slices.Backward(strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n")) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) >= 3 {
			if id, err := strconv.ParseUint(fields[2], 10, 32); err == nil {
				f.ids[fields[0]] = int(id)
			}
		}
	}
	return f
}

func (f *accountFile) add(name string, id int, rest string) {
	f.text += fmt.Sprintf("%s:x:%d:%s\n", name, id, rest)
	f.ids[name] = id
	f.changed = true
}

func (f *accountFile) has(id int) bool {
	return slices.Contains(slices.Collect(maps.Values(f.ids)), id)
}

// declaration returns the six columns of the first line for a name with one of the types, or nil. A "-" is empty.
func (a *Accounts) declaration(name string, types ...string) []string {
	for _, words := range a.declared {
		if words[1] == name && slices.Contains(types, words[0]) {
			columns := make([]string, 6)
			copy(columns, words)
			for i := range columns {
				columns[i] = strings.TrimPrefix(columns[i], "-")
			}
			return columns
		}
	}
	return nil
}

// pick returns the wished number if the file has it free, or else the highest system number that nothing has or wishes.
func (a *Accounts) pick(f *accountFile, wish string) int {
	if id, err := strconv.ParseUint(wish, 10, 32); err == nil && !f.has(int(id)) {
		return int(id)
	}
	id := lastSystemID
	isWished := func(words []string) bool { return len(words) > 2 && words[2] == strconv.Itoa(id) }
	for id > 1 && (a.users.has(id) || a.groups.has(id) || slices.ContainsFunc(a.declared, isWished)) {
		id--
	}
	return id
}

// Group returns the number of a group.
func (a *Accounts) Group(name string) (id int, known bool) {
	if id, known = a.groups.ids[name]; known {
		return id, true
	}
	columns := a.declaration(name, "g")
	if columns == nil {
		columns = a.declaration(name, "u", "u!") // A user has a group of its name.
	}
	if columns == nil {
		return 0, false
	}
	id = a.pick(&a.groups, columns[2])
	a.groups.add(name, id, "")
	return id, true
}

// User returns the number of a user.
func (a *Accounts) User(name string) (id int, known bool) {
	if id, known = a.users.ids[name]; known {
		return id, true
	}
	columns := a.declaration(name, "u", "u!")
	if columns == nil {
		return 0, false
	}
	wish, group, _ := strings.Cut(columns[2], ":")
	gid, err := strconv.Atoi(group)
	if err != nil {
		if gid, known = a.Group(cmp.Or(group, name)); !known {
			return 0, false
		}
	}
	if group == "" {
		wish = cmp.Or(wish, strconv.Itoa(gid))
	}
	id = a.pick(&a.users, wish)
	a.users.add(name, id, fmt.Sprintf("%d:%s:%s:%s", gid, columns[3], cmp.Or(columns[4], "/"), cmp.Or(columns[5], "/usr/sbin/nologin")))
	return id, true
}

// Files returns passwd and group, where an account was added to them.
func (a *Accounts) Files() ([]oci.File, error) {
	texts := map[string]string{}
	if a.users.changed {
		texts[passwdFile] = a.users.text
	}
	if a.groups.changed {
		texts[groupFile] = a.groups.text
	}
	return a.image.filesOf(texts)
}
