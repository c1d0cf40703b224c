//go:build e2e

package e2e

import (
	"archive/tar"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases"
)

// onABase returns the small workspace with its image on a base, so that a build writes every kind of file.
func onABase(t *testing.T) *workspace {
	t.Helper()
	w := newWorkspace(t, testdata("small"))
	writeBase(t, w.path("mirror/os"), []tar.Header{{Name: "etc/", Typeflag: tar.TypeDir, Mode: 0o755}})
	write(t, w.path("caasrel.yaml"), "version: 1\nmirrors: {base.example: ./mirror}\n")
	w.edit("components/app/component.yaml", "    files:", "    base: base.example/os:1\n    files:")
	return w
}

func TestSigningElsewhereEqualsOneSignedBuild(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	keys := []string{"--key", inShared("keys/cosign.key"), "--rpm-key", inShared("keys/rpm.asc"), "--repo", "--name", "r1"}
	whole := onABase(t)
	// A large file makes the RPM several chunks.
	write(t, whole.path("components/app/settings.txt"), strings.Repeat("level: info\n", 100_000))
	keyless := newWorkspace(t, whole.dir)
	whole.build(append(keys, "--registry", registry+"/one")...)
	keyless.build("--no-sign")
	signer := newWorkspace(t, "")
	signer.ok(append([]string{"publish", keyless.path("dist"), "--registry", registry + "/two"}, keys...)...)

	equal(t, "the record", strings.ReplaceAll(read(t, signer.path("dist/release.json")), "/two", "/one"), read(t, whole.path("dist/release.json")))
	for _, kind := range []string{"spdxjson", "slsaprovenance1"} {
		predicate := func(place string) string {
			verified := run(t, "cosign", "verify-attestation", "--insecure-ignore-tlog", "--key", inShared("keys/cosign.pub"), "--type", kind, registry+place+"/app:1.0.0-1")
			statement := decode[struct{ Payload []byte }](t, verified).Payload
			return string(decode[struct{ Predicate json.RawMessage }](t, string(statement)).Predicate)
		}
		equal(t, kind, predicate("/two"), predicate("/one"))
	}
	contains(t, run(t, "crane", "ls", registry+"/two/caasrel-markers"), "base_", "release_r1", "rpm_app-1.0.0-1")
}

// changedFolder is a copy of a build's output, on its way to the job that signs.
type changedFolder struct {
	*workspace
	record *releases.Record
}

// restate replaces a file, and returns what a record would say of it.
func (f changedFolder) restate(name, content string) store.Blob {
	write(f.t, f.path("dist/"+name), content)
	return store.Blob{Digest: store.Digest([]byte(content)), Size: int64(len(content))}
}

func (f changedFolder) saveRecord() {
	data, err := json.MarshalIndent(f.record, "", "  ")
	must(f.t, err)
	write(f.t, f.path("dist/release.json"), string(data)+"\n")
}

func TestAFolderThatChangedBetweenTheJobsIsRefused(t *testing.T) {
	t.Parallel()
	registry, meter := meteredRegistry(t)
	built := onABase(t)
	built.build("--no-sign", "--srpm")
	v := startVault(t)
	publish := []string{"publish", "dist", "--repo", "--registry", registry, "--key", v.key("release", "ecdsa-p256"), "--rpm-key", v.key("rpm", "rsa-2048")}
	arrive := func() changedFolder {
		job := newWorkspace(t, "")
		job.env = append(job.env, v.env()...)
		must(t, os.CopyFS(job.path("dist"), os.DirFS(built.path("dist"))))
		return changedFolder{job, decode[*releases.Record](t, read(t, job.path("dist/release.json")))}
	}

	kinds := map[string]int{}
	must(t, fs.WalkDir(os.DirFS(built.path("dist")), ".", func(name string, entry fs.DirEntry, err error) error {
		// Nothing reads these three.
		if err != nil || entry.IsDir() || name == ".gitignore" || name == ".caasrel-rendered.json" || name == "oci/oci-layout" {
			return err
		}
		kinds[strings.Split(name, "/")[0]]++
		t.Log(name)
		job := arrive()
		content := []byte(read(t, job.path("dist/"+name)))
		middle := len(content) / 2
		if at := strings.Index(string(content), job.record.Images()[0].Digest); at >= 0 {
			middle = at + len("sha256:")
		}
		content[middle] ^= 1
		write(t, job.path("dist/"+name), string(content))
		contains(t, job.fails(publish...), "hint: ")
		must(t, os.Remove(job.path("dist/"+name)))
		job.fails(publish...)
		return nil
	}))
	for _, kind := range []string{"release.json", "rpms", "srpms", "oci", "rendered", "unsigned"} {
		if kinds[kind] == 0 {
			t.Errorf("the build wrote no %s to change", kind)
		}
	}

	for want, change := range map[string]func(changedFolder, *releases.RPM){
		"planted.rpm: the record does not list it": func(f changedFolder, rpm *releases.RPM) {
			f.restate("rpms/planted.rpm", read(t, f.path("dist/"+rpm.File)))
		},
		"extra.yaml: the record does not list it": func(f changedFolder, _ *releases.RPM) { f.restate("rendered/app/extra.yaml", "") },
		"is no regular file": func(f changedFolder, rpm *releases.RPM) {
			must(t, os.Remove(f.path("dist/"+rpm.File)))
			must(t, syscall.Mkfifo(f.path("dist/"+rpm.File), 0o644))
		},
		"it is no RPM": func(f changedFolder, rpm *releases.RPM) { rpm.Blob = f.restate(rpm.File, "#!/bin/sh\n") },
		"its payload is not the one": func(f changedFolder, rpm *releases.RPM) {
			rpm.Blob = f.restate(rpm.File, read(t, f.path("dist/"+rpm.File))+"more")
		},
		"its header says that it is app-1.0.0-1.src.rpm": func(f changedFolder, rpm *releases.RPM) {
			rpm.Blob = f.restate(rpm.File, read(t, f.path("dist/"+f.record.Components[0].SourceRPMs[0].File)))
		},
		"no trusted release": func(f changedFolder, rpm *releases.RPM) {
			rpm.SignedBy = "0123"
			f.record.EarlierRPMKeys = []string{read(t, inShared("other-keys/rpm.pub.asc"))}
		},
		"nothing vouches for app":      func(f changedFolder, _ *releases.RPM) { f.record.Unsigned.Attestations = nil },
		`"../../up", which is no name`: func(f changedFolder, _ *releases.RPM) { f.record.Name = "../../up" },
	} {
		job := arrive()
		change(job, &job.record.Components[0].RPMs[0])
		job.saveRecord()
		contains(t, job.fails(publish...), want)
		signed, _ := filepath.Glob(job.path("dist/*.sig"))
		equal(t, "signatures in the folder", len(signed), 0)
	}
	equal(t, "writes to the registry", meter.Writes.Load(), 0)

	unchanged := arrive()
	unchanged.saveRecord()
	unchanged.ok(publish...)
}
