package smoke

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pki"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// role is what a program does, in the words of a message.
type role string

const (
	member    role = "etcd"
	proxy     role = "etcd's proxy"
	apiServer role = "kube-apiserver"

	controllerManager role = "kube-controller-manager"
	scheduler         role = "kube-scheduler"
)

// controllers are the API server's clients. A release need not ship them.
var controllers = []role{controllerManager, scheduler}

// program is one process to start.
type program struct {
	role      role
	host      pki.Host
	pos       problem.Pos
	path, dir string
	// earlier is set if it is of the release that is upgraded.
	earlier bool
	// shipped are the role's flags, and local the same on loopback.
	shipped, local deploy.CommandLine
}

func (p *program) String() string {
	name := string(p.role) + " on " + p.host.Name
	if p.earlier {
		return "the earlier release's " + name
	}
	return name
}

// programs are those of one release, in the order of their masters.
type programs map[role][]*program

// on returns a host's program, or nil.
func (all programs) on(host string, r role) *program {
	for _, p := range all[r] {
		if p.host.Name == host {
			return p
		}
	}
	return nil
}

func roleOf(c deploy.Command) role {
	if c.Program == "etcd" && len(c.Args) > 0 && c.Args[0].Text == "grpc-proxy" {
		return proxy
	}
	return role(c.Program)
}

// plan lists each master's member and proxy, and the rest of the first master's control plane.
func plan(release Release, dir string, earlier bool, p *ports) (programs, error) {
	masters := slices.DeleteFunc(slices.Clone(release.Cluster.Hosts), func(h pki.Host) bool { return !h.Master })
	if len(masters) < 3 {
		return nil, problem.New("etcd needs three members to outlive one, and the cluster has %d", len(masters)).Hint("put three hosts in caas_master")
	}
	all := programs{}
	for n, h := range masters {
		roles := []role{member, proxy}
		if n == 0 {
			roles = append(roles, apiServer, controllerManager, scheduler)
		}
		for _, r := range roles {
			i := slices.IndexFunc(release.View.Commands, func(c deploy.Command) bool { return c.Host == h.Name && roleOf(c) == r })
			if i < 0 && (r == member || r == apiServer) {
				return nil, problem.New("no shipped role starts %s on %s", r, h.Name).Hint("ship the etcd and kubernetes components; `caasrel check` says what it could not render")
			}
			if i < 0 {
				continue
			}
			c := release.View.Commands[i]
			if release.Programs[c.Program] == "" {
				continue
			}
			// Each program runs in its host's folder.
			path, err := filepath.Abs(release.Programs[c.Program])
			if err != nil {
				return nil, err
			}
			prog := &program{role: r, host: h, pos: c.Pos, path: path, dir: pki.HostDir(dir, h.Name), earlier: earlier, shipped: c.CommandLine()}
			for _, d := range implied[r] {
				if prog.shipped.Value(d.name) == "" {
					prog.shipped.Flags = append(prog.shipped.Flags, deploy.NewFlag(d.name, d.value, problem.Pos{}))
				}
			}
			p.noteWildcards(h.Name, prog.shipped)
			all[r] = append(all[r], prog)
		}
	}
	return all, nil
}

// moveToLoopback sets the programs' local flags, once every release is planned.
func (all programs) moveToLoopback(p *ports) error {
	for _, r := range slices.Sorted(maps.Keys(all)) {
		for _, prog := range all[r] {
			var err error
			if prog.local, err = p.rewrite(prog.host.Name, prog.dir, prog.shipped); err != nil {
				return err
			}
			if r == apiServer {
				// The kubernetes service's endpoints may not be on loopback.
				prog.local.Flags = append(prog.local.Flags, deploy.NewFlag("endpoint-reconciler-type", "none", problem.Pos{}))
			}
		}
	}
	return nil
}
