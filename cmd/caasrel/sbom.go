package main

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/sbom"
)

func (a *app) sbomCommand() *cobra.Command {
	var f verifyFlags
	var out string
	cmd := &cobra.Command{
		Use:   "sbom RECORD --out DIR",
		Short: "Write a release's SBOMs, for a scanner",
		Long: `Verify a release, and write the SPDX document of each RPM, and of each image for
each architecture. RECORD is a record, a folder with a release.json, or
oci://HOST/PATH:NAME.`,
		Example: "  caasrel sbom oci://registry.example.com/caas:2027.1 --out sboms",
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if out == "" {
				return problem.Usage("there is no folder to write the SBOMs to").Hint("pass --out DIR")
			}
			release, trust, err := a.openWithTrust(ctx, args[0], f)
			if err != nil {
				return err
			}
			sboms, err := a.readSBOMs(ctx, args[0], release, trust)
			if err != nil {
				return err
			}
			return a.writeSBOMs(sboms, a.abs(out))
		}),
	}
	a.addVerifyFlags(cmd, &f)
	cmd.Flags().StringVar(&out, "out", "", "write the SBOMs to `DIR`")
	return cmd
}

// readSBOMs verifies a release, and warns of what its SBOMs leave out, once for each cause.
func (a *app) readSBOMs(ctx context.Context, record string, release *releases.Release, trust releases.Trust) ([]releases.SBOM, error) {
	sboms, err := release.SBOMs(ctx, trust)
	if err != nil {
		return nil, err
	}
	artifacts := map[string][]string{}
	for _, s := range sboms {
		for _, gap := range s.Gaps {
			artifacts[gap] = append(artifacts[gap], s.Artifact)
		}
	}
	for _, gap := range slices.Sorted(maps.Keys(artifacts)) {
		a.notef("warning: %s: the SBOM is incomplete for %s. %s", record, strings.Join(slices.Compact(artifacts[gap]), ", "), gap)
	}
	return sboms, nil
}

func (a *app) writeSBOMs(sboms []releases.SBOM, dir string) error {
	for _, s := range sboms {
		if s.Document == nil {
			continue
		}
		if err := safefile.MayReplace(filepath.Join(dir, s.File), sbom.IsOwn); err != nil {
			return err
		}
	}
	written := []releases.SBOM{}
	for _, s := range sboms {
		if s.Document == nil {
			continue
		}
		path := filepath.Join(dir, s.File)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return problem.New("the SBOMs cannot be written: %w", err).Hint("name a folder that you can write to with --out")
		}
		if err := safefile.Write(path, s.Document, 0o644); err != nil {
			return err
		}
		s.File = a.shorten(path)
		if len(s.Images) > 0 && !s.ListsImages() {
			a.notef("warning: %s lacks the packages of %s, which the RPM carries: scan that image's SBOM too", s.File, strings.Join(s.Images, ", "))
		}
		written = append(written, s)
	}
	return a.result(written, func() { a.printf("wrote %s to %s\n", count(len(written), "SBOM"), a.shorten(dir)) })
}
