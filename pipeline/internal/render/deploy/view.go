// Package deploy shows what hosts will get from a release: it finds the roles
// among the shipped files, and renders them as Ansible will.
package deploy

import (
	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
)

// View is a release as its hosts will see it. In a lenient view, whatever is
// known only at deploy time reads jinja.Unknown.
type View struct {
	Commands  []Command
	Manifests []Manifest
	Inline    []Inline
	Listeners []Listener
	Malformed []Malformed
	Unported  []Unported
	// Masters are the members of caas_master, in inventory order.
	Masters []Master
	// Example is set if no inventory was given, so that the hosts are made up.
	Example bool
	// EtcdPort and ProxyPort are caas.etcd_api_port and caas.etcd_proxy_port, or "" if not set.
	EtcdPort, ProxyPort string
	// EtcdMode is the variable etcd_mode of the stock roles, or "".
	EtcdMode string
	// Unchecked says what could not be rendered, and why.
	Unchecked []string
}

// Master is a control-plane host.
type Master struct {
	Name string
	// Address is its private address, or "" if the inventory gives none.
	Address string
}

// Command is one host's command line for a program. It comes from a container of
// a rendered manifest, a systemd unit, or else a variable such as apiserver_params.
type Command struct {
	// Program is the executable's name: kube-apiserver, kubelet, etcd.
	Program string
	Host    string
	Pos     problem.Pos
	// Args follow the program's name. etcd's proxy starts with grpc-proxy and start.
	Args []Arg
	// Env is etcd's environment, as NAME=value, since etcd reads flags from it.
	Env []Arg
	// Partial is set if the program may get more flags than these.
	Partial bool
	// Image is the container's image, and Path the executable. Both are empty for a variable.
	Image, Path string
}

// Arg is one argument, with the position where it is written.
type Arg struct {
	Text string
	Pos  problem.Pos
}

// Manifest is a file that holds Kubernetes objects, as some hosts get it.
type Manifest struct {
	// Path and Source are the file as written, for finding the line of something.
	Path, Source string
	// Text is the rendered YAML, of one or more documents. It may fail to parse.
	Text string
	// Hosts get this same text.
	Hosts []string
}

// Inline is the objects that a task defines in position. Their values are not rendered.
type Inline struct {
	Manifest
	Objects []*yaml.Node
	// Conditional is set if the task may be skipped.
	Conditional bool
}

// Listener is an address that HAProxy binds, on a host that runs the API server too.
type Listener struct {
	Host, Address, Port string
	Pos                 problem.Pos
	// Installed reports whether a task surely installs the configuration. It reads the role's tasks.
	Installed func() bool
}

// Malformed is text that no Jinja can parse.
type Malformed struct {
	Pos   problem.Pos
	Cause string
	// Used is set if something shipped has Ansible render it.
	Used bool
}

// Unported is a template that ansible-core 2.19 reads differently from 2.14.
type Unported struct {
	Pos    problem.Pos
	Change jinja.Change
	// Name is the variable or the task's keyword that holds it.
	Name string
}
