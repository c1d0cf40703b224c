package main

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/advisory"
	"github.com/caasrel/caasrel/releases/sbom"
)

// inventory is all that a scan keeps of the releases.
type inventory struct {
	scanner   *advisory.Scanner
	artifacts []*heldArtifact
	// packages has one copy of each, since releases share most of theirs.
	packages map[advisory.Package]*advisory.Package
}

type heldArtifact struct {
	searchedArtifact
	purl     string
	gaps     []string
	packages []heldPackage
}

type heldPackage struct {
	*advisory.Package
	image string
	// isOwn marks one of the release's RPMs in an image. No ecosystem is expected to know it.
	isOwn bool
}

func newInventory(scanner *advisory.Scanner) *inventory {
	return &inventory{scanner: scanner, packages: map[advisory.Package]*advisory.Package{}}
}

func (in *inventory) add(record string, release *releases.Release, sboms []releases.SBOM) {
	own := map[[2]string]bool{}
	first := len(in.artifacts)
	for _, s := range sboms {
		artifact := &heldArtifact{searchedArtifact: artifactOf(record, release.Name, s), gaps: s.Gaps}
		if name, _, _ := strings.Cut(s.Artifact, ":"); s.Kind == "image" {
			artifact.purl = "pkg:oci/" + path.Base(name) + "@" + url.QueryEscape(s.Digest)
		}
		for _, p := range s.Packages() {
			if s.Kind == "rpm" && p.Type == sbom.RPM && p.Image == "" {
				artifact.purl = p.PURL
				own[[2]string{p.Name, p.Version}] = true
				continue
			}
			key := advisory.Package{Name: p.Name, Version: p.Version, PURL: p.PURL, Source: p.Source, SourceVersion: p.SourceVersion}
			if in.packages[key] == nil {
				in.packages[key] = &key
				in.scanner.Add(key)
			}
			artifact.packages = append(artifact.packages, heldPackage{Package: in.packages[key], image: p.Image})
		}
		in.artifacts = append(in.artifacts, artifact)
	}
	for _, artifact := range in.artifacts[first:] {
		for i, p := range artifact.packages {
			artifact.packages[i].isOwn = strings.HasPrefix(p.PURL, "pkg:rpm/") && own[[2]string{p.Name, p.Version}]
		}
	}
}

// scanReport is what the command scan prints.
type scanReport struct {
	Data []advisory.Data `json:"data"`
	// Advisories has those of the findings, the worst first.
	Advisories []scanAdvisory `json:"advisories"`
	Findings   []scanFinding  `json:"findings"`
	// Incomplete are the artifacts that further advisories may affect.
	Incomplete []searchGap `json:"incomplete"`
	// waived has the findings and the doubts that a waiver lets pass.
	waived []scanFinding
}

type scanAdvisory struct {
	*advisory.Advisory
	Waivers []advisory.Waiver `json:"waivers,omitempty"`
	// Fails is set if a finding has a fix and no waiver.
	Fails    bool `json:"fails"`
	findings []scanFinding
}

// scanFinding is one advisory for one package in one artifact.
type scanFinding struct {
	ID       string   `json:"id"`
	Aliases  []string `json:"aliases"`
	Upstream []string `json:"upstream,omitempty"`
	Severity string   `json:"severity"`
	Package  string   `json:"package"`
	Version  string   `json:"version"`
	PURL     string   `json:"purl"`
	Source   string   `json:"source,omitempty"`
	Fixed    string   `json:"fixed"`
	Waived   bool     `json:"waived"`
	*heldArtifact
	Image    string `json:"image,omitempty"`
	advisory *scanAdvisory
}

func (in *inventory) report(waivers []advisory.Waiver) scanReport {
	result := in.scanner.Result()
	report := scanReport{Data: result.Data, Advisories: []scanAdvisory{}, Findings: []scanFinding{}, Incomplete: []searchGap{}}
	groups := map[*advisory.Advisory]*scanAdvisory{}
	for _, a := range result.Advisories {
		groups[a] = &scanAdvisory{Advisory: a, Waivers: a.WaivedBy(waivers)}
	}
	for _, artifact := range in.artifacts {
		var gaps []string
		for _, p := range artifact.packages {
			if gap := result.Gaps[*p.Package]; gap != "" && !p.isOwn {
				gaps = append(gaps, gap)
			}
			doubted := map[string][]string{}
			for _, hit := range result.Hits[*p.Package] {
				group := groups[hit.Advisory]
				f := scanFinding{
					ID: hit.ID, Aliases: hit.Aliases, Upstream: hit.Upstream, Severity: hit.Severity, Fixed: hit.Fixed, Waived: len(group.Waivers) > 0,
					Package: p.Name, Version: p.Version, PURL: p.PURL, Source: p.Source, heldArtifact: artifact, Image: p.image, advisory: group,
				}
				if f.Waived {
					report.waived = append(report.waived, f)
				}
				if hit.Doubt == "" {
					group.findings = append(group.findings, f)
					group.Fails = group.Fails || f.Fixed != "" && !f.Waived
				} else if !f.Waived {
					doubted[hit.Doubt] = append(doubted[hit.Doubt], hit.ID)
				}
			}
			for doubt, ids := range doubted {
				gaps = append(gaps, fmt.Sprintf("%s may be affected by %s: %s.", strings.TrimSpace(p.Name+" "+p.Version), strings.Join(ids, ", "), doubt))
			}
		}
		slices.Sort(gaps)
		if gaps = slices.Concat(artifact.gaps, slices.Compact(gaps)); len(gaps) > 0 {
			report.Incomplete = append(report.Incomplete, searchGap{artifact.searchedArtifact, gaps})
		}
	}
	for _, a := range result.Advisories {
		if group := groups[a]; len(group.findings) > 0 {
			first := len(report.Findings)
			report.Findings = append(report.Findings, group.findings...)
			group.findings = report.Findings[first:]
			report.Advisories = append(report.Advisories, *group)
		}
	}
	return report
}

// failure is nil only if every finding is waived or has no fix, and nothing is unknown.
func (r scanReport) failure() error {
	failing := 0
	var components []string
	for _, a := range r.Advisories {
		if a.Fails {
			failing++
		}
	}
	for _, f := range r.Findings {
		if f.Fixed != "" && !f.Waived && !slices.Contains(components, f.Component) {
			components = append(components, f.Component)
		}
	}
	slices.Sort(components)
	switch {
	case failing > 0:
		return problem.New("found %s with a fix and no waiver", countAdvisories(failing)).
			Hint("take the fixes and bump %s, or add a waiver under `advisories` in caasrel.yaml", strings.Join(components, ", "))
	case len(r.Incomplete) > 0:
		return problem.New("the scan is incomplete for %s, which further advisories may affect", count(len(r.Incomplete), "artifact")).
			Hint("pass --db with the data that is missing, bump a component to get a new SBOM, or waive an advisory that you have judged yourself")
	}
	return nil
}

func (r scanReport) vex(author string, now time.Time) *advisory.VEX {
	vex := advisory.NewVEX(author, now)
	for _, f := range r.waived {
		for _, w := range f.advisory.Waivers {
			vex.Add(f.advisory.Advisory, w, f.purl, f.PURL)
		}
	}
	return vex
}

func countAdvisories(n int) string {
	if n == 1 {
		return "1 advisory"
	}
	return fmt.Sprintf("%d advisories", n)
}
