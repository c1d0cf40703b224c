package ansible

import (
	"errors"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
)

// Play is all that gives variables to a role. It runs on every host of the inventory.
type Play struct {
	Inventory *Inventory
	Extra     *Vars
	// Within Defaults and within RoleVars, later files win.
	Defaults, RoleVars []*Vars
	// Lenient goes on past what cannot be known, and records it for Scope.Unsure.
	Lenient bool
}

// run is what a scope shares with those of the other hosts, which it reaches through hostvars.
type run struct {
	Play
	groups *jinja.Dict
	others map[string]*Scope
	unsure map[string]bool
	// locked is the error of the first secret that was needed, and could not be decrypted.
	locked error
	// resolving is the chain of variables that wait for each other.
	resolving []reference
}

// Scope returns the variables that a host sees. The host "" stands for none.
func (p Play) Scope(host string) (*Scope, error) {
	if p.Inventory == nil {
		p.Inventory = newInventory()
	}
	h := p.Inventory.hosts[host]
	lists := p.Inventory.lists()
	if h == nil && host != "" {
		hint := "give an inventory that lists it with -i"
		if hosts := p.Inventory.Hosts(); len(hosts) > 0 {
			hint = problem.Suggest(host, hosts)
		}
		return nil, problem.Usage("the inventory has no host %q", host).Hint("%s", hint)
	}
	r := &run{Play: p, groups: lists.groups, others: map[string]*Scope{}, unsure: map[string]bool{}}
	if err := refuseVaults(slices.Concat(p.Defaults, p.RoleVars)); err != nil && !p.Lenient {
		return nil, err
	}
	s := r.scope(h, p.Defaults, p.RoleVars)
	s.vars.set("vars", variable{value: rawVars{s}})
	if r.knowsHosts() {
		// As in Ansible, the scopes behind hostvars have no hostvars of their own.
		s.vars.set("hostvars", variable{value: hostVars{r}})
		for _, name := range []string{"ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch", "play_hosts"} {
			s.vars.set(name, variable{value: lists.hosts})
		}
	}
	return s, nil
}

// hostLists are the same for every host, so its scope shares them. A lookup copies what it returns.
type hostLists struct {
	hosts  any
	groups *jinja.Dict
}

func (i *Inventory) listHosts() hostLists {
	lists := hostLists{hosts: jinja.FromGo(i.Hosts()), groups: jinja.NewDict()}
	for _, g := range i.groupOrder {
		lists.groups.Set(g.name, jinja.FromGo(i.Group(g.name)))
	}
	return lists
}

// knowsHosts is false for a lenient play with no inventory, whose hosts are unknown, not none.
func (r *run) knowsHosts() bool { return !r.Lenient || len(r.Inventory.hosts) > 0 }

func (r *run) scope(h *host, defaults, roleVars []*Vars) *Scope {
	s := &Scope{run: r, resolved: map[string]resolved{}}
	for _, layer := range slices.Concat(defaults, r.Inventory.layers(h), []*Vars{identity(h)}, roleVars, []*Vars{r.Extra}) {
		s.vars.merge(layer)
	}
	for _, path := range s.vars.encrypted {
		r.markUnsure("vault " + path)
	}
	if h != nil {
		s.host = h.name
	}
	if r.knowsHosts() {
		s.vars.set("groups", variable{value: r.groups})
	}
	return s
}

// identity returns the variables that say which host h is.
func identity(h *host) *Vars {
	if h == nil {
		return nil
	}
	var groups []string
	for _, g := range h.lineage()[1:] {
		groups = append(groups, g.name)
	}
	slices.Sort(groups)
	short, _, _ := strings.Cut(h.name, ".")
	vars := &Vars{}
	vars.set("inventory_hostname", variable{value: h.name})
	vars.set("inventory_hostname_short", variable{value: short})
	vars.set("group_names", variable{value: jinja.FromGo(groups)})
	return vars
}

func (r *run) markUnsure(what string) { r.unsure[what] = true }

// hostVars is Ansible's hostvars: each host's variables without those of the role.
type hostVars struct{ run *run }

func (v hostVars) Keys() []string {
	var names []string
	for _, h := range v.run.Inventory.hostOrder {
		names = append(names, h.name)
	}
	return names
}

func (v hostVars) Get(name string) (any, bool, error) {
	h := v.run.Inventory.hosts[name]
	if h == nil {
		return nil, false, nil
	}
	if v.run.others[name] == nil {
		v.run.others[name] = v.run.scope(h, nil, nil)
	}
	return oneHost{v.run.others[name]}, true, nil
}

// oneHost is an entry of hostvars.
type oneHost struct{ scope *Scope }

// Get refuses a variable that uses an undefined one. Ansible gives its unrendered
// text, which no default replaces, unless a fact defines the other by then.
func (o oneHost) Get(name string) (any, bool, error) {
	value, found, err := o.scope.lookup(name)
	if !jinja.IsUndefined(err) {
		return value, found, err
	}
	cause := err.Error()
	if e, ok := errors.AsType[*problem.Error](err); ok {
		cause = e.Cause()
	}
	return nil, false, o.scope.vars.Pos(name).Errorf("Ansible leaves %s unrendered when it is read as hostvars[%q].%s: %s", name, o.scope.host, name, cause).
		Hint("use only the host's own variables in it, not hostvars, role defaults or the play's; give a fact with -e")
}

func (o oneHost) Keys() []string { return o.scope.vars.Names() }

// rawVars is Ansible's vars, which unlike lookup('vars') gives templates unrendered.
type rawVars struct{ scope *Scope }

func (v rawVars) Get(name string) (any, bool, error) {
	raw, found := v.scope.vars.byName[name]
	if !found || name == "vars" {
		return nil, false, nil
	}
	value, err := mapLeaves(raw.value, func(leaf any) (any, error) {
		if t, ok := leaf.(template); ok {
			return t.text, nil
		}
		return v.scope.render(name, leaf)
	})
	if err == nil {
		value, err = v.scope.forTemplate(value)
	}
	return value, err == nil, err
}

func (v rawVars) Keys() []string {
	return slices.DeleteFunc(v.scope.vars.Names(), func(name string) bool { return name == "vars" })
}
