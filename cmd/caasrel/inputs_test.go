package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/store"
)

// run returns the output of a command in the workspace, and whether it succeeded.
func (c *cacheTrial) run(args ...string) (string, bool) {
	cmd := exec.CommandContext(c.Context(), args[0], args[1:]...)
	cmd.Dir = c.dir + "/ws"
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.dir, "CAASREL_CACHE=" + c.dir + "/cache"}, c.env...)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

// want runs a line of shell, which must end as ok says, and print the text.
func (c *cacheTrial) want(ok bool, line, text string) {
	c.Helper()
	if out, succeeded := c.run("sh", "-ec", line); succeeded != ok || !strings.Contains(out, text) || strings.Contains(out, "hush") {
		c.Fatalf("%s: want success %t, %q and no secret; got\n%s", line, ok, text, out)
	}
}

// registry starts one, and returns the flags that publish there.
func (c *cacheTrial) registry() string {
	address, stop, err := images.Serve(c.dir + "/registry")
	c.check(err)
	c.Cleanup(stop)
	return " --no-sign --registry " + address + "/caas"
}

func newTrial(t *testing.T) *cacheTrial {
	t.Parallel()
	c := &cacheTrial{T: t, dir: t.TempDir()}
	c.write(".gitconfig", "[user]\nname = t\nemail = t@example.com\n")
	c.write("ws/caasrel.yaml", "version: 1\n")
	return c
}

const trialPreamble = "Name: a\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\nBuildArch: noarch\n%global _binary_payload w.ufdio\n"

func TestURLsThatDifferInAHiddenPartAreTwoSources(t *testing.T) {
	c := newTrial(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, "content of "+req.URL.Query().Get("key"))
	}))
	defer server.Close()
	c.write("ws/a.spec", trialPreamble+"Source0: "+server.URL+"/?key=one&token=%{getenv:T}#/a\nSource1: "+server.URL+"/?key=%{getenv:F}&token=%{getenv:T}#/b\n"+
		"%description\n%install\ncat %{SOURCE0} %{SOURCE1} >%{buildroot}/f\n%files\n/f\n")
	c.env = []string{"T=hush-first", "F=two"}
	push := c.registry()
	c.want(true, "caasrel build"+push+"; grep -ao 'content of onecontent of ...' dist/rpms/*; cat caasrel.lock dist/release.json; caasrel plan", "onecontent of two")
	c.want(true, "cp caasrel.lock ../lock; caasrel build --locked --offline", "")
	if requests.Load() != 2 {
		t.Errorf("two sources took %d requests", requests.Load())
	}

	// A new token needs neither a new lock nor a bump. Another file does.
	c.want(true, "T=hush-second caasrel build --locked"+push+"; T=hush-third caasrel build"+push+"; cmp caasrel.lock ../lock", "")
	c.want(false, "F=six caasrel build --locked", "wrong checksum")
	c.want(false, "F=six caasrel lock --update; F=six caasrel build"+push, "already published")
	c.want(true, "rm -rf dist releases; F=six caasrel build; grep -ao 'content of six' dist/rpms/*", "content of six")

	// A lock with no sums holds for the content that it pins, and for no other.
	c.write("ws/caasrel.lock", fmt.Sprintf("version: 1\nfiles:\n  %s/?key=&token=: %s\n", server.URL, store.Digest([]byte("content of one"))))
	c.want(true, "rm -rf dist releases; export F=one; caasrel build --locked --offline; caasrel build --locked", "")
	c.want(false, "rm -rf dist releases; caasrel build", "wrong checksum")
	c.want(false, "caasrel build --offline", "--offline forbids")
	c.want(true, "F=one caasrel lock; grep -c 'token=' caasrel.lock; grep hidden- caasrel.lock", "1\n")
}

func TestALockedSourceStaysPinnedWhenItsTokenChanges(t *testing.T) {
	c := newTrial(t)
	server := httptest.NewServer(http.FileServer(http.Dir(c.dir + "/served")))
	defer server.Close()
	spec := trialPreamble + "Source0: " + server.URL + "/tool%{getenv:Q}#/tool\n%description\n%install\ncp %{SOURCE0} %{buildroot}/f\n%files\n/f\n"
	c.write("ws/components/a/a.spec", spec)
	c.write("ws/components/b/b.spec", strings.Replace(trialPreamble, "Name: a", "Name: b", 1)+"%description\n%files\n")
	c.write("served/tool", "good")
	c.want(true, "Q='?token=hush-first&Expires=1' caasrel lock; cp caasrel.lock ../lock", "")
	c.want(true, "Q='?token=hush-second&Expires=2' caasrel build --locked", "")
	c.write("served/tool", "other")
	for _, query := range []string{"?token=hush-third&Expires=1", "?token=hush-third&Expires=3", "?token=", ""} {
		c.want(false, "Q='"+query+"' caasrel build --out ../out", "wrong checksum")
		c.want(false, "Q='"+query+"' caasrel lock", "wrong checksum")
	}
	c.want(true, "cmp caasrel.lock ../lock; Q='?token=hush-third' caasrel lock --update a; Q='?token=hush-fourth' caasrel build --out ../out", "")
	c.write("served/tool", "good")
	c.want(false, "Q='?token=hush-fifth' caasrel build --out ../back", "wrong checksum")

	// A further URL is a new source, as long as the pinned one is still in use.
	c.write("ws/components/b/b.spec", strings.NewReplacer("Name: a", "Name: b", "%{getenv:Q}", "?token=hush-b").Replace(spec))
	c.want(true, "Q='?token=hush-third' caasrel lock; grep -c hidden- caasrel.lock", "2\n")
}

func TestTheLockKeepsThePinsOfEveryDistribution(t *testing.T) {
	c := newTrial(t)
	c.write("ws/caasrel.yaml", "dists: [el9, el10]\nmirrors: {'https://example.invalid': ../served}\n")
	c.write("ws/a.spec", trialPreamble+"Source0: https://example.invalid/tool%{?dist}\n%description\n%files\n")
	c.write("served/tool.el9", "nine")
	c.write("served/tool.el10", "ten")
	c.want(true, "caasrel lock", "pins 2 files")
	c.want(true, "caasrel lock --dist el9", "pins 2 files")
}

const packsItsFolder = trialPreamble + "Source0: a-1.tar.gz\n%description\n%prep\n%setup -q\n%install\ncp -a . %{buildroot}/opt\n"

func TestWhatGitIgnoresStaysOutAndWhatItTracksStaysIn(t *testing.T) {
	for name, layout := range map[string]string{
		"a repository in the component": "mkdir -p components; mv ../a components/a; cd components/a/data; git init -q",
		"the component as a repository": "mkdir -p components; mv ../a components/a; cd components/a; git init -q",
		"a link within the workspace":   "mkdir -p components shared; mv ../a shared/a; ln -s ../shared/a components/a",
		"a link to another repository":  "mkdir -p components; ln -s ../../a components/a; cd ../a; git init -q",
	} {
		t.Run(name, func(t *testing.T) {
			c := newTrial(t)
			c.write("a/a.spec", packsItsFolder+"%files\n/opt\n")
			c.write("a/data/.gitignore", "*.env\n")
			c.write("a/data/local.env", "hush")
			c.write("a/data/tracked.env", "")
			c.want(true, "git init -q; "+layout+"; git add -f $(find . -name tracked.env)", "")
			c.want(true, "caasrel build; grep -ao '[a-z]*[.]env' dist/rpms/*; grep -ao hush dist/rpms/* || :", "tracked.env")
		})
	}
}

func TestAForgottenBumpIsSeenBehindLinksAndInLateMacros(t *testing.T) {
	c := newTrial(t)
	c.write("ws/components/a/a.spec", strings.Replace(packsItsFolder, "%description", "Source1: f\n%description", 1)+"%files -f list\n")
	c.write("ws/components/a/list", "%attr(-,%{owner},-) /opt\n")
	c.write("ws/caasrel.yaml", "macros: {owner: one, unused: one}\n")
	c.want(true, "echo 1 >one; echo 2 >two; ln -s one middle; ln -s ../../middle components/a/f; git init -q; git add .; git commit -qm 1", "")
	c.want(false, "ln -sf two middle; caasrel check --base HEAD", "components/a/f")
	push := c.registry()
	c.want(true, "git checkout -q .; caasrel build"+push, "")
	c.want(false, "echo 3 >one; caasrel build"+push, "already published")
	c.want(true, "git checkout -q .", "")
	c.write("ws/caasrel.yaml", "macros: {owner: one, unused: two}\n")
	c.want(true, "caasrel check --base HEAD", "")
	c.write("ws/caasrel.yaml", "macros: {owner: two, unused: one}\n")
	c.want(false, "caasrel check --base HEAD", "macro owner")
	c.want(false, "caasrel build"+push, "already published")
}
