package start

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
)

// The permissions, as the bits for others.
const (
	mayExecute = 0o1
	mayRead    = 0o4
)

type user struct {
	id     int
	groups []int
}

// isName does not count root, which some runtimes know without /etc/passwd.
func isName(account string) bool {
	_, err := strconv.Atoi(account)
	return err != nil && account != "" && account != "root"
}

// hasNames reports whether USER[:GROUP] needs the image's accounts.
func hasNames(setting string) bool { return slices.ContainsFunc(strings.Split(setting, ":"), isName) }

// accounts returns the fields of each line of passwd or group.
func (c *container) accounts(file string) (lines [][]string, err error) {
	text, err := c.text(file)
	for line := range strings.Lines(text) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) >= 3 {
			lines = append(lines, append(fields, ""))
		}
	}
	return lines, err
}

// number returns 0 for root, and for what is empty.
func number(text string) int {
	id, _ := strconv.Atoi(text)
	return id
}

func (c *container) findUser() error {
	users, usersErr := c.accounts("/etc/passwd")
	groups, groupsErr := c.accounts("/etc/group")
	if err := cmp.Or(usersErr, groupsErr); err != nil {
		return err
	}
	const fix = "give `user` as a number, or add the account to that file"
	name, group, _ := strings.Cut(c.config.Config.User, ":")
	c.user = &user{id: number(name), groups: []int{0}}
	if i := slices.IndexFunc(users, func(fields []string) bool { return fields[0] == name || fields[2] == name }); i >= 0 {
		name = users[i][0]
		c.user = &user{id: number(users[i][2]), groups: []int{number(users[i][3])}}
	} else if isName(name) {
		return faultOf("/etc/passwd", fix, "the user %s is not in /etc/passwd", name)
	}
	if i := slices.IndexFunc(groups, func(fields []string) bool { return fields[0] == group }); i >= 0 {
		group = groups[i][2]
	} else if isName(group) {
		return faultOf("/etc/group", fix, "the group %s is not in /etc/group", group)
	}
	if group != "" {
		c.user.groups = []int{number(group)}
	}
	for _, fields := range groups {
		if slices.Contains(strings.Split(fields[3], ","), name) {
			c.user.groups = append(c.user.groups, number(fields[2]))
		}
	}
	return nil
}

func (u *user) may(file oci.Stat, permission int64) bool {
	switch {
	case u.id == 0:
		return file.Dir || permission == mayRead || file.Mode&0o111 != 0
	case u.id == file.UID:
		return file.Mode&(permission<<6) != 0
	case slices.Contains(u.groups, file.GID):
		return file.Mode&(permission<<3) != 0
	}
	return file.Mode&permission != 0
}

// access fails unless the user has a permission, and may enter each folder on the way.
func (c *container) access(file oci.Stat, permission int64) error {
	if dir := path.Dir(file.Path); dir != "/" {
		folder, _ := c.files.Stat(dir)
		if err := c.access(folder, mayExecute); err != nil {
			return err
		}
	}
	if forAll := permission * 0o111; file.Mode&forAll == forAll {
		return nil
	}
	if c.user == nil {
		if err := c.findUser(); err != nil {
			return err
		}
	}
	if c.user.may(file, permission) {
		return nil
	}
	verb := "execute"
	if file.Dir {
		verb = "enter"
	} else if permission == mayRead {
		verb = "read"
	}
	return faultOf(file.Path, "give it `mode: \"0755\"`, or another `owner`", "the user %s may not %s %s, which has the mode %04o and the owner %d:%d",
		cmp.Or(c.config.Config.User, "root"), verb, file.Path, file.Mode, file.UID, file.GID)
}
