package deploy

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/pipeline/internal/render/ansible"
)

// MasterGroup is the inventory's group of control-plane hosts.
const MasterGroup = "caas_master"

// exampleInventory has a name that holds another, to catch matches by substring.
// Its addresses are reserved for documentation.
const exampleInventory = `
all:
  vars: {caas: {etcd_api_port: 4111, etcd_proxy_port: 2379}}
  children:
    caas_master:
      hosts:
        master-1: {nodeindex: 1, networking: {infra_internal: {ip: 192.0.2.11}}}
        master-2: {nodeindex: 2, networking: {infra_internal: {ip: 192.0.2.12}}}
        master-10: {nodeindex: 10, networking: {infra_internal: {ip: 192.0.2.20}}}
`

// Site is where a release is deployed. With no Inventory, it is three example masters.
type Site struct {
	Inventory *ansible.Inventory
	Extra     *ansible.Vars
	// Vault has decrypted what those two hold. It may be nil.
	Vault *ansible.Vault
}

var example = sync.OnceValues(func() (*ansible.Inventory, error) {
	return ansible.ParseInventory(ansible.File{Path: "example.yaml", Text: exampleInventory})
})

func (s Site) inventory() *ansible.Inventory {
	inventory, _ := example() // A constant, which the tests read.
	return cmp.Or(s.Inventory, inventory)
}

// Hosts returns the hosts of a group.
func (s Site) Hosts(group string) []string { return s.inventory().Group(group) }

// Host is a role, or a lone file, on one host.
type Host struct {
	tree  *Tree
	role  *Role
	own   []*ansible.Vars
	scope *ansible.Scope
}

// On prepares a role for a host. The other roles' defaults are visible below its
// own, as they are in one play. role may be nil.
func (t *Tree) On(site Site, host string, role *Role, lenient bool, more ...*ansible.Vars) (*Host, error) {
	play := ansible.Play{Inventory: site.inventory(), Extra: site.Extra, Lenient: lenient}
	h := &Host{tree: t, role: role, own: more}
	for _, other := range t.Roles {
		if other != role {
			play.Defaults = append(play.Defaults, other.defaults...)
		}
	}
	if role != nil {
		play.Defaults = append(play.Defaults, role.defaults...)
		play.RoleVars = role.vars
		if len(more) == 0 {
			h.own = slices.Concat(role.defaults, role.vars)
		}
	}
	play.Defaults = append(play.Defaults, more...)
	var err error
	h.scope, err = play.Scope(host)
	return h, err
}

// OnFile prepares one file for a host. If it is a variables file, those are the
// host's Variables.
func (t *Tree) OnFile(site Site, host string, f *File, lenient bool) (*Host, error) {
	if !f.HoldsVariables() {
		return t.On(site, host, f.Role, lenient)
	}
	vars, err := ansible.ParseVars(f.shipped())
	if err != nil {
		return nil, t.locateError(err)
	}
	return t.On(site, host, f.Role, lenient, vars)
}

var apiVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(apiVersion\s*:|[{\s]*"apiVersion"\s*:)`) })

func (f *File) isManifest() bool {
	if !strings.Contains(f.Text, "apiVersion") || !strings.Contains(f.Text, "kind") {
		return false
	}
	if apiVersion().MatchString(f.Text) {
		return true
	}
	// What is left is indented as a whole, or in braces. Variables may nest an apiVersion deeper.
	for line := range strings.Lines(f.Text) {
		switch rest := strings.TrimLeft(line, " "); {
		case strings.TrimSpace(rest) == "" || slices.Contains([]string{"--", "{%", "{#"}, rest[:min(2, len(rest))]) || rest[0] == '#':
		case rest[0] == '{':
			root, _ := yamlfile.ParseOne(f.Path, f.Text)
			return yamlfile.Get(root, "apiVersion") != nil
		default:
			return strings.Contains("\n"+f.Text, "\n"+line[:len(line)-len(rest)]+"apiVersion:")
		}
	}
	return false
}

// HoldsVariables tells a variables file from a template or a manifest.
func (f *File) HoldsVariables() bool {
	if f.Part != "" {
		return f.Part == "defaults" || f.Part == "vars"
	}
	if !slices.Contains([]string{"", ".yml", ".yaml", ".json"}, strings.ToLower(path.Ext(f.Name))) || f.isManifest() {
		return false
	}
	root, err := yamlfile.ParseOne(f.Path, f.Text)
	return err != nil && !jinja.IsTemplate(f.Text) || len(yamlfile.Pairs(root)) > 0
}

// Variables resolves the role's or the file's own variables.
func (h *Host) Variables() (*jinja.Dict, error) {
	resolved := jinja.NewDict()
	for _, vars := range h.own {
		for _, name := range vars.Names() {
			value, err := h.scope.Var(name)
			if err != nil {
				return nil, h.tree.locateError(err)
			}
			resolved.Set(name, value)
		}
	}
	return resolved, nil
}

// Template renders a file as Ansible's template module does.
func (h *Host) Template(f *File) (string, error) {
	text, err := h.scope.Template(f.shipped(), func(name string) (ansible.File, error) {
		dirs := []string{path.Dir(f.Name)}
		if f.Role != nil {
			dirs = append(dirs, f.Role.Dir+"/templates", f.Role.Dir)
		}
		for _, dir := range dirs {
			if found := h.tree.Find(path.Join(dir, name)); found != nil {
				return found.shipped(), nil
			}
			if f.Packed {
				continue
			}
			if data, err := os.ReadFile(path.Join(dir, name)); err == nil {
				return ansible.File{Path: path.Join(dir, name), Text: textfile.Clean(data)}, nil
			}
		}
		return ansible.File{}, problem.New("there is no template %s", name).Hint("put it in %s", dirs[0])
	})
	return text, h.tree.locateError(err)
}

// Text evaluates an expression, and returns "" where it cannot be known.
func (h *Host) Text(expression string) string {
	value, err := h.scope.Eval("{{ " + expression + " }}")
	if text := jinja.Str(value); err == nil && value != nil && !strings.Contains(text, jinja.Unknown) {
		return text
	}
	return ""
}

// TakeLocked returns the error of a !vault value that was needed since the last call, and could not be decrypted.
func (h *Host) TakeLocked() error { return h.scope.TakeLocked() }

// Address returns the host's private address, or "".
func (h *Host) Address() string {
	return h.Text("networking.infra_internal.ip | default(private_ip) | default(ansible_host) | default('')")
}

// MainRoles returns those of a component's roles that `render` shows by default:
// the one that configures the API server if there is one, else all.
func (t *Tree) MainRoles(component string) []*Role {
	var roles []*Role
	for _, role := range t.Roles {
		if component != "" && role.Component != component {
			continue
		}
		if role.startsAPIServer() {
			return []*Role{role}
		}
		roles = append(roles, role)
	}
	return roles
}

func (r *Role) startsAPIServer() bool {
	return slices.ContainsFunc(r.defaults, func(v *ansible.Vars) bool { return slices.Contains(v.Names(), "apiserver_params") })
}
