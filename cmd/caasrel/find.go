package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/sbom"
)

// search is what the command find prints.
type search struct {
	Matches []searchMatch `json:"matches"`
	// Others are the package in another version or of another type, and modules with a name much like its own.
	Others []searchMatch `json:"others"`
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
version. PACKAGE is the path of a Go module or package, stdlib for Go itself,
the name of an OS package or of its source package, any of these with @VERSION,
or a package URL. Finding nothing is a failure only if an SBOM is incomplete.
oci://HOST/PATH is every release there that is neither withdrawn nor pruned.`,
		Example: `  caasrel find golang.org/x/net/html releases/*.json --key cosign.pub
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
	if sbom.IsAdvisory(name) {
		return problem.Usage("%s is an advisory, and find takes a package", name).Hint("run `caasrel scan` on the releases, or name the package that the advisory is about")
	}
	query, err := sbom.ParseQuery(name)
	if err != nil {
		return err
	}
	result := search{Matches: []searchMatch{}, Others: []searchMatch{}, Incomplete: []searchGap{}}
	searched, failures, err := a.searchReleases(ctx, records, f, func(record string, release *releases.Release, sboms []releases.SBOM) {
		result.add(query, record, release.Name, sboms)
	})
	if err != nil {
		return err
	}
	err = a.result(result, func() {
		a.printMatches(name, result, searched)
		// Whoever reads only the answer must not take these for clean.
		for _, gap := range result.Incomplete {
			a.printf("unknown: %s for %s in %s may hold %s, since its SBOM is incomplete\n", gap.Artifact, gap.Platform, cmp.Or(gap.Release, gap.Record), name)
		}
	})
	if len(result.Matches) == 0 && len(result.Incomplete) > 0 {
		failures = append(failures, problem.New("%s cannot be ruled out: the SBOM is incomplete for %s", name, count(len(result.Incomplete), "artifact")).
			Hint("look into those with another tool; the warnings say what each SBOM lacks"))
	}
	return cmp.Or(err, errors.Join(failures...))
}

// add notes where a release's SBOMs list the package, and where they may lack it.
func (result *search) add(query sbom.Query, record, release string, sboms []releases.SBOM) {
	for _, s := range sboms {
		artifact := artifactOf(record, release, s)
		matches, others := s.Find(query)
		for _, found := range matches {
			result.Matches = append(result.Matches, searchMatch{artifact, found})
		}
		for _, found := range others {
			result.Others = append(result.Others, searchMatch{artifact, found})
		}
		if len(s.Gaps) > 0 {
			result.Incomplete = append(result.Incomplete, searchGap{artifact, s.Gaps})
		}
	}
}

func (a *app) printMatches(name string, result search, searched int) {
	switch {
	case len(result.Matches) > 0:
		a.packageTable(result.Matches)
		if len(result.Others) > 0 {
			a.printf("\nin other versions, or under similar names:\n")
			a.packageTable(result.Others)
		}
	case len(result.Others) > 0:
		a.printf("the SBOMs of %s list no exact match for %s, but have it in other versions, or under similar names:\n", count(searched, "release"), name)
		a.packageTable(result.Others)
	default:
		a.printf("the SBOMs of %s do not list %s\n", count(searched, "release"), name)
	}
}

func (a *app) packageTable(matches []searchMatch) {
	rows := [][]string{{"RELEASE", "ARTIFACT", "PLATFORM", "PACKAGE", "VERSION", "FILES"}}
	for _, m := range matches {
		where := strings.Join(m.Files, " ")
		if m.Image != "" {
			where = strings.TrimSpace(where + " in the image " + m.Image)
		}
		rows = append(rows, []string{cmp.Or(m.Release, m.Record), m.Artifact, m.Platform, m.Name, m.Version, where})
	}
	a.table(rows)
}
