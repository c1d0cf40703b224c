package ansible

import (
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
)

// Vaults returns the encrypted files among an inventory's variables and those of
// -e, which rendering goes on without. Either argument may be nil.
func Vaults(i *Inventory, extra *Vars) []string {
	var paths []string
	if extra != nil {
		paths = slices.Clone(extra.encrypted)
	}
	if i != nil {
		for _, stored := range i.stored {
			for _, byName := range []map[string][]*Vars{stored.groups, stored.hosts} {
				for _, files := range byName {
					for _, vars := range files {
						paths = append(paths, vars.encrypted...)
					}
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// refuseVaults is for the files that are being rendered, which cannot be left out.
func refuseVaults(files []*Vars) error {
	for _, vars := range files {
		if vars != nil && len(vars.encrypted) > 0 {
			return problem.In(vars.encrypted[0], "the file is encrypted with Ansible Vault").Hint("use a copy in which it is decrypted")
		}
	}
	return nil
}

// blameVaults points from an undefined variable to the unread files that may define it.
func (r *run) blameVaults(err error) error {
	if len(r.vaults) == 0 || !jinja.IsUndefined(err) {
		return err
	}
	return problem.New("%w", err).Hint("it may be in %s, encrypted with Ansible Vault: give it a value with -e, or pass a decrypted copy with -e @FILE",
		strings.Join(r.vaults, " or "))
}
