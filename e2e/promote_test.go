//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases"
)

type arrived struct {
	Path   string
	Record *releases.Record
}

func trusting(args ...string) []string { return append(args, "--key", inShared("keys/cosign.pub")) }

func buildSigned(t *testing.T, registry string, args ...string) (*workspace, *releases.Record) {
	t.Helper()
	w := newWorkspace(t, testdata("small"))
	return w, w.build(append(args, "--registry", registry, "--key", inShared("keys/cosign.key"), "--rpm-key", inShared("keys/rpm.asc"), "--rpm", "--image")...)
}

func TestAReleaseTravelsThroughThreeRegistries(t *testing.T) {
	t.Parallel()
	first, stopFirst := startRegistry(t)
	second, stopSecond := startRegistry(t)
	third, _ := startRegistry(t)
	w, built := buildSigned(t, first+"/dev", "--arch", "amd64,arm64", "--repo", "--name", "2027.1")
	contains(t, w.ok(trusting("verify", "dist")...), "verified the record")
	promoted := decode[arrived](t, w.ok(trusting("promote", "releases/2027.1.json", "--to", second+"/prod", "--json")...))
	equal(t, "promoted", digests(promoted.Record), digests(built))
	stopFirst()
	site := newWorkspace(t, "")
	w.ok(trusting("export", promoted.Path, "-o", site.path("release.tar"))...)
	w.ok(trusting("export", promoted.Path, "-o", "again.tar")...)
	equal(t, "a second export is the same", read(t, w.path("again.tar")) == read(t, site.path("release.tar")), true)
	stopSecond()

	imported := decode[arrived](t, site.ok(trusting("import", "release.tar", "--to", third+"/site", "--json")...))
	equal(t, "imported", digests(imported.Record), digests(built))
	site.ok(trusting("import", "release.tar", "--to", third+"/site")...)
	site.ok(trusting("verify", "dist")...)
	contains(t, read(t, site.path("dist/rpms/caasrel.repo")), "\ngpgcheck=1", "repo_gpgcheck=1")
	succeed(t, dnf(t, site, t.TempDir(), "install", "app"))

	image, repository, key := built.Images()[0], third+"/site/app", inShared("keys/cosign.pub")
	equal(t, "the tag", strings.TrimSpace(run(t, "crane", "digest", repository+":"+image.Tag)), image.Digest)
	equal(t, "platforms", len(image.Platforms), 2)
	for _, digest := range []string{image.Digest, image.Platforms[0].Digest, image.Platforms[1].Digest} {
		succeed(t, cosignVerify(t, key, repository+"@"+digest))
		for _, kind := range []string{"spdxjson", "slsaprovenance1"} {
			run(t, "cosign", "verify-attestation", "--insecure-ignore-tlog", "--key", key, "--type", kind, repository+"@"+digest)
		}
	}
	contains(t, run(t, "crane", "ls", third+"/site/"+indexRepository), "app-1.0.0-1.x86_64", "app-1.0.0-1.aarch64")
	t.Run("skopeo policy", func(t *testing.T) {
		write(t, site.path("registries.d/site.yaml"), "default-docker:\n  use-sigstore-attachments: true\n")
		for keys, accepted := range map[string]bool{"keys": true, "other-keys": false} {
			write(t, site.path("policy.json"), fmt.Sprintf(`{"default": [{"type": "sigstoreSigned", "keyPath": %q,
			"signedIdentity": {"type": "exactRepository", "dockerRepository": %q}}]}`, inShared(keys, "cosign.pub"), first+"/dev/app"))
			o := execute(t, judge(t, "skopeo", "--policy", site.path("policy.json"), "--registries.d", site.path("registries.d"),
				"copy", "--all", "--src-tls-verify=false", "docker://"+repository+":"+image.Tag, "dir:"+t.TempDir()))
			if strings.Contains(o.all(), "sigstore disabled") { // As Debian 12 builds it.
				missing(t, "a skopeo with sigstore support")
			}
			equal(t, "skopeo with "+keys+": "+o.all(), o.code == 0, accepted)
		}
	})
}

func TestVerifyNamesAllThatIsWrong(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	w, built := buildSigned(t, registry+"/dev", "--arch", "amd64,arm64")
	image, rpm, repository := built.Images()[0], built.RPMs()[0], registry+"/dev/app"
	contains(t, w.fails("verify", "dist", "--key", inShared("other-keys/cosign.pub")), "not signed by this key")
	w.ok("verify", "dist", "--key", inShared("keys/cosign.key"))

	w.ok(trusting("promote", "dist", "--to", registry+"/prod", "-o", "dist/prod.json")...)
	sound := read(t, w.path("dist/prod.json"))
	for old, edited := range map[string]string{`"1.0.0"`: `"1.0.1"`, `"dryRun"`: `"more": 1, "dryRun"`, "/prod/app:": "/else/app:"} {
		write(t, w.path("dist/prod.json"), strings.Replace(sound, old, edited, 1))
		contains(t, w.fails(trusting("verify", "dist/prod.json")...), "prod.json: the record does not match its signature")
	}

	run(t, "crane", "copy", repository+"@"+image.Platforms[0].Digest, registry+"/taken/app:"+image.Tag)
	contains(t, w.fails(trusting("promote", "dist", "--to", registry+"/taken")...), "taken/app:"+image.Tag+" already stands for other content")
	equal(t, "the tags after a refusal", strings.TrimSpace(run(t, "crane", "ls", registry+"/taken/app")), image.Tag)

	write(t, w.path("dist/"+rpm.File), read(t, w.path("dist/"+rpm.File))+"x")
	must(t, os.Remove(w.path("dist/"+rpm.SBOM.File)))
	run(t, "crane", "tag", repository+"@"+image.Platforms[0].Digest, image.Tag)
	// An image without a signature takes the place of each.
	bare := strings.Replace(image.Platforms[1].Digest, ":", "-", 1)
	run(t, "crane", "tag", repository+"@"+image.Platforms[0].Digest, bare+".sig")
	run(t, "crane", "tag", repository+"@"+image.Platforms[0].Digest, bare+".att")
	w.edit("dist/release.json", `"1.0.0"`, `"1.0.1"`)
	for _, args := range [][]string{{"verify", "dist"}, {"promote", "dist", "--to", registry + "/next"}, {"export", "dist", "-o", "release.tar"}} {
		contains(t, w.fails(trusting(args...)...), "release.json: the record does not match", rpm.File+": its digest is", rpm.SBOM.File+": file does not exist",
			"app:"+image.Tag+" was moved", image.Platforms[1].Digest+" has no signature", image.Platforms[1].Digest+" has no https://spdx.dev/Document")
	}
	w.build("--dry-run")
	w.ok("verify", "dist/dry-run", "--key", "dist/dry-run/cosign.pub")
	contains(t, w.fails(trusting("promote", "dist/dry-run", "--to", registry+"/next")...), "dry run")
}

type bundleEntry struct{ name, text, link string }

// repack edits a bundle's entries, and keeps its list of contents true.
func repack(t *testing.T, bundle string, edit func([]bundleEntry) []bundleEntry) string {
	t.Helper()
	var entries []bundleEntry
	for archive := tar.NewReader(strings.NewReader(bundle)); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		data, err := io.ReadAll(archive)
		must(t, err)
		entries = append(entries, bundleEntry{name: h.Name, text: string(data)})
	}
	entries = edit(entries[1:])
	var files []releases.File
	for _, e := range entries {
		files = append(files, releases.File{File: e.name, Blob: store.Blob{Digest: store.Digest([]byte(e.text)), Size: int64(len(e.text))}})
	}
	list, err := json.Marshal(files)
	must(t, err)
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, e := range slices.Insert(entries, 0, bundleEntry{name: "bundle.json", text: `{"version": 1, "files": ` + string(list) + "}"}) {
		h := &tar.Header{Name: e.name, Size: int64(len(e.text)), Linkname: e.link}
		if e.link != "" {
			h.Typeflag = tar.TypeSymlink
		}
		must(t, archive.WriteHeader(h))
		_, err := io.WriteString(archive, e.text)
		must(t, err)
	}
	must(t, archive.Close())
	return out.String()
}

func TestImportRefusesABadBundleWithNoNetwork(t *testing.T) {
	t.Parallel()
	w, built := buildSigned(t, "", "--repo")
	w.ok(trusting("export", "dist", "-o", "release.tar")...)
	sound, image, rpm := read(t, w.path("release.tar")), built.Images()[0], built.RPMs()[0]
	changed := func(name, old, replacement string) string {
		return repack(t, sound, func(entries []bundleEntry) []bundleEntry {
			e := &entries[slices.IndexFunc(entries, func(e bundleEntry) bool { return strings.HasSuffix(e.name, name) })]
			e.text = strings.Replace(e.text, old, replacement, 1)
			return entries
		})
	}
	added := func(e bundleEntry) string {
		return repack(t, sound, func(entries []bundleEntry) []bundleEntry { return append(entries, e) })
	}
	layer := decode[struct{ Layers []store.Blob }](t, read(t, w.path("dist/oci/blobs/sha256/"+store.Hex(image.Digest)))).Layers[0].Digest
	registry := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a request before the bundle was verified: %s", r.URL)
		w.WriteHeader(http.StatusForbidden)
	}))
	site := newWorkspace(t, "")
	for want, bundle := range map[string]string{
		"bad.tar: the export is cut short at \"": sound[:len(sound)/2],
		"cut short at its end":                   sound[:len(sound)-512],
		"is no export":                           "",
		"format version 7":                       strings.Replace(sound, `"version": 1`, `"version": 7`, 1),
		rpm.File + ": its digest is":             changed(rpm.File, "app", "bpp"),
		"record does not match its signature":    changed("release.json", `"1.0.0"`, `"1.0.1"`),
		"app:" + image.Tag + " was moved":        changed("index.json", `"`+image.Digest, `"`+layer),
		image.Digest + " has no signature":       changed("index.json", image.Signature, "gone"),
		layer + " does not match":                changed(store.Hex(layer), "", "x"),
		"repomd.xml is not signed":               changed("repomd.xml", "<revision>", "<revision>1"),
		"primary.xml.gz does not match":          changed("primary.xml.gz", "", "x"),
		`no signature covers "rpms/more.rpm"`:    added(bundleEntry{name: "rpms/more.rpm"}),
		`"../outside" is not a plain file`:       added(bundleEntry{name: "../outside"}),
		`absolute" is not a plain file`:          added(bundleEntry{name: site.path("absolute")}),
		`"oci/link" is not a plain file`:         added(bundleEntry{name: "oci/link", link: site.dir}),
	} {
		write(t, site.path("bad.tar"), bundle)
		contains(t, site.fails(trusting("import", "bad.tar", "--to", registry+"/site")...), want)
		left, err := fs.Glob(os.DirFS(site.dir), "*")
		must(t, err)
		equal(t, "what is left after "+want, strings.Join(left, " "), "bad.tar")
	}
}

func TestASitesHostsFollowEachImportWithNoRPMKey(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	w, _ := buildSigned(t, registry+"/dev", "--repo", "--name", "1")
	w.ok("bump", "app")
	w.build("--repo", "--name", "2", "--registry", registry+"/dev", "--key", inShared("keys/cosign.key"), "--rpm-key", inShared("keys/rpm.asc"))
	site, host, root := newWorkspace(t, ""), newWorkspace(t, ""), t.TempDir()
	arrive := func(name string) {
		site.ok(trusting("export", "oci://"+registry+"/dev:"+name, "-o", name+".tar")...)
		site.ok(trusting("import", name+".tar", "--to", registry+"/site")...)
	}
	arrive("1")
	settings := read(t, site.path("dist/rpms/caasrel.repo"))
	contains(t, settings, "\ngpgcheck=1", "repo_gpgcheck=1")
	write(t, host.path("dist/rpms/caasrel.repo"), settings)
	contains(t, succeed(t, dnf(t, host, root, "install", "app")), "app-1.0.0-1")
	arrive("2")
	contains(t, succeed(t, dnf(t, host, root, "upgrade")), "app-1.0.0-2")
	arrive("1")
	contains(t, succeed(t, dnf(t, host, root, "distro-sync")), "Downgraded", "app-1.0.0-1")
}

const indexRepository = "caasrel-markers"
