package smoke

import (
	"net"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pki"
)

const loopback = "127.0.0.1"

// socket is an address and port of the real cluster. owner is set for an address
// that means something else on each host.
type socket struct{ owner, address, port string }

// ports gives each socket of the real cluster a loopback port of its own. So two
// programs meet here only if they would meet there.
type ports struct {
	hosts []pki.Host
	// wildcard holds the owner and port of what listens on all of a host's addresses.
	wildcard map[socket]bool
	given    map[socket]string
	held     []net.Listener
}

func newPorts(hosts []pki.Host) *ports {
	return &ports{hosts: hosts, wildcard: map[socket]bool{}, given: map[socket]string{}}
}

func isWildcard(address string) bool { return address == "" || net.ParseIP(address).IsUnspecified() }

// resolve says which socket a program on the host from means by address and port.
func (p *ports) resolve(from, address, port string) socket {
	owner := ""
	s := socket{address: strings.ToLower(address), port: port}
	if s.address == "localhost" {
		s.address = loopback
	}
	if isWildcard(address) || net.ParseIP(s.address).IsLoopback() {
		owner = from
		s.owner = from
	}
	for _, h := range p.hosts {
		if strings.EqualFold(address, h.Name) || strings.EqualFold(address, h.Address) {
			owner = h.Name
			s.address = h.Address
		}
	}
	if all := (socket{owner: owner, port: port}); p.wildcard[all] {
		return all
	}
	return s
}

// port returns the loopback port that stands for address and port.
func (p *ports) port(from, address, port string) (string, error) {
	if n, err := strconv.Atoi(port); err != nil || n < 1 || n > 65535 {
		return "", problem.New("%q is not a port", port)
	}
	s := p.resolve(from, address, port)
	if p.given[s] == "" {
		// It stays open until release, so that the kernel gives it out only once.
		l, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return "", problem.New("cannot get a port on loopback: %w", err)
		}
		p.held = append(p.held, l)
		p.given[s] = strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
	}
	return p.given[s], nil
}

func (p *ports) release() {
	for _, l := range p.held {
		_ = l.Close()
	}
	p.held = nil
}

// restore puts the roles' own addresses back into a message.
func (p *ports) restore(text string) string {
	var pairs []string
	for s, port := range p.given {
		pairs = append(pairs, loopback+":"+port, net.JoinHostPort(s.address, s.port))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
