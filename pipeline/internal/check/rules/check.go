// Package rules finds the faults that would stop a release from booting. Its rules
// are functions of a deploy.View: they judge what is known, and list what is not.
package rules

import (
	"context"
	"iter"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/releases/skew"
)

// The severities of a finding. Only an error stops a build.
const (
	Error   = "error"
	Warning = "warning"
)

// Subject is a release, and how to judge it.
type Subject struct {
	View deploy.View
	// Kubernetes is the version whose APIs count, or "" if it is not known.
	Kubernetes string
	Versions   []Version
	// Binaries are the versions that the programs should state. The first of a program counts.
	Binaries []Version
	// Defects are what the headers and file lists of the RPMs and images show.
	Defects []Defect
	// Upgrade is what is unsupported in the step from an earlier release.
	Upgrade []skew.Fault
	// Images maps this release's image names to digests, "" for one not built now.
	// It is nil if there is no release to compare with.
	Images map[string]string
	// Usage returns the shipped program's --help, or says why it could not run.
	// Usage and Accepts are called concurrently, for different programs.
	Usage func(ctx context.Context, program string) (help string, err error)
	// Accepts runs the program with args that make it exit at once, and returns both its
	// streams even if it fails. It is set whenever Usage is.
	Accepts func(ctx context.Context, program string, args ...string) (output string, err error)
	// Unmet are the requirements between components that do not hold.
	Unmet []error
	// Pins are the pins that match nothing, or have another version.
	Pins []error
	// Forgotten are the components that changed while their version did not rise.
	Forgotten []error
	// Texts yields the path and content of each file to search for secrets. It may
	// be nil, and may reuse the bytes from one file to the next.
	Texts iter.Seq2[string, []byte]
	// Known are the values to search them for, and Leaks what was found elsewhere in the artifacts.
	Known   redact.Secrets
	Leaks   []Leak
	Waivers []Waiver
	// Strict turns warnings into errors.
	Strict bool
}

// Version is the version of a shipped program, and the line that sets it.
type Version struct {
	Program, Version string
	Pos              problem.Pos
}

// rule is a row of the table.
type rule struct {
	name string
	// severity is that of each finding that does not set its own.
	severity string
	check    func(*pass)
}

// table holds every rule, in the order in which they run. docs/checks.md has a row for each.
var table = []rule{
	{"etcd-tls", Error, etcdTLS},
	{"etcd-endpoints", Error, etcdEndpoints},
	{"open-etcd-proxy", Warning, openEtcdProxies},
	{"removed-api", Error, removedAPIs},
	{"unpinned-image", Warning, unpinnedImages},
	{"placeholder", Error, placeholders},
	{"unknown-flag", Error, unknownFlags},
	{"flag-value", Error, flagValues},
	{"binary-version", Error, binaryVersions},
	{ForeignProgram, Error, defects(`whatever starts it gets "exec format error"`)},
	uninstallable,
	{CannotStart, Error, defects("no container of this image starts")},
	{ImagePackages, Error, defects("the package's programs may fail in the container")},
	{"unsupported-upgrade", Error, unsupportedUpgrades},
	{"version-skew", Error, versionSkew},
	{"template-syntax", Error, templateSyntax},
	{"ansible-2.19", Warning, unported},
	{"port-clash", Error, portClashes},
	{"bad-address", Error, badAddresses},
	{"address-range", Error, addressRanges},
	{"secret", Error, secrets},
	{"forgotten-bump", Error, forgottenBumps},
	{"pin", Error, pins},
}

// Names returns the name of every rule.
func Names() []string {
	var names []string
	for _, r := range table {
		names = append(names, r.name)
	}
	return names
}

// Run applies every rule.
func Run(ctx context.Context, s Subject) Report {
	p := &pass{Subject: s, ctx: ctx}
	p.report.include(Report{Unchecked: s.View.Unchecked})
	for _, r := range table {
		p.rule = r
		r.check(p)
	}
	return p.report.merged(s)
}
