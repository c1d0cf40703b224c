package deploy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
)

// programOf names the program whose flags a variable holds.
var programOf = map[string]string{
	"apiserver_params": "kube-apiserver", "controllermanager_params": "kube-controller-manager", "scheduler_params": "kube-scheduler",
	"kubelet_params": "kubelet", "proxy_params": "kube-proxy", "kube_proxy_params": "kube-proxy", "etcd_params": "etcd",
}

var programs = sync.OnceValue(func() []string { return slices.Compact(slices.Sorted(maps.Values(programOf))) })

// Programs returns the programs whose command lines a view has. Do not change it.
func Programs() []string { return programs() }

// flagList is a variable that holds flags. Its Program is "" if nothing tells it.
type flagList struct {
	Command
	// literal is set if each flag has a line of its own.
	literal bool
	name    string
}

func mayHoldFlags(text string) bool {
	return strings.Contains(text, "--") || strings.Contains(text, "etcd-servers") || strings.Contains(text, "listen-client-urls")
}

func (o *observer) variables(h *Host, host string) {
	for _, vars := range h.own {
		for _, name := range vars.Names() {
			value, err := h.scope.Var(name)
			if err != nil {
				o.skip(o.locateError(err).Error())
			}
			before := len(o.lists)
			o.variable(host, name, value, vars.Pos(name), vars.Items(name))
			// Only flags are judged, so any other variable may stay encrypted.
			holdsFlags := len(o.lists) > before || programOf[strings.Replace(name, "_extra_params", "_params", 1)] != ""
			if locked := h.TakeLocked(); holdsFlags {
				o.locked = cmp.Or(o.locked, locked)
			}
		}
	}
}

// variable collects the flags in a value, which may be a list, a string or a mapping, at any depth.
func (o *observer) variable(host, name string, value any, at problem.Pos, positions []problem.Pos) {
	var items []any
	switch value := value.(type) {
	case *jinja.List:
		items = value.Items
	case string:
		if isFlag(strings.TrimSpace(value)) {
			items = []any{value}
		}
	case *jinja.Dict:
		items = mappedFlags(name, value)
		if items == nil {
			for _, key := range value.Keys() {
				inner, _ := value.Get(key)
				o.variable(host, jinja.Str(key), inner, at, nil)
			}
		}
	}
	if !slices.ContainsFunc(items, func(item any) bool { return strings.HasPrefix(strings.TrimSpace(jinja.Str(item)), "-") }) {
		return
	}
	list := flagList{Command{Program: programOf[name], Host: host, Pos: o.locate(at)}, len(positions) == len(items), name}
	for i, item := range items {
		pos := list.Pos
		words := []string{jinja.Str(item)}
		if list.literal {
			pos = o.locate(positions[i])
		}
		// "--name value" works only where a shell or systemd splits it.
		if flag, _, _ := strings.Cut(words[0], "="); value == item || isFlag(flag) && strings.Contains(flag, " ") {
			words = slices.Concat(shellCommands(words[0])...)
		}
		for _, word := range words {
			list.Args = append(list.Args, Arg{word, pos})
		}
	}
	if list.Program == "" && list.has("--etcd-servers") {
		list.Program = "kube-apiserver"
		list.Partial = true
	}
	o.lists = append(o.lists, list)
}

// mappedFlags words a mapping as flags, but only if a key shows that its keys are flags.
func mappedFlags(name string, mapping *jinja.Dict) (flags []any) {
	keysAreFlags := false
	for _, key := range mapping.Keys() {
		flag := strings.TrimLeft(jinja.Str(key), "-")
		text := ""
		value, _ := mapping.Get(key)
		switch value := value.(type) {
		case *jinja.Dict:
			return nil
		case *jinja.List:
			text = jinja.Unknown // Only the template knows how it is joined.
		case bool:
			text = strings.ToLower(jinja.Str(value))
		case nil:
		default:
			text = jinja.Str(value)
		}
		keysAreFlags = keysAreFlags || flag == "etcd-servers" || flag == "listen-client-urls" && programOf[name] == "etcd"
		flags = append(flags, "--"+flag+"="+text)
	}
	if !keysAreFlags {
		return nil
	}
	return flags
}

func (c Command) has(prefix string) bool {
	return slices.ContainsFunc(c.Args, func(a Arg) bool { return strings.HasPrefix(a.Text, prefix) })
}

// includes reports whether c has all of part's arguments. A shell may have taken their quotes.
func (c Command) includes(part Command) bool {
	return c.Host == part.Host && !slices.ContainsFunc(part.Args, func(a Arg) bool {
		return !slices.ContainsFunc(c.Args, func(b Arg) bool { return a.Text == b.Text || unquoted(a.Text) == b.Text })
	})
}

func unquoted(text string) string {
	if !strings.ContainsAny(text, `"'$`) {
		return text
	}
	return strings.Join(slices.Concat(shellCommands(text)...), " ")
}

// joinLists adds each variable's command unless a fuller one shows all of it, and
// points every flag at the variable in which it is written.
func (o *observer) joinLists() {
	for _, partial := range []bool{false, true} {
		for _, list := range o.lists {
			if list.Program == "" || list.Partial != partial || slices.ContainsFunc(o.view.Commands, func(c Command) bool {
				return c.Program == list.Program && c.includes(list.Command)
			}) {
				continue
			}
			list.Partial = list.Partial || slices.ContainsFunc(o.lists, list.mayTakeTLSFrom)
			list.Args = slices.Concat(list.Args, o.extraArgs(list))
			o.view.Commands = append(o.view.Commands, list.Command)
		}
	}
	type key struct{ host, program, text string }
	literal := map[key]problem.Pos{}
	computed := map[key]problem.Pos{}
	for _, list := range o.lists {
		for _, arg := range list.Args {
			k := key{list.Host, list.Program, arg.Text}
			if list.literal {
				literal[k] = arg.Pos
			} else {
				computed[k] = arg.Pos
			}
		}
	}
	for _, c := range o.view.Commands {
		for i, arg := range c.Args {
			own := key{c.Host, c.Program, arg.Text}
			loose := key{c.Host, "", arg.Text}
			c.Args[i].Pos = cmp.Or(literal[own], literal[loose], computed[own], arg.Pos)
		}
	}
}

// extraArgs returns the flags that a role adds to a list: kubelet_extra_params, for kubelet_params.
func (o *observer) extraArgs(list flagList) []Arg {
	name := strings.TrimSuffix(list.name, "_params") + "_extra_params"
	for _, extra := range o.lists {
		if extra.Host == list.Host && extra.name == name {
			return extra.Args
		}
	}
	return nil
}

// mayTakeTLSFrom reports whether other has TLS flags that a file which is not read here may join to l.
func (l flagList) mayTakeTLSFrom(other flagList) bool {
	return other.Host == l.Host && other.Program == "" &&
		slices.ContainsFunc(tlsFlags[l.Program], func(flag string) bool { return other.has(flag) && !l.has(flag) })
}

var tlsFlags = map[string][]string{"kube-apiserver": {"--etcd-cafile"}, "etcd": {"--cert-file", "--peer-cert-file"}}
