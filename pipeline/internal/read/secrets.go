package read

import (
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/spec/workspace"
)

// SourceName returns the name of a URL or a base image in the lock, a plan and the record.
func SourceName(w *workspace.Workspace, source string) string {
	return redact.OfPassed(w.Options.Spec.Env, w.Config.PassEnv).SourceName(source)
}

// Secrets returns those that a spec can see: the values of passEnv, and the passwords and tokens of the workspace's URLs.
func Secrets(workspaces ...*workspace.Workspace) redact.Secrets {
	first := workspaces[0]
	addresses := slices.Sorted(maps.Values(first.Config.Mirrors))
	for _, root := range first.Config.BuildRoots {
		for _, repo := range root.Repos {
			addresses = append(addresses, repo["baseurl"])
		}
	}
	slices.Sort(addresses)
	for _, w := range workspaces {
		for _, c := range w.Components {
			urls, _ := c.Remotes()
			addresses = append(append(addresses, urls...), c.Manifest.Upstream.URL)
		}
	}
	addresses = slices.DeleteFunc(addresses, func(address string) bool { return !strings.ContainsAny(address, "@?") })
	return slices.Concat(redact.OfPassed(first.Options.Spec.Env, first.Config.PassEnv), redact.OfURLs(addresses))
}
