package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/yamlfile"
)

// observer builds a view.
type observer struct {
	*Tree
	view   View
	units  []Command
	lists  []flagList
	unsure map[string][]string
	roots  map[*File]*yaml.Node
	// locked is the error of a !vault value that the view depends on, and lacks.
	locked error
}

// Observe renders the chosen files for every master, going on past what is known
// only at deploy time. With alone, a file outside a role is rendered too.
func (t *Tree) Observe(site Site, chosen []*File, alone bool) (View, error) {
	o := &observer{Tree: t, view: View{Example: site.Inventory == nil}, unsure: map[string][]string{}, roots: map[*File]*yaml.Node{}}
	hosts := site.inventory().Group(MasterGroup)
	for _, name := range hosts {
		h, err := t.On(site, name, nil, false)
		if err != nil {
			return o.view, err
		}
		o.view.Masters = append(o.view.Masters, Master{name, h.Address()})
		o.view.EtcdMode = h.Text("etcd_mode")
		if !o.view.Example {
			o.view.EtcdPort = h.Text("caas.etcd_api_port")
			o.view.ProxyPort = h.Text("caas.etcd_proxy_port")
		}
		if err := h.TakeLocked(); err != nil {
			return o.view, err
		}
	}
	if len(hosts) == 0 {
		o.skip("the inventory has no host in " + MasterGroup + ", so etcd's members are not known")
		hosts = []string{""}
		if others := site.inventory().Hosts(); len(others) > 0 {
			hosts = others[:1]
		}
	}
	o.porting(site, hosts[0], chosen, alone)
	var readable []*File
	for _, f := range chosen {
		o.syntax(f, alone)
		o.inlineObjects(f)
		if o.readerOf(f, alone) != nil {
			readable = append(readable, f)
		}
	}
	for _, name := range hosts {
		for _, f := range readable {
			h, err := t.OnFile(site, name, f, true)
			if err != nil {
				return o.view, err
			}
			o.readerOf(f, alone)(h, name)
			if err := cmp.Or(o.locked, h.TakeLocked()); err != nil {
				return o.view, err
			}
			o.unsure[f.Path] = append(o.unsure[f.Path], h.scope.Unsure()...)
		}
	}
	o.finish()
	return o.view, nil
}

// readerOf returns what adds one host's form of a file to the view, or nil if no rule needs it.
func (o *observer) readerOf(f *File, alone bool) func(h *Host, host string) {
	switch {
	case (f.Role != nil || alone) && f.HoldsVariables() && (alone || mayHoldFlags(f.Text)):
		return o.variables
	case f.isUnit():
		return func(h *Host, host string) { o.unit(host, f, o.rendered(h, f, alone)) }
	case f.isBalancer():
		return func(h *Host, host string) { o.balancer(host, f, o.rendered(h, f, alone)) }
	case f.isManifest() || alone && f.Part != "files":
		return func(h *Host, host string) { o.manifest(host, f, o.rendered(h, f, alone)) }
	}
	return nil
}

func (o *observer) skip(why string) {
	if !slices.Contains(o.view.Unchecked, why) {
		o.view.Unchecked = append(o.view.Unchecked, why)
	}
}

// rendered returns a file as a host gets it, or as it ships if it cannot be rendered.
func (o *observer) rendered(h *Host, f *File, alone bool) string {
	if f.Part != "templates" && path.Ext(f.Name) != ".j2" && !alone {
		return f.Text
	}
	text, err := h.Template(f)
	if err != nil {
		o.skip(err.Error())
		return f.Text
	}
	return text
}

func (o *observer) manifest(host string, f *File, text string) {
	if i := slices.IndexFunc(o.view.Manifests, func(m Manifest) bool { return m.Path == f.Path && m.Text == text }); i >= 0 {
		o.view.Manifests[i].Hosts = append(o.view.Manifests[i].Hosts, host)
	} else {
		o.view.Manifests = append(o.view.Manifests, Manifest{f.Path, f.Source, text, []string{host}})
	}
	if strings.Contains(text, "containers") && (strings.Contains(text, "--") || strings.Contains(text, "ETCD_")) {
		documents, _ := yamlfile.Parse(f.Path, text) // The rules say if it does not parse.
		for _, document := range documents {
			for _, pod := range []*yaml.Node{yamlfile.Get(document, "spec"), yamlfile.Get(document, "spec", "template", "spec")} {
				for _, container := range yamlfile.Items(yamlfile.Get(pod, "containers")) {
					o.container(host, f, container)
				}
			}
		}
	}
}

func (o *observer) finish() {
	o.view.Commands = append(o.view.Commands, o.units...)
	o.joinLists()
	for _, fault := range o.view.Malformed {
		o.view.Unchecked = slices.DeleteFunc(o.view.Unchecked, func(why string) bool {
			return strings.HasPrefix(why, fault.Pos.File+":") && strings.Contains(why, "template syntax")
		})
	}
	for _, file := range slices.Sorted(maps.Keys(o.unsure)) {
		if names := slices.Compact(slices.Sorted(slices.Values(o.unsure[file]))); len(names) > 0 {
			o.skip(fmt.Sprintf("%s: not known until deploy time: %s", file, strings.Join(names, ", ")))
		}
	}
}
