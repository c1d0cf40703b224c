//go:build e2e

package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/store"
)

// outputListing names the files that must be equal. Signatures are not, nor are
// repomd.xml, which has the time of day, and the .repo file, which has a path.
func outputListing(t *testing.T, dir string) string {
	t.Helper()
	var lines []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !strings.HasPrefix(name, "oci/") && !slices.Contains([]string{".sig", ".asc", ".xml", ".repo"}, filepath.Ext(name)) {
			lines = append(lines, name+" "+store.Digest([]byte(read(t, filepath.Join(dir, name)))))
		}
		return err
	}))
	return strings.Join(lines, "\n")
}

// layoutTags lists the images, signatures and attestations in a workspace's layout.
func layoutTags(t *testing.T, w *workspace) string {
	t.Helper()
	type entry struct{ Annotations map[string]string }
	var tags []string
	for _, m := range decode[struct{ Manifests []entry }](t, read(t, w.path("dist/oci/index.json"))).Manifests {
		tags = append(tags, m.Annotations["org.opencontainers.image.ref.name"])
	}
	// A manifest that is no image holds a signature, and so has another digest each time.
	stable := slices.Clone(tags)
	for i, tag := range tags {
		subject, isSignature := strings.CutSuffix(tag, ".sig")
		if name, _, _ := strings.Cut(tag, ":"); isSignature && !slices.Contains(tags, subject+".att") {
			stable[i] = name + ": the signature of what is no image"
		}
	}
	slices.Sort(stable)
	return strings.Join(stable, "\n")
}

func TestPartsMergeIntoTheWholeRelease(t *testing.T) {
	t.Parallel()
	keys := []string{"--key", inShared("keys/cosign.key"), "--rpm-key", inShared("keys/rpm.asc")}
	plan := decode[map[string][]struct{ Component, Version string }](t, stock(t).ok("plan", "--json"))
	equal(t, "keys of the matrix", len(plan), 1)
	var halves [2][]string
	for i, job := range plan["include"] {
		halves[i%2] = append(halves[i%2], job.Component)
	}
	for name, test := range map[string]struct {
		parts  [2][]string
		pushed bool
	}{
		"by component":         {halves, false},
		"by component, pushed": {halves, true},
		"by kind, pushed":      {[2][]string{{"--image"}, {"--rpm"}}, true},
	} {
		t.Run(name, func(t *testing.T) {
			flags := keys
			if test.pushed {
				address, _ := startRegistry(t)
				flags = slices.Concat(keys, []string{"--registry", address + "/caas"})
			}
			merge := slices.Concat([]string{"merge", "--repo", "--name", "2027.1"}, keys)
			for _, args := range test.parts {
				part := stock(t)
				part.build(slices.Concat(args, flags)...)
				merge = append(merge, part.path("dist"))
			}
			merged, whole := newWorkspace(t, ""), stock(t)
			merged.ok(merge...)
			record := whole.build(slices.Concat([]string{"--repo", "--name", "2027.1"}, flags)...)
			equal(t, "components", len(record.Components), len(plan["include"]))
			equal(t, "record", read(t, merged.path("releases/2027.1.json")), read(t, whole.path("dist/release.json")))
			equal(t, "files", outputListing(t, merged.path("dist")), outputListing(t, whole.path("dist")))
			run(t, "cosign", "verify-blob", "--insecure-ignore-tlog", "--key", inShared("keys/cosign.pub"),
				"--signature", merged.path("dist/release.json.sig"), merged.path("dist/release.json"))
			if !test.pushed {
				equal(t, "tags", layoutTags(t, merged), layoutTags(t, whole))
				run(t, "skopeo", "--insecure-policy", "copy", "oci:"+merged.path("dist/oci")+":hyperkube:1.34.3-1", "dir:"+t.TempDir())
			}
		})
	}
}

func TestNativeBuildersMakeTheIndexOfOneBuild(t *testing.T) {
	t.Parallel()
	address, _ := startRegistry(t)
	flags := []string{"--key", inShared("keys/cosign.key"), "--registry", address + "/caas"}
	merged := newWorkspace(t, "")
	// The test's base image has only one architecture.
	checkout := func() *workspace {
		w := stock(t)
		w.edit("components/pause/component.yaml", "base: registry.k8s.io/pause:%{version}", "files: [{src: caas-pause.spec, dst: /pause}]")
		return w
	}
	step := func(out string, kind []string, more ...string) {
		merge := slices.Concat([]string{"merge", "--out", out}, flags, more)
		for _, arch := range []string{"arm64", "amd64"} {
			part := checkout()
			part.build(slices.Concat([]string{"pause", "--arch", arch}, kind, flags)...)
			merge = append(merge, part.path("dist"))
		}
		merged.ok(merge...)
	}
	step("images", []string{"--image", "--no-push"})
	step("dist", []string{"--rpm"}, "images", "--name", "2027.1", "--partial")

	other, _ := startRegistry(t)
	whole := checkout()
	record := whole.build("pause", "--arch", "amd64,arm64", "--name", "2027.1", "--key", inShared("keys/cosign.key"), "--registry", other+"/caas")
	equal(t, "record", strings.ReplaceAll(read(t, merged.path("dist/release.json")), address, other), read(t, whole.path("dist/release.json")))
	index := "/caas/pause@" + record.Images()[0].Digest
	trust := []string{"--insecure-ignore-tlog", "--key", inShared("keys/cosign.pub")}
	run(t, "cosign", slices.Concat([]string{"verify"}, trust, []string{address + index})...)
	for _, kind := range []string{"spdxjson", "slsaprovenance1"} {
		run(t, "cosign", slices.Concat([]string{"verify-attestation", "--type", kind}, trust, []string{address + index})...)
	}
	merged.ok("verify", "oci://"+address+"/caas:2027.1", "--deep", "--key", inShared("keys/cosign.pub"))
}

func TestPartsThatDisagreeAreRefused(t *testing.T) {
	t.Parallel()
	w, key := stock(t), inShared("keys/cosign.key")
	part := func(out string, args ...string) { w.build(append([]string{"pause", "--out", out}, args...)...) }
	refused := func(other string, wanted ...string) {
		t.Helper()
		contains(t, w.fails("merge", "good", other, "--key", key), wanted...)
	}
	part("good", "--key", key)
	part("key", "--key", inShared("other-keys/cosign.key"))
	refused("key", "key/release.json", "another key")
	part("unsigned", "--no-sign")
	refused("unsigned", "is not signed")
	part("throwaway", "--dry-run")
	refused("throwaway/dry-run", "throwaway key")
	part("dry", "--dry-run", "--key", key)
	refused("dry/dry-run", "dryRun is true")
	address, _ := startRegistry(t)
	part("pushed", "--key", key, "--registry", address)
	refused("pushed", "the registry is", address)

	must(t, os.CopyFS(w.path("edited"), os.DirFS(w.path("good"))))
	w.edit("edited/release.json", `"epoch": 0`, `"epoch": 1`)
	refused("edited", "edited/release.json", "sign")
	rpm := w.build("pause", "--out", "changed", "--key", key).RPMs()[0].File
	write(t, w.path("changed/"+rpm), "other bytes")
	refused("changed", rpm, "the record says")

	w.ok("bump", "pause")
	part("bumped", "--key", key)
	refused("bumped", "the version of pause")
	if _, err := os.Stat(w.path("dist")); err == nil {
		t.Error("a refused merge wrote dist")
	}
	contains(t, w.ok("merge", "dry/dry-run", "--key", key), "dist/dry-run/release.json")
}

func TestPlanFetchesNothing(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	w.ok("init")
	mirror := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("plan asked for %s", r.URL) }))
	write(t, w.path("caasrel.yaml"), `mirrors: {"https://dl.k8s.io": "http://`+mirror+`", registry.k8s.io: "`+mirror+`"}`)
	contains(t, w.ok("plan", "hyperkube"), "kube-apiserver", "1 component")
	for _, name := range []string{"dist", "caasrel.lock"} {
		if _, err := os.Stat(w.path(name)); err == nil {
			t.Errorf("plan wrote %s", name)
		}
	}
}
