package main

import (
	"context"
	"fmt"

	"github.com/caasrel/caasrel/releases"
)

type searchedArtifact struct {
	Record    string `json:"record"`
	Release   string `json:"release,omitempty"`
	Component string `json:"component"`
	Kind      string `json:"kind"`
	Artifact  string `json:"artifact"`
	Platform  string `json:"platform"`
	Digest    string `json:"digest"`
}

func artifactOf(record, release string, s releases.SBOM) searchedArtifact {
	return searchedArtifact{record, release, s.Component, s.Kind, s.Artifact, s.Platform, s.Digest}
}

type searchGap struct {
	searchedArtifact
	Gaps []string `json:"gaps"`
}

// searcher is given one release with its verified SBOMs, and the record's address.
type searcher func(record string, release *releases.Release, sboms []releases.SBOM)

// searchReleases goes on past a release that cannot be read, so that the others are still answered for.
// It fails only if that is the only one.
func (a *app) searchReleases(ctx context.Context, records []string, f verifyFlags, search searcher) (searched int, failures []error, err error) {
	for _, record := range records {
		all, trust, err := a.openAllWithTrust(ctx, record, f)
		if err != nil && (len(records) == 1 || ctx.Err() != nil) {
			return 0, nil, err
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s was not searched: %w", record, err))
			continue
		}
		for _, release := range all {
			address := record
			if releases.IsRegistry(record) {
				address = release.Path
			}
			sboms, err := a.readSBOMs(ctx, address, release, trust)
			if err != nil && (len(records) == 1 && len(all) == 1 || ctx.Err() != nil) {
				return 0, nil, err
			}
			if err != nil {
				failures = append(failures, fmt.Errorf("%s was not searched: %w", address, err))
				continue
			}
			search(address, release, sboms)
			searched++
		}
	}
	return searched, failures, nil
}
