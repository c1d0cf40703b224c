//go:build hosts

package hosts

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/rpmpack"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// release is the stock workspace with an etcd mode, and one more flag for the API server.
type release struct{ name, etcdMode, flag string }

var (
	releaseA = release{"A", "proxy", "--event-ttl=1h"}
	releaseB = release{"B", "proxy", "--event-ttl=2h"}
	releaseC = release{"C", "server", "--event-ttl=3h"}
	// Only a host can tell that the file is missing.
	releaseD = release{"D", "proxy", "--token-auth-file=/etc/kubernetes/ssl/missing.csv"}

	releases = []release{releaseA, releaseB, releaseC, releaseD}
)

const masterDefaults = "workspace/components/kubernetes/ansible/roles/kube_master/defaults/main.yaml.in"

func caasrel(t *testing.T, args ...string) {
	t.Helper()
	run(t, at("caasrel"), append([]string{"-C", at("workspace")}, args...)...)
}

func makeWorkspace(t *testing.T) {
	must(t, os.Mkdir(at("tmp"), 0o700))
	t.Setenv("TMPDIR", at("tmp"))
	t.Setenv("XDG_CACHE_HOME", at("cache"))
	t.Setenv("COSIGN_PASSWORD", "test")
	t.Setenv("CAASREL_RPM_PASSWORD", "test")
	_, err := rig.Stock(at("caasrel"), at("workspace"), at("mirror"))
	must(t, err)
	fillMirror(t)
	caasrel(t, "keygen", "--out", at("keys"))
}

func makePKI(t *testing.T) {
	caasrel(t, "pki", "-i", at("hosts.yaml"), "--out", at("pki"), "--set", "etcd.mode=proxy")
}

// root is where the release's RPMs are installed for Ansible.
func (r release) root() string { return at("releases", r.name) }

// publish builds the releases up to this one, and makes a repository of them.
func (r release) publish(t *testing.T) {
	if _, err := os.Stat(r.root()); err == nil {
		return
	}
	index := slices.Index(releases, r)
	old := "\napiserver_params:\n"
	if index > 0 {
		releases[index-1].publish(t)
		old += fmt.Sprintf("  - %q\n", releases[index-1].flag)
	}
	began := time.Now()
	before, after, found := strings.Cut(read(t, at(masterDefaults)), old)
	if !found {
		t.Fatalf("%s lacks %q", masterDefaults, old)
	}
	write(t, at(masterDefaults), fmt.Sprintf("%s\napiserver_params:\n  - %q\n%s", before, r.flag, after))

	networking := "none"
	if *flannel != "" {
		networking = "flannel"
	}
	values := []string{"--set", "etcd.mode=" + r.etcdMode, "--set", "networking=" + networking}
	if index > 0 {
		caasrel(t, append([]string{"bump", "kubernetes", "etcd"}, values...)...)
	}
	signing := []string{"--rpm-key", at("keys/rpm.asc"), "--ca-file", at("registry/ca.pem")}
	caasrel(t, slices.Concat([]string{"build", "--rpm", "--image", "--name", r.name, "--out", at("dist", r.name),
		"--registry", registry, "--key", at("keys/cosign.key")}, values, signing)...)
	repo := []string{"repo", "--out", at("yum"), "--url", repositoryURL, "--key", at("keys/cosign.pub")}
	for _, published := range releases[:index+1] {
		repo = append(repo, "oci://"+registry+":"+published.name)
	}
	caasrel(t, append(repo, signing...)...)
	// The repository has no TLS, so hosts do not fetch its keys.
	for _, h := range allHosts {
		write(t, h.file("/etc/pki/rpm-gpg/RPM-GPG-KEY-caasrel"), read(t, at("yum", "RPM-GPG-KEY-caasrel")))
	}
	run(t, "rpm", append([]string{"--install", "--nodeps", "--noscripts", "--root", r.root()}, r.rpms(t, "*")...)...)
	t.Logf("published release %s in %s", r.name, time.Since(began).Round(time.Second))
}

// rpms returns the release's packages whose file names match a pattern.
func (r release) rpms(t *testing.T, pattern string) []string {
	t.Helper()
	files := strings.Fields(run(t, "find", at("dist", r.name), "-name", pattern+".rpm", "!", "-name", "*.src.rpm"))
	if len(files) == 0 {
		t.Fatalf("release %s has no %s.rpm", r.name, pattern)
	}
	return files
}

// provideBase tells the hosts' RPM database of the shell and the C library, which dpkg installed.
func provideBase(t *testing.T) {
	base := rpmpack.RPMMetaData{Name: "debian-base", Version: "1", Release: "1", Arch: "noarch"}
	provided := []string{"/bin/sh"}
	required := run(t, "rpm", append([]string{"--query", "--requires", "--package"}, releaseA.rpms(t, "*")...)...)
	provided = append(provided, regexp.MustCompile(`(?m)^(lib(c|dl|pthread|resolv)\.so|ld-linux|rtld)\S*`).FindAllString(required, -1)...)
	for _, name := range provided {
		base.Provides = append(base.Provides, &rpmpack.Relation{Name: name})
	}
	rpm, err := rpmpack.NewRPM(base)
	must(t, err)
	var data strings.Builder
	must(t, rpm.Write(&data))
	for _, h := range allHosts {
		write(t, h.file("/root/base.rpm"), data.String())
		h.run(t, "rpm --install /root/base.rpm")
	}
}
