//go:build e2e

package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/releases"
)

// keyPair is a cosign key and an RSA key in Vault, with the files of their public keys.
type keyPair struct{ key, rpmKey, public, rpmPublic string }

func newKeyPair(t *testing.T, v *vault, name string) keyPair {
	t.Helper()
	w := newWorkspace(t, "")
	w.env = append(w.env, v.env()...)
	pair := keyPair{v.key(name, "ecdsa-p256"), v.key(name+"-rpm", "rsa-2048"), w.path("cosign.pub"), w.path("rpm.pub.asc")}
	w.ok("keygen", "--key", pair.key, "--rpm-key", pair.rpmKey)
	return pair
}

// keyedTeam releases on a new machine each time, and has one host that follows its repository.
type keyedTeam struct {
	*workspace
	registry string
	// apart has one job build with no key, and another publish.
	apart     bool
	site      *workspace
	url, root string
}

func newKeyedTeam(t *testing.T, v *vault, registry string, apart bool) keyedTeam {
	team := keyedTeam{workspace: newWorkspace(t, testdata("history")), registry: registry, apart: apart, site: newWorkspace(t, ""), root: t.TempDir()}
	team.env = append(team.env, v.env()...)
	team.site.env = team.env
	team.url = "http://" + serve(t, http.FileServer(http.Dir(team.site.path("dist/rpms"))))
	return team
}

// release returns the outcome of the last command that it came to. flags name keys to trust or revoke.
func (team keyedTeam) release(name string, pair keyPair, flags ...string) outcome {
	runner := newWorkspace(team.t, team.dir)
	runner.env = append(team.env, "CAASREL_CACHE="+team.t.TempDir())
	flags = append(flags, "--registry", team.registry, "--name", name, "--json")
	signing := append([]string{"--key", pair.key, "--rpm-key", pair.rpmKey}, flags...)
	if !team.apart {
		return execute(team.t, runner.command(append([]string{"build"}, signing...)...))
	}
	if built := execute(team.t, runner.command(append([]string{"build", "--no-sign", "--key", pair.public}, flags...)...)); built.code != 0 {
		return built
	}
	job := newWorkspace(team.t, "")
	job.env = team.env
	return execute(team.t, job.command(append([]string{"publish", runner.path("dist")}, signing...)...))
}

func (team keyedTeam) recordOf(o outcome) *releases.Record {
	team.t.Helper()
	if o.code != 0 {
		team.t.Fatalf("exit %d\n%s", o.code, o.all())
	}
	return decode[*releases.Record](team.t, o.stdout)
}

func (team keyedTeam) address(name string) string { return "oci://" + team.registry + ":" + name }

func (team keyedTeam) offer(pair keyPair, args ...string) {
	team.t.Helper()
	team.site.ok(append([]string{"repo", "--out", "dist/rpms", "--url", team.url, "--key", pair.public, "--rpm-key", pair.rpmKey}, args...)...)
	contains(team.t, read(team.t, team.site.path("dist/rpms/caasrel.repo")), "\ngpgcheck=1", "repo_gpgcheck=1")
}

func (team keyedTeam) dnf(args ...string) string {
	team.t.Helper()
	return succeed(team.t, dnf(team.t, team.site, team.root, args...))
}

func (team keyedTeam) installed() string {
	return strings.Join(strings.Fields(team.dnf("repoquery", "--installed", "--qf", "%{name}-%{release} ")), " ")
}

func TestBothKeysAreRotated(t *testing.T) {
	t.Parallel()
	v := startVault(t)
	old := newKeyPair(t, v, "old")
	next := newKeyPair(t, v, "next")
	for _, c := range []struct {
		name             string
		apart, immutable bool
	}{{"build", false, false}, {"publish", true, false}, {"build with immutable tags", false, true}, {"publish with immutable tags", true, true}} {
		t.Run(c.name, func(t *testing.T) {
			behind, _ := startRegistry(t)
			registry := behind
			if c.immutable {
				registry = serve(t, habitImmutable(rig.Forward(behind)))
			}
			prod := serve(t, habitImmutable(rig.Forward(behind))) + "/prod"
			team := newKeyedTeam(t, v, registry+"/dev", c.apart)
			first := team.recordOf(team.release("1", old))
			team.site.ok("promote", team.address("1"), "--to", prod, "--key", old.public)
			if !c.immutable {
				team.offer(old, team.address("1"))
				team.dnf("install", "deploy")
			}

			team.ok("bump", "deploy")
			rotated := team.release("2", next, "--key", old.public)
			second := team.recordOf(rotated)
			// stamp's script is not repeatable, so the same digest shows that it was not run.
			for i, rpm := range second.RPMs() {
				equal(t, rpm.Name+" is reused", rpm.Digest == first.RPMs()[i].Digest, rpm.Name != "deploy")
				equal(t, rpm.Name+" has the old key", rpm.SignedBy == first.RPMs()[i].SignedBy, rpm.Name != "deploy")
			}
			image := second.Images()[0]
			equal(t, "the image", image.Digest, first.Images()[0].Digest)
			succeed(t, cosignVerify(t, old.public, image.Reference))
			equal(t, "the image has the new key's signature", execute(t, cosignVerify(t, next.public, image.Reference)).code == 0, !c.immutable)
			equal(t, "it warns", strings.Contains(rotated.stderr, "keeps only its earlier signature"), c.immutable)

			team.site.ok("verify", team.address("1"), "--key", old.public, "--deep")
			team.site.ok("promote", team.address("2"), "--to", prod, "--key", old.public, "--key", next.public)
			team.site.ok("verify", "oci://"+prod+":2", "--key", old.public, "--key", next.public, "--deep")
			if c.immutable {
				t.Log("a bump gives the same content a digest of its own, which the new key can sign")
				team.ok("bump", "app")
				bumped := team.recordOf(team.release("3", next, "--key", old.public))
				succeed(t, cosignVerify(t, next.public, bumped.Images()[0].Reference))
				team.site.ok("promote", team.address("3"), "--to", prod, "--key", next.public)
				team.site.ok("verify", "oci://"+prod+":3", "--key", next.public)
				return
			}
			team.site.ok("verify", team.address("2"), "--key", next.public, "--deep")
			team.offer(next, team.address("1"), team.address("2"), "--key", old.public)
			team.dnf("install", "app", "deploy-1.0.0-2")
			equal(t, "installed", team.installed(), "app-1 deploy-2")
		})
	}
}

func TestStolenKeysAreDropped(t *testing.T) {
	t.Parallel()
	v := startVault(t)
	old := newKeyPair(t, v, "old")
	stolen := newKeyPair(t, v, "stolen")
	next := newKeyPair(t, v, "next")
	behind, _ := startRegistry(t)
	team := newKeyedTeam(t, v, serve(t, habitImmutable(rig.Forward(behind))), true)
	team.recordOf(team.release("1", old))
	team.ok("bump", "app")
	exposed := team.recordOf(team.release("2", stolen, "--key", old.public))
	team.offer(stolen, team.address("2"), "--key", old.public)
	team.dnf("install", "app", "stamp")
	thiefs := team.site.path("thiefs.rpm")
	write(t, thiefs, read(t, team.site.path("dist/rpms/"+exposed.RPMs()[0].FileName())))
	hostTrustsThief := func() bool {
		return execute(t, asRoot(t, "rpmkeys", "--root", team.root, "--checksig", thiefs)).code == 0
	}
	equal(t, "the host trusts the stolen key at first", hostTrustsThief(), true)

	revoking := []string{"--key", old.public, "--key", stolen.public, "--revoked", stolen.public, "--revoked", stolen.rpmPublic}
	refused := team.release("3", next, revoking...)
	equal(t, "exit code", refused.code, 1)
	var named []string
	for _, hint := range regexp.MustCompile("`caasrel bump (\\w+)`").FindAllStringSubmatch(refused.stderr, -1) {
		named = append(named, hint[1])
	}
	equal(t, "what needs a bump", strings.Join(named, " "), "app deploy")
	team.ok(append([]string{"bump"}, named...)...)
	clean := team.recordOf(team.release("3", next, revoking...))
	equal(t, "the record's keys", strings.Join(clean.RPMKeys(), ""), read(t, next.rpmPublic)+read(t, old.rpmPublic))
	if execute(t, cosignVerify(t, stolen.public, clean.Images()[0].Reference)).code == 0 {
		t.Error("the new image has the stolen key's signature")
	}
	contains(t, team.site.fails(append([]string{"verify", team.address("2")}, revoking...)...), "signed by a revoked key")
	team.offer(next, append(revoking, team.address("3"))...)
	equal(t, "the repository's keys", read(t, team.site.path("dist/rpms/RPM-GPG-KEY-caasrel")), strings.Join(clean.RPMKeys(), ""))

	// These are the manual's steps for a host.
	fingerprint := exposed.RPMs()[0].SignedBy
	succeed(t, asRoot(t, "rpm", "--root", team.root, "--erase", "--allmatches", "gpg-pubkey-"+strings.ToLower(fingerprint[len(fingerprint)-8:])))
	team.dnf("clean", "all")
	rings, err := fs.Glob(os.DirFS(team.root), "var/cache/dnf/*/pubring")
	must(t, err)
	equal(t, "dnf's own key rings, after a clean", len(rings), 1)
	must(t, os.RemoveAll(filepath.Join(team.root, rings[0])))
	team.dnf("upgrade")
	equal(t, "installed", team.installed(), "app-3 stamp-1")
	equal(t, "the host still trusts the stolen key", hostTrustsThief(), false)
}
