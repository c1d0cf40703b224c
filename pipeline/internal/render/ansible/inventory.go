// Package ansible reads inventories and variables, and resolves them for a host
// as ansible-core 2.14 does.
package ansible

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/caasrel/caasrel/internal/problem"
)

// The groups that every inventory has.
const (
	all       = "all"
	ungrouped = "ungrouped"
)

// File is a text and the path that errors give for it.
type File struct{ Path, Text string }

// Inventory is a set of hosts and groups with their variables.
type Inventory struct {
	hosts      map[string]*host
	groups     map[string]*group
	hostOrder  []*host
	groupOrder []*group
	// stored holds the group_vars and host_vars beside each source, in order.
	stored []storedVars
	// vault decrypts the files that are read.
	vault *Vault
	// lists is first called once every source is read.
	lists func() hostLists
}

type host struct {
	name   string
	vars   Vars
	groups []*group
}

type group struct {
	name              string
	vars              Vars
	priority, depth   int
	hosts             []*host
	parents, children []*group
}

func newInventory() *Inventory {
	i := &Inventory{hosts: map[string]*host{}, groups: map[string]*group{}}
	i.lists = sync.OnceValue(i.listHosts)
	i.group(all).link(i.group(ungrouped))
	return i
}

// Hosts returns every host, in Ansible's order.
func (i *Inventory) Hosts() []string { return i.Group(all) }

// Group returns a group's hosts and then its children's, or nil if there is no such group.
func (i *Inventory) Group(name string) []string {
	if i == nil || i.groups[name] == nil {
		return nil
	}
	names := []string{}
	seen := map[*host]bool{}
	for _, g := range reach([]*group{i.groups[name]}, down) {
		for _, h := range g.hosts {
			if !seen[h] {
				seen[h] = true
				names = append(names, h.name)
			}
		}
	}
	return names
}

func up(g *group) []*group   { return g.parents }
func down(g *group) []*group { return g.children }

// reach returns from and all that next leads to, breadth first.
func reach(from []*group, next func(*group) []*group) []*group {
	var found []*group
	seen := map[*group]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if g := queue[0]; !seen[g] {
			seen[g] = true
			found = append(found, g)
			queue = append(queue, next(g)...)
		}
	}
	return found
}

// group returns the named group, which it adds if it is new.
func (i *Inventory) group(name string) *group {
	if i.groups[name] == nil {
		i.groups[name] = &group{name: name, priority: 1}
		i.groupOrder = append(i.groupOrder, i.groups[name])
	}
	return i.groups[name]
}

// addHost puts a host in g. Only its first mention sets the port and the source.
func (i *Inventory) addHost(g *group, name string, port int, at problem.Pos) *host {
	h := i.hosts[name]
	if h == nil {
		h = &host{name: name}
		i.hosts[name] = h
		i.hostOrder = append(i.hostOrder, h)
		if port != 0 {
			h.vars.set("ansible_port", variable{value: port, pos: at})
		}
		if path, err := filepath.Abs(at.File); err == nil && at.File != "" {
			h.vars.set("inventory_file", variable{value: path, pos: at})
			h.vars.set("inventory_dir", variable{value: filepath.Dir(path), pos: at})
		}
	}
	g.add(h)
	return h
}

func (g *group) add(h *host) {
	if !slices.Contains(h.groups, g) {
		h.groups = append(h.groups, g)
		g.hosts = append(g.hosts, h)
	}
}

func (g *group) adopt(child *group, at problem.Pos) error {
	if child.name == all || slices.Contains(reach([]*group{g}, up), child) {
		return at.Errorf("group %s would contain itself through %s", child.name, g.name).
			Hint("remove %s from the children of %s", child.name, g.name)
	}
	g.link(child)
	return nil
}

func (g *group) link(child *group) {
	if !slices.Contains(child.parents, g) {
		child.parents = append(child.parents, g)
		g.children = append(g.children, child)
	}
}

// setVars adds variables from the inventory itself, the one place where a priority counts.
func (g *group) setVars(vars *Vars) error {
	for _, name := range vars.names {
		v := vars.byName[name]
		if name != "ansible_group_priority" {
			g.vars.set(name, v)
			continue
		}
		priority, ok := integer(v.value)
		if !ok {
			return v.pos.Errorf("%s of group %s is not a whole number", name, g.name).Hint("write one such as 10")
		}
		g.priority = priority
	}
	return nil
}

// settle completes the tree once every source is read.
func (i *Inventory) settle() {
	top := i.groups[all]
	rest := i.groups[ungrouped]
	for _, g := range i.groupOrder {
		if g != top && len(g.parents) == 0 {
			top.link(g)
		}
	}
	for _, g := range i.groupOrder {
		g.measure()
	}
	grouped := func(h *host) bool {
		return slices.ContainsFunc(h.groups, func(g *group) bool { return g != top && g != rest })
	}
	rest.hosts = slices.DeleteFunc(rest.hosts, grouped)
	for _, h := range i.hostOrder {
		if grouped(h) {
			h.groups = slices.DeleteFunc(h.groups, func(g *group) bool { return g == rest })
		} else {
			rest.add(h)
		}
	}
}

// measure returns the length of the longest path from `all`.
func (g *group) measure() int {
	if g.depth == 0 {
		for _, parent := range g.parents {
			g.depth = max(g.depth, parent.measure()+1)
		}
	}
	return g.depth
}

// lineage returns the groups that hold h, the weakest first.
func (h *host) lineage() []*group {
	groups := reach(h.groups, up)
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.priority, b.priority), cmp.Compare(a.name, b.name))
	})
	return groups
}

// layers returns the inventory's variables for h, the weakest first. With no
// host, those of `all` still apply.
func (i *Inventory) layers(h *host) []*Vars {
	groups := []*group{i.groups[all]}
	if h != nil {
		groups = h.lineage()
	}
	var layers []*Vars
	for _, g := range groups {
		layers = append(layers, &g.vars)
	}
	for _, tier := range [][]*group{groups[:1], groups[1:]} {
		for _, stored := range i.stored {
			for _, g := range tier {
				layers = append(layers, stored.groups[g.name]...)
			}
		}
	}
	if h != nil {
		layers = append(layers, &h.vars)
		for _, stored := range i.stored {
			layers = append(layers, stored.hosts[h.name]...)
		}
	}
	return layers
}

func (i *Inventory) groupNames() []string { return slices.Sorted(maps.Keys(i.groups)) }
