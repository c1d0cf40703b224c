package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// asContainer runs a command where no further user namespace may be made, and with no capability.
// The limit belongs to the new namespace, and not to the machine.
const asContainer = `unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --bounding-set=-all --inh-caps=-all "$@"' sh `

// sandboxSetting is a way in which caasrel is run. start goes before each command.
type sandboxSetting struct{ name, start, kind string }

// inEachSetting runs a test as the caller, as another user if the caller is root, and as in a container.
func inEachSetting(t *testing.T, test func(*cacheTrial, sandboxSetting)) {
	settings := []sandboxSetting{{"the caller", "", "namespaces"}, {"a container", asContainer, "landlock"}}
	if os.Geteuid() == 0 {
		settings = append(settings, sandboxSetting{"a plain user", "setpriv --reuid=65534 --regid=65534 --clear-groups ", "namespaces"})
	} else {
		settings = append(settings, sandboxSetting{"root", "unshare -Ur ", "namespaces"})
	}
	t.Parallel()
	for _, setting := range settings {
		t.Run(setting.name, func(t *testing.T) {
			if out, err := exec.Command("sh", "-c", setting.start+"unshare -V").CombinedOutput(); err != nil && os.Getenv("CI") == "" {
				t.Skipf("%v: %s", err, out)
			}
			t.Parallel()
			// Another user cannot enter a folder of TempDir, nor the one that has the program.
			dir, err := os.MkdirTemp("", "caasrel-sandbox")
			c := &cacheTrial{T: t, dir: dir}
			c.check(err)
			t.Cleanup(func() { _ = exec.Command("sh", "-c", `chmod -R u+w "$0"; rm -rf "$0"`, dir).Run() })
			c.write("ws/caasrel.yaml", "version: 1\n")
			c.want(true, `mkdir ../bin; ln -L "$(command -v caasrel)" ../bin || cp "$(command -v caasrel)" ../bin`, "")
			c.env = []string{"PATH=" + dir + "/bin:/usr/bin:/bin", "COSIGN_PASSWORD=hush", "GOCOVERDIR=" + dir}
			test(c, setting)
		})
	}
}

// spec writes a package of the file /f, and opens all files to the user who builds it.
func (c *cacheTrial) spec(preamble, scripts string) {
	c.write("ws/a.spec", trialPreamble+preamble+"\n%description\n%install\nF=%{buildroot}/f; touch $F\n"+scripts+"\n%files\n/f\n")
	c.want(true, "chmod -R a+rwX ..", "")
}

func TestASpecGetsNoKeyAndWritesNowhereElse(t *testing.T) {
	inEachSetting(t, func(c *cacheTrial, s sandboxSetting) {
		c.write("ws/cosign.key", "hush PRIVATE KEY")
		c.write("ws/VERSION", "tracked")
		c.write("ws/.gitignore", "*.env\ndist\n")
		c.write("ws/local.env", "hush")
		c.write("out/notes", "mine")
		build := s.start + "caasrel build --rpm"
		c.spec("", fmt.Sprintf("exec 2>/dev/null\ncat %[1]s/ws/cosign.key %[1]s/ws/local.env /proc/*/environ >$F || :\necho $COSIGN_PASSWORD >>$F\necho changed >@OUT@/notes || :", c.dir))
		c.want(true, build+"; cat ../out/notes; ! grep -a hush dist/rpms/*", "mine")
		c.want(true, "grep '\"sandbox\"' dist/release.json", s.kind)

		c.want(true, "git init -q; git add VERSION; git -c user.name=t -c user.email=t@example.com commit -qm first", "")
		c.spec("", "echo %(cat VERSION; :)+%(git log -1 --format=%%s) >$F")
		c.want(true, build+"; grep -ao 'tracked+first' dist/rpms/*", "tracked+first")
		for _, refused := range []struct{ preamble, script, text string }{
			{"", "echo %(cat cosign.key 2>/dev/null) >$F", "a spec never gets the keys"},
			{"", "echo %(cat *.env 2>/dev/null) >$F", "sandbox: {read: [local.env]}"},
			{"", "echo %(cat ~/out/notes || :) >$F", "sandbox: {read: ["},
			{"", "echo %(git config user.name) >$F", "your git settings"},
			{"", "echo $(cat @OUT@/notes 2>/dev/null) >$F", "sandbox: {read: ["},
			{"", "if [ -f @OUT@/notes ]; then echo >$F; fi", "sandbox: {read: ["},
			{"", "cp @OUT@/notes $F", "sandbox: {read: ["},
			{"", "echo changed >@OUT@/notes", "which the sandbox denies"},
			{"", "cp %{_sourcedir}/cosign.key $F", "may hold a signing key"},
			{"Source1: cosign.key", "cp %{SOURCE1} $F", "may hold a signing key"},
			{"%include /proc/self/environ", "", "may hold a signing key"},
			{"", "%post -f " + c.dir + "/ws/cosign.key", "leads out of the build's folder"},
		} {
			c.spec(refused.preamble, refused.script)
			c.want(false, build, refused.text)
		}

		c.write("ws/component.yaml", "sandbox: {read: [.]}\n")
		c.spec("", fmt.Sprintf("cat %s/ws/* >$F 2>/dev/null || :", c.dir))
		c.want(true, build+"; ! grep -a hush dist/rpms/*; grep -ao tracked dist/rpms/*", "tracked")
	})
}

func TestTheNetworkAndTheBareMachineMustBeAskedFor(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "fetched") }))
	t.Cleanup(server.Close)
	address := strings.Replace(strings.TrimPrefix(server.URL, "http://"), ":", "/", 1)
	fetch := "{ printf 'GET / HTTP/1.0\\n\\n' >&0; tail -c 7; } <>/dev/tcp/" + address
	inEachSetting(t, func(c *cacheTrial, s sandboxSetting) {
		build := s.start + "caasrel build --rpm"
		c.write("ws/fetch", fetch)
		c.spec("Source1: fetch", "echo %(bash fetch 2>/dev/null) >$F")
		c.want(false, build, "sandbox: {network: true}")
		c.spec("Source1: fetch", "bash %{SOURCE1} >$F")
		c.want(false, build, "sandbox: {network: true}")
		c.want(true, build+" --no-sandbox; grep -A1 '\"sandbox\"' dist/release.json", `"none"`)
		c.write("ws/component.yaml", "sandbox: {network: true}\n")
		c.want(true, build+"; grep -aq fetched dist/rpms/*; grep network dist/release.json", "true")
		c.write("ws/component.yaml", "sandbox: false\n")
		c.want(true, build+"; grep '\"sandbox\"' dist/release.json", `"none"`)
	})
}

func TestAToolchainOnPathWorksAndKeepsItsCache(t *testing.T) {
	inEachSetting(t, func(c *cacheTrial, s sandboxSetting) {
		c.write("sdk/bin/compile", "#!/bin/sh\necho >>$XDG_CACHE_HOME/runs\necho $(cat $(dirname $(readlink -f $0))/../lib/name) $(wc -l <$XDG_CACHE_HOME/runs)\n")
		c.write("sdk/lib/name", "compiled")
		c.write("sdk/.env", "hush")
		c.link("bin/compile", c.dir+"/sdk/bin/compile")
		c.spec("", "cp $RPM_BUILD_DIR/out $F\n%build\ncompile >out; ! grep -s hush "+c.dir+"/sdk/.env >>out; git init -q")
		build := s.start + "caasrel build --rpm; grep -ao 'compiled .' dist/rpms/*"
		c.want(true, build, "compiled 1")
		c.want(true, "rm -r dist; "+build, "compiled 2")
		c.want(true, s.start+"caasrel cache prune; rm -r dist; "+build, "compiled 1")
	})
}

func TestACommandReadsTheRepositoryAroundTheWorkspace(t *testing.T) {
	c := newTrial(t)
	c.write("ws/TOP", "tracked")
	c.write("ws/sub/pki/ca.crt", "public")
	c.write("ws/sub/a.spec", trialPreamble+"%description\n%(cat ../TOP)+%(git rev-list --count HEAD)+%(git status --porcelain | wc -l)\n%files\n")
	c.want(true, "rm caasrel.yaml; git init -q; git add .; git commit -qm 1; git clone -q --shared . ../clone", "")
	c.want(true, "cd ../clone/sub; caasrel build --rpm --out ../../out; grep -ao 'tracked+1+0' ../../out/rpms/*", "tracked+1+0")
	c.want(false, "cd sub; echo >>a.spec; caasrel check --base HEAD", "forgotten-bump")
}
