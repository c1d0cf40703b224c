//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// notRun are the commands that this test cannot run: .ci/run runs the make
// targets, TestInstallingCaasrel installs, a test of its own shares the pki folder, and there is no engine and no host.
var notRun = regexp.MustCompile(`(?m)^(make|CGO_ENABLED=0 go install|docker|sudo|ssh|ansible-playbook|ansible-vault|tar -cz pki|mkdir -m 700) .*$`)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// preamble gives a new workspace the test's mirror, which stands for the internet.
const preamble = `set -eux
caasrel() { command caasrel "$@"; if [ "$1" = init ]; then cp -R "$STOCK/." "$2"; fi; }
`

func TestTheManualsCommandsRun(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	ran := 0
	for _, page := range append(pages, "../README.md") {
		var script string
		text, _, _ := strings.Cut(read(t, page), theDay)
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			script += notRun.ReplaceAllString(block[1], "")
		}
		if strings.TrimSpace(script) == "" {
			continue
		}
		ran++
		t.Run(filepath.Base(page), func(t *testing.T) {
			if !strings.Contains(script, "smoke") {
				t.Parallel()
			}
			w := readersWorkspace(t, filepath.Base(page))
			registry, _ := startRegistry(t)
			script = strings.NewReplacer("registry.example.com", registry, "registry.site.example", registry+"/site",
				"localhost:5000", registry, "/srv/caas", t.TempDir()).Replace(script)
			cmd := judge(t, "bash", "-c", preamble+script)
			cmd.Dir, cmd.Env = w.dir, append(w.env, "STOCK="+inShared("stock"), "PATH="+inShared("bin")+":"+filepath.Dir(tool(t, "cosign")))
			succeed(t, cmd)
		})
	}
	if ran < 6 {
		t.Errorf("only %d pages have commands", ran)
	}
}

// readersWorkspace has what a page takes for granted, in a clone with a main branch.
func readersWorkspace(t *testing.T, page string) *workspace {
	w := stock(t)
	switch page {
	case "specs.md":
		w = newWorkspace(t, "")
		write(t, w.path("node-agent.spec"), read(t, testdata("packaging/node-agent.spec")))
	case "signing.md":
		w = newWorkspace(t, testdata("history"))
	case "releases.md":
		w = newWorkspace(t, testdata("history"))
		must(t, os.CopyFS(w.dir, os.DirFS(inShared("keys"))))
		w.env = append(w.env, "CAASREL_KEY=cosign.key", "CAASREL_RPM_KEY=rpm.asc")
	}
	write(t, w.path("hosts.yaml"), read(t, testdata("inventory/hosts.yaml")))
	write(t, w.path("daemonset.yaml"), "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: agent}\n")
	run(t, "git", "init", "-q", w.dir)
	for _, args := range []string{"config user.name Release", "config user.email release@example.com", "add .", "commit -qm Start", "update-ref refs/remotes/origin/main HEAD"} {
		run(t, "git", append([]string{"-C", w.dir}, strings.Fields(args)...)...)
	}
	return w
}
