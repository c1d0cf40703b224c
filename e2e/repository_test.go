//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func dnf(t *testing.T, w *workspace, root string, args ...string) *exec.Cmd {
	t.Helper()
	write(t, w.path("dnf.conf"), "[main]\n")
	return asRoot(t, "dnf", append([]string{
		"-y", "--config=" + w.path("dnf.conf"), "--releasever=9", "--installroot=" + root, "--setopt=reposdir=" + w.path("dist/rpms"), "--refresh",
	}, args...)...)
}

func TestDnfInstallsFromTheSignedRepository(t *testing.T) {
	t.Parallel()
	w, root := newWorkspace(t, testdata("small")), t.TempDir()
	build := []string{"--rpm", "--repo", "--rpm-key", inShared("keys/rpm.asc")}
	first := w.build(build...)
	contains(t, read(t, w.path("dist/rpms/caasrel.repo")), "\ngpgcheck=1", "repo_gpgcheck=1")
	equal(t, "signing again", digests(w.build(append(build, "--no-cache")...)), digests(first))
	succeed(t, dnf(t, w, root, "install", "app"))
	write(t, root+"/etc/app/settings.txt", "level: mine\n")

	w.edit("components/app/settings.txt", "info", "debug")
	w.ok("bump", "app")
	file := w.path("dist/" + w.build(build...).RPMs()[0].File)
	contains(t, succeed(t, dnf(t, w, root, "repoquery", "--available", "app")), "app-0:1.0.0-1", "app-0:1.0.0-2")
	run(t, "rpm2cpio", file)

	sound := []byte(read(t, file))
	sound[len(sound)-20] ^= 1
	write(t, file, string(sound))
	if o := execute(t, dnf(t, w, root, "upgrade")); o.code == 0 {
		t.Errorf("dnf took a changed package:\n%s", o.all())
	}
	w.build(build...)
	succeed(t, dnf(t, w, root, "upgrade"))
	equal(t, "the edited file", read(t, root+"/etc/app/settings.txt"), "level: mine\n")
	equal(t, "the new file", read(t, root+"/etc/app/settings.txt.rpmnew"), "level: debug\n")

	w.edit("dist/rpms/repodata/repomd.xml", "<revision>", "<revision>1")
	contains(t, execute(t, dnf(t, w, t.TempDir(), "install", "app")).all(), "GPG signature")
}

func TestKeysFromGpg(t *testing.T) {
	t.Parallel()
	for _, algorithm := range []string{"rsa2048", "ed25519"} {
		w, root := newWorkspace(t, testdata("small")), t.TempDir()
		home, err := os.MkdirTemp("", "gpg") // Short, for the agent's socket.
		must(t, err)
		t.Cleanup(func() { run(t, "gpgconf", "--homedir", home, "--kill", "all"); _ = os.RemoveAll(home) })
		gpg := func(args ...string) string {
			return run(t, "gpg", append([]string{"--homedir", home, "--batch", "--pinentry-mode=loopback", "--passphrase", password}, args...)...)
		}
		gpg("--quick-generate-key", "Release Team <release@example.com>", algorithm, "sign")
		write(t, home+"/private", gpg("--export-secret-keys"))
		write(t, home+"/public", gpg("--export", "--armor"))
		record := w.build("--rpm", "--rpm-key", home+"/private")
		succeed(t, asRoot(t, "rpm", "--root", root, "--import", home+"/public"))
		contains(t, succeed(t, asRoot(t, "rpm", "--dbpath", filepath.Join(root, strings.TrimSpace(run(t, "rpm", "--eval", "%_dbpath"))),
			"-K", w.path("dist/"+record.RPMs()[0].File))), "digests signatures OK")
		w.env = append(w.env, "CAASREL_RPM_PASSWORD=wrong")
		contains(t, w.fails("build", "--rpm", "--rpm-key", home+"/private"), "CAASREL_RPM_PASSWORD")
	}
}
