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
)

// release is the stock workspace with an etcd mode, and one more flag for the API server.
type release struct {
	name, etcdMode, flag string
	// earlierRoles are those of 716c138, and earlierPrograms are Kubernetes 1.33 and etcd 3.4.
	earlierRoles, earlierPrograms bool
}

var (
	withEarlierRoles    = release{name: "1", etcdMode: "proxy", earlierRoles: true, earlierPrograms: true}
	withEarlierPrograms = release{name: "2", etcdMode: "proxy", flag: "--event-ttl=30m", earlierPrograms: true}
	first               = release{name: "3", etcdMode: "proxy", flag: "--event-ttl=1h"}
	second              = release{name: "4", etcdMode: "proxy", flag: "--event-ttl=2h"}
	inServerMode        = release{name: "5", etcdMode: "server", flag: "--event-ttl=3h"}
	// Only a host can tell that the file is missing.
	broken = release{name: "6", etcdMode: "proxy", flag: "--token-auth-file=/etc/kubernetes/ssl/missing.csv"}
)

// releases are those of this run, in the order in which they are made.
func releases() []release {
	if *years {
		return []release{withEarlierRoles, withEarlierPrograms, second, inServerMode, broken}
	}
	return []release{first, second}
}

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
	if releases()[0].earlierRoles {
		run(t, "tar", "--extract", "--file", at("716c138.tar.xz"), "--directory", workDir, "stock")
		must(t, os.Rename(at("stock"), at("workspace")))
	} else {
		run(t, at("caasrel"), "init", at("workspace"))
	}
	releases()[0].usePrograms(t)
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
	index := slices.Index(releases(), r)
	values := []string{"--set", "etcd.mode=" + r.etcdMode, "--set", "networking=" + *network}
	var previous release
	if index > 0 {
		previous = releases()[index-1]
		previous.publish(t)
	}
	began := time.Now()
	if previous.earlierRoles {
		caasrel(t, "init", "--update")
		makePKI(t)
	}
	if previous.earlierPrograms && !r.earlierPrograms {
		r.usePrograms(t)
	}
	setFlag(t, previous.flag, r.flag)
	if index > 0 {
		caasrel(t, append([]string{"bump", "kubernetes", "etcd"}, values...)...)
	}
	signing := []string{"--rpm-key", at("keys/rpm.asc"), "--ca-file", at("registry/ca.pem")}
	caasrel(t, slices.Concat([]string{"build", "--rpm", "--image", "--name", r.name, "--out", at("dist", r.name),
		"--registry", registry, "--key", at("keys/cosign.key")}, values, signing)...)
	repo := []string{"repo", "--out", at("yum"), "--url", repositoryURL, "--key", at("keys/cosign.pub")}
	for _, published := range releases()[:index+1] {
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

// setFlag puts a flag first among the API server's, in place of an earlier one.
func setFlag(t *testing.T, earlier, flag string) {
	list := func(flag string) string {
		if flag == "" {
			return "\napiserver_params:\n"
		}
		return fmt.Sprintf("\napiserver_params:\n  - %q\n", flag)
	}
	before, after, found := strings.Cut(read(t, at(masterDefaults)), list(earlier))
	if !found {
		t.Fatalf("%s lacks %q", masterDefaults, list(earlier))
	}
	write(t, at(masterDefaults), before+list(flag)+after)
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
	// Debian's rpm says what the C library provides.
	required := run(t, "sh", "-c", `ls "$0"/lib/*/libc.so.6 "$0"/lib/*/libdl.so.2 "$0"/lib/*/libpthread.so.0 "$0"/lib/*/libresolv.so.2 "$0"/lib/*/ld-linux* | /usr/lib/rpm/elfdeps --provides`, debianRoot)
	required += "rtld(GNU_HASH)\n"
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
