package main

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/releases"
)

// printBuild closes a build with what was made, and how to check it.
func (a *app) printBuild(result *pipeline.Result) {
	record := result.Record
	all := record.Images()
	a.printf("\n")
	a.table(artifactRows(result))
	in := func(name string) string { return shellWord(a.shorten(filepath.Join(result.Dir, name))) }
	signed := signedWord(record.Key != "")
	a.printf("\n")
	switch {
	case len(all) == 0:
		a.printf("No image was pushed.\n")
	case record.Registry != "" && result.Pushed == 0:
		a.printf("No image was pushed: %s has %s already, %s.\n", record.Registry, count(len(all), "image"), signed)
	case record.Registry != "" && result.Pushed < len(all):
		a.printf("Pushed %s to %s, and reused %d that it had, %s.\n", count(result.Pushed, "image"), record.Registry, len(all)-result.Pushed, signed)
	case record.Registry != "":
		a.printf("Pushed %s to %s, %s.\n", count(len(all), "image"), record.Registry, signed)
	case record.DryRun:
		a.printf("Pushed %s to the embedded registry, %s. Copies: %s\n", count(len(all), "image"), signed, in(releases.LayoutDir))
	case record.Unsigned != nil:
		a.printf("Nothing was pushed or signed. The images are in %s, for `caasrel publish`.\n", in(releases.LayoutDir))
	case a.publishing.NoPush:
		a.printf("Nothing was pushed. The images are in %s, for merge.\n", in(releases.LayoutDir))
	default:
		a.printf("Nothing was pushed: no registry is set. The images are in %s.\n", in(releases.LayoutDir))
	}
	if a.publishing.Repo {
		for _, dir := range record.RPMDirs() {
			// A build with no key may have kept the index that an earlier one signed.
			isSigned := releases.HasSignedIndex(filepath.Join(result.Dir, dir))
			a.printf("Repository: %s, %s.\n", in(path.Join(dir, releases.RepoName)), signedWord(isSigned))
		}
	}
	if record.DryRun {
		a.printf("This was a dry run: nothing was released.\n")
	}
	a.printf("Record: %s\n", in(releases.RecordName))
	if record.Key == "" {
		return
	}
	options := "--insecure-ignore-tlog --key " + in(releases.PublicKeyName)
	if record.Registry == "" || len(all) == 0 {
		a.printf("\nCheck it with:\n  cosign verify-blob %s \\\n    --signature %s %s\n", options,
			in(releases.RecordName+releases.SignatureSuffix), in(releases.RecordName))
		return
	}
	if a.options.Network.PlainHTTP {
		options += " --allow-http-registry"
	}
	a.printf("\nCheck it with:\n  cosign verify %s", options)
	for _, image := range all {
		a.printf(" \\\n    %s/%s:%s", record.Registry, image.Name, image.Tag)
	}
	a.printf("\n")
}

func artifactRows(result *pipeline.Result) [][]string {
	origin := map[string]string{}
	for _, artifact := range result.Artifacts {
		origin[artifact.Digest] = "built"
		if artifact.Reused {
			origin[artifact.Digest] = "reused"
		}
	}
	rows := [][]string{{"KIND", "ARTIFACT", "SIZE", "SHA-256"}}
	if len(origin) > 0 {
		rows[0] = append(rows[0], "ORIGIN")
	}
	for _, rpm := range result.AllRPMs() {
		rows = append(rows, []string{"rpm", rpm.FileName(), progress.Size(rpm.Size), store.Hex(rpm.Digest)[:12], origin[rpm.Digest]})
	}
	for _, image := range result.Images() {
		rows = append(rows, []string{"image", image.Name + ":" + image.Tag, progress.Size(image.Size), store.Hex(image.Digest)[:12], origin[image.Digest]})
	}
	return rows
}

func signedWord(isSigned bool) string {
	if !isSigned {
		return "NOT signed"
	}
	return "signed"
}

// shellWord quotes a path only if a shell needs that.
func shellWord(s string) string {
	if strings.ContainsAny(s, " \t\n'\"$`\\&;|<>()*?[]#~!{}") {
		return process.Quote(s)
	}
	return s
}
