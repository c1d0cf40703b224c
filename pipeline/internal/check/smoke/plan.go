package smoke

import (
	"slices"

	"github.com/caasrel/caasrel/internal/pki"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// role is what a program does, in the words of a message.
type role string

const (
	member    role = "etcd"
	proxy     role = "etcd's proxy"
	apiServer role = "kube-apiserver"
)

// program is one process to start.
type program struct {
	role      role
	host      pki.Host
	pos       problem.Pos
	path, dir string
	// shipped are the role's flags, and local the same on loopback.
	shipped, local deploy.CommandLine
}

func (p *program) String() string { return string(p.role) + " on " + p.host.Name }

func roleOf(c deploy.Command) role {
	if c.Program == "etcd" && len(c.Args) > 0 && c.Args[0].Text == "grpc-proxy" {
		return proxy
	}
	return role(c.Program)
}

// plan lists each master's member and proxy, and the first master's API server.
func plan(in Input, p *ports) (map[role][]*program, error) {
	masters := slices.DeleteFunc(slices.Clone(in.Cluster.Hosts), func(h pki.Host) bool { return !h.Master })
	if len(masters) < 3 {
		return nil, problem.New("etcd needs three members to outlive one, and the cluster has %d", len(masters)).Hint("put three hosts in caas_master")
	}
	programs := map[role][]*program{}
	var all []*program
	for n, h := range masters {
		for _, r := range []role{member, proxy, apiServer} {
			i := slices.IndexFunc(in.View.Commands, func(c deploy.Command) bool { return c.Host == h.Name && roleOf(c) == r })
			if (r == apiServer && n > 0) || (r == proxy && i < 0) {
				continue
			}
			if i < 0 {
				return nil, problem.New("no shipped role starts %s on %s", r, h.Name).Hint("ship the etcd and kubernetes components; `caasrel check` says what it could not render")
			}
			c := in.View.Commands[i]
			prog := &program{role: r, host: h, pos: c.Pos, path: in.Etcd, dir: pki.HostDir(in.Dir, h.Name), shipped: c.CommandLine()}
			if r == apiServer {
				prog.path = in.APIServer
			}
			for _, d := range implied[r] {
				if prog.shipped.Value(d.name) == "" {
					prog.shipped.Flags = append(prog.shipped.Flags, deploy.NewFlag(d.name, d.value, problem.Pos{}))
				}
			}
			p.noteWildcards(h.Name, prog.shipped)
			programs[r] = append(programs[r], prog)
			all = append(all, prog)
		}
	}
	for _, prog := range all {
		var err error
		if prog.local, err = p.rewrite(prog.host.Name, prog.dir, prog.shipped); err != nil {
			return nil, err
		}
		if prog.role == apiServer {
			// The kubernetes service's endpoints may not be on loopback.
			prog.local.Flags = append(prog.local.Flags, deploy.NewFlag("endpoint-reconciler-type", "none", problem.Pos{}))
		}
	}
	return programs, nil
}
