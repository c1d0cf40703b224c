package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
)

// search is what the command find prints.
type search struct {
	Matches []searchMatch `json:"matches"`
	// Incomplete are the artifacts that may hold the package unlisted.
	Incomplete []searchGap `json:"incomplete"`
}

type searchMatch struct {
	searchedArtifact
	releases.Package
}

func (a *app) findCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "find PACKAGE RECORD...",
		Short: "Say which releases hold a Go module or an OS package",
		Long: `Verify each release, and list the RPMs and images that hold a package, with its
version. PACKAGE is the path of a Go module, stdlib for Go itself, or the name
of an OS package or of its source package. Finding nothing is no failure.
oci://HOST/PATH is every release there that is neither withdrawn nor pruned.`,
		Example: `  caasrel find golang.org/x/net releases/*.json --key cosign.pub
  caasrel find openssl oci://registry.example.com/caas --key cosign.pub`,
		Args: cobra.MinimumNArgs(2),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if f.dir != "" && len(args) > 2 {
				return problem.Usage("--dir has the files of one release").Hint("name one record, or each release's folder")
			}
			return a.find(ctx, args[0], args[1:], f)
		}),
	}
	a.addVerifyFlags(cmd, &f)
	return cmd
}

func (a *app) find(ctx context.Context, name string, records []string, f verifyFlags) error {
	result := search{Matches: []searchMatch{}, Incomplete: []searchGap{}}
	searched, failures, err := a.searchReleases(ctx, records, f, func(record string, release *releases.Release, sboms []releases.SBOM) {
		result.add(name, record, release.Name, sboms)
	})
	if err != nil {
		return err
	}
	err = a.result(result, func() {
		a.printMatches(name, result.Matches, searched)
		// Whoever reads only the answer must not take these for clean.
		for _, gap := range result.Incomplete {
			a.printf("unknown: %s for %s in %s may hold %s, since its SBOM is incomplete\n", gap.Artifact, gap.Platform, cmp.Or(gap.Release, gap.Record), name)
		}
	})
	return cmp.Or(err, errors.Join(failures...))
}

// add notes where a release's SBOMs list the package, and where they may lack it.
func (result *search) add(name, record, release string, sboms []releases.SBOM) {
	for _, s := range sboms {
		artifact := searchedArtifact{record, release, s.Component, s.Kind, s.Artifact, s.Platform, s.Digest}
		for _, found := range s.Find(name) {
			result.Matches = append(result.Matches, searchMatch{artifact, found})
		}
		if len(s.Gaps) > 0 {
			result.Incomplete = append(result.Incomplete, searchGap{artifact, s.Gaps})
		}
	}
}

func (a *app) printMatches(name string, matches []searchMatch, searched int) {
	if len(matches) == 0 {
		a.printf("the SBOMs of %s do not list %s\n", count(searched, "release"), name)
		return
	}
	rows := [][]string{{"RELEASE", "ARTIFACT", "PLATFORM", "PACKAGE", "VERSION", "FILES"}}
	for _, m := range matches {
		rows = append(rows, []string{cmp.Or(m.Release, m.Record), m.Artifact, m.Platform, m.Name, m.Version, strings.Join(m.Files, " ")})
	}
	a.table(rows)
}
