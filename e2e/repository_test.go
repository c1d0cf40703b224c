//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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

// newGpgHome returns an empty key ring's folder, and a function that runs gpg on it.
func newGpgHome(t *testing.T) (home string, gpg func(args ...string) string) {
	t.Helper()
	home, err := os.MkdirTemp("", "gpg") // Short, for the agent's socket.
	must(t, err)
	t.Cleanup(func() { run(t, "gpgconf", "--homedir", home, "--kill", "all"); _ = os.RemoveAll(home) })
	return home, func(args ...string) string {
		return run(t, "gpg", append([]string{"--homedir", home, "--batch", "--pinentry-mode=loopback", "--passphrase", password}, args...)...)
	}
}

func TestKeysFromGpg(t *testing.T) {
	t.Parallel()
	for _, algorithm := range []string{"rsa2048", "ed25519"} {
		w, root := newWorkspace(t, testdata("small")), t.TempDir()
		home, gpg := newGpgHome(t)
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

func TestAKeyThatTheDistributionCannotCheckSignsNothing(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	home, gpg := newGpgHome(t)
	gpg("--quick-generate-key", "Release Team", "ed25519", "sign")
	key := home + "/private"
	write(t, key, gpg("--export-secret-keys"))
	w := newWorkspace(t, testdata("small"))
	const refusal = "the rpm of el8 cannot check"
	contains(t, w.fails("build", "--rpm", "--rpm-key", key, "--dist", "el9,el8"), refusal)
	contains(t, w.fails("build", "--rpm", "--rpm-key", key, "-D", "dist .el8_10"), refusal)
	w.build("--rpm", "--no-sign", "--dist", "el8", "--out", "unsigned")
	publish := []string{"publish", "unsigned", "--registry", registry + "/dev", "--key", inShared("keys/cosign.key"), "--rpm-key"}
	contains(t, w.fails(append(publish, key)...), refusal)
	w.ok(append(publish, inShared("keys/rpm.asc"))...)
	contains(t, w.fails(trusting("repo", "dist", "--out", "yum", "--rpm-key", key)...), refusal)
}

func TestHostsFollowOnlyASubkeyThatTheyHave(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	home, gpg := newGpgHome(t)
	newest := func() string {
		fingerprints := regexp.MustCompile(`(?m)^fpr:+(\w+)`).FindAllStringSubmatch(gpg("--with-colons", "--list-keys"), -1)
		return fingerprints[len(fingerprints)-1][1]
	}
	gpg("--quick-generate-key", "Release Team", "rsa2048", "cert")
	primary := newest()
	newSubkey := func(name string) string {
		gpg("--quick-add-key", primary, "rsa2048", "sign")
		write(t, home+"/"+name, gpg("--export-secret-subkeys", newest()+"!"))
		return home + "/" + name
	}
	first, second := newSubkey("first"), newSubkey("second")
	w, site, root := newWorkspace(t, testdata("small")), newWorkspace(t, ""), t.TempDir()
	build := func(rpmKey string, args ...string) []string {
		return append([]string{"build", "--key", inShared("keys/cosign.key"), "--rpm-key", rpmKey}, args...)
	}
	offer := func(rpmKey, record string) []string {
		return trusting("repo", record, "--out", "dist/rpms", "--rpm-key", rpmKey)
	}
	w.ok(build(first, "--name", "1", "--registry", registry+"/dev")...)
	site.ok(offer(first, w.path("dist"))...)
	succeed(t, dnf(t, site, root, "install", "app"))

	const refusal = "rpm learns no new subkey"
	w.ok("bump", "app")
	contains(t, w.fails(build(second)...), refusal, "releases/1.json")
	must(t, os.RemoveAll(w.path("releases")))
	contains(t, w.fails(build(second, "--registry", registry+"/dev")...), refusal)
	w.ok(build(second, "--out", "apart")...)
	contains(t, site.fails(offer(second, w.path("apart"))...), refusal)

	w.ok(build(inShared("keys/rpm.asc"), "--name", "2", "--registry", registry+"/dev")...)
	site.ok(offer(inShared("keys/rpm.asc"), w.path("dist"))...)
	contains(t, succeed(t, dnf(t, site, root, "upgrade")), "app-1.0.0-2")
}
