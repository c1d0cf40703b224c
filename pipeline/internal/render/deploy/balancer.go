package deploy

import (
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
)

// isBalancer picks HAProxy's configuration in the API server's own role. Another role's may go to other hosts.
func (f *File) isBalancer() bool {
	return strings.HasPrefix(path.Base(f.Name), "haproxy.cfg") && f.Role != nil && f.Role.startsAPIServer()
}

func (o *observer) balancer(host string, f *File, text string) {
	at := problem.Pos{File: f.Path, Line: textfile.LineAt(f.Source, max(0, strings.Index(f.Source, "bind ")))}
	installed := func() bool { return slices.ContainsFunc(f.templating(), func(t task) bool { return !t.conditional }) }
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) < 2 || words[0] != "bind" {
			continue
		}
		for address := range strings.SplitSeq(words[1], ",") {
			if i := strings.LastIndexByte(address, ':'); i >= 0 {
				o.view.Listeners = append(o.view.Listeners, Listener{host, strings.Trim(address[:i], "[]"), address[i+1:], at, installed})
			}
		}
	}
}
