package jinja

import (
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// The built-ins of Jinja and ansible-core that are left out. Most depend on the
// clock, on chance, on the controller's files or on a task's result.
const (
	absentFilters = "attr expanduser expandvars fileglob password_hash pprint random realpath shuffle strftime striptags " +
		"to_datetime unvault urlize vault win_basename win_dirname win_splitdrive wordwrap"
	absentTests = "change changed directory escaped exists failed failure file filter finished is_dir is_file is_link is_mount " +
		"is_same_file link link_exists mount reachable same_file skip skipped started succeeded success successful test " +
		"unreachable vault_encrypted"
)

func (r *run) unsupported(kind, name string, known table, unimplemented string) any {
	if r.env.Unsure != nil {
		r.env.Unsure(kind + " " + name)
		return Unknown
	}
	if slices.Contains(strings.Fields(unimplemented), name) {
		panic(failure{problem.New("%s is a real %s of Ansible, but caasrel does not have it", name, kind).
			Hint("to render here, give the variable that uses it a value with -e")})
	}
	err := problem.New("unknown %s %q", kind, name).Hint("plugins do not run here; use a built-in %s, or pass the result as a variable", kind)
	if near := problem.Nearest(name, slices.Sorted(maps.Keys(known))); near != "" && !strings.Contains(name, ".") {
		err = err.Hint("did you mean %q?", near)
	}
	panic(failure{err})
}
