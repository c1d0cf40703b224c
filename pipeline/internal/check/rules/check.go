// Package rules finds the faults that would stop a release from booting. Its rules
// are functions of a deploy.View: they judge what is known, and list what is not.
package rules

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// Rules names every rule. Callers report forgotten-bump and pin themselves.
var Rules = []string{
	"etcd-tls", "etcd-endpoints", "removed-api", "unknown-flag", "version-skew",
	"template-syntax", "port-clash", "bad-address", "placeholder", "unpinned-image", "secret", "forgotten-bump", "pin",
}

// The severities of a finding. Only an error stops a build.
const (
	Error   = "error"
	Warning = "warning"
)

func errorIf(sure bool) string {
	if sure {
		return Error
	}
	return Warning
}

// Subject is a release, and how to judge it.
type Subject struct {
	View deploy.View
	// Kubernetes is the version whose APIs count, or "" if it is not known.
	Kubernetes string
	Versions   []Version
	// Images maps this release's image names to digests, "" for one not built now.
	// It is nil if there is no release to compare with.
	Images map[string]string
	// Usage returns the shipped program's --help, or says why it could not run.
	// Usage and Accepts are called concurrently, for different programs.
	Usage func(ctx context.Context, program string) (help string, err error)
	// Accepts runs the program with args that make it exit at once, and returns both its
	// streams even if it fails. It is set whenever Usage is.
	Accepts func(ctx context.Context, program string, args ...string) (output string, err error)
	// Found are findings made elsewhere, to be sorted and waived with the rest.
	Found   []Finding
	Waivers []Waiver
	// Strict turns warnings into errors.
	Strict bool
}

// Version is the version of a shipped program, and the place that sets it.
type Version struct {
	Program, Version string
	Pos              problem.Pos
}

// Run applies every rule but secret, which needs the packed bytes: see Secrets.
func Run(ctx context.Context, s Subject) Report {
	r := &Report{}
	r.include(Report{Findings: s.Found, Unchecked: s.View.Unchecked})
	r.templateSyntax(s.View.Malformed)
	for _, c := range s.View.Commands {
		r.etcdTLS(c)
		r.badAddresses(c, s.View)
		r.portClashes(c, s.View.Listeners)
	}
	r.etcdEndpoints(s.View)
	commands := slices.Clone(s.View.Commands)
	for _, m := range s.View.Manifests {
		objects := r.objects(m)
		r.removedAPIs(m, objects, s.Kubernetes, Error)
		r.unpinnedImages(m, objects, s.Images)
		r.placeholders(m)
		commands = append(commands, configuredGates(m, objects)...)
	}
	for _, inline := range s.View.Inline {
		// The task's condition may be the very version.
		r.removedAPIs(inline.Manifest, unlisted(inline.Objects), s.Kubernetes, errorIf(!inline.Conditional))
	}
	r.unknownFlags(ctx, s, commands)
	r.versionSkew(s.Versions)
	return r.settled(s)
}
