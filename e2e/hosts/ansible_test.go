//go:build hosts

package hosts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// The two ends of the versions that the roles support. The oldest is Debian's.
var (
	oldestAnsible = "ansible-playbook"
	newestAnsible = inTools("ansible/bin/ansible-playbook")
)

// ansible is the one that the present scenario uses.
var ansible string

func configureAnsible(t *testing.T) {
	values := map[string]string{"dir": workDir, "registry": registry, "username": username, "password": password, "repository": repositoryURL}
	write(t, at("hosts.yaml"), fill(t, "hosts.yaml", values))
	write(t, at("ansible.cfg"), fill(t, "ansible.cfg", values))
	write(t, at("ansible.log"), "")
}

func ansibleEnv(root string) []string {
	return []string{"ANSIBLE_CONFIG=" + at("ansible.cfg"), "ANSIBLE_HOME=" + at("ansible"), "LC_ALL=C.UTF-8",
		"ANSIBLE_ROLES_PATH=" + root + "/etc/ansible/roles"}
}

func (r release) play(t *testing.T, args ...string) (string, error) {
	t.Helper()
	return r.playbook(t, "site.yaml", args...)
}

// playbook runs one of the release's playbooks, and returns what it added to the log.
// It shows results and differences, since a password must not be in those either.
func (r release) playbook(t *testing.T, name string, args ...string) (string, error) {
	t.Helper()
	earlier := len(read(t, at("ansible.log")))
	log, err := os.OpenFile(at("ansible.log"), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer log.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 25*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, ansible, append([]string{"-v", "--diff", r.root() + "/usr/share/caas/" + name}, args...)...)
	cmd.Env = append(os.Environ(), ansibleEnv(r.root())...)
	cmd.Stdout = log
	cmd.Stderr = log
	began := time.Now()
	err = cmd.Run()
	t.Logf("%s of release %s took %s", name, r.name, time.Since(began).Round(time.Second))
	must(t, ctx.Err())
	return read(t, at("ansible.log"))[earlier:], err
}

// recap returns one count of a host from the end of a play, such as "changed".
func recap(t *testing.T, output string, h host, count string) string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^` + h.name + ` +: .*\b` + count + `=(\d+)`).FindStringSubmatch(output)
	if match == nil {
		t.Fatalf("the recap lacks %s", h.name)
	}
	return match[1]
}

// explain prints the logs that tell why a scenario failed.
func explain() {
	show := func(title, text string, lines int) { fmt.Printf("\n===== %s\n%s", title, tail(text, lines)) }
	for _, h := range allHosts {
		console, _ := os.ReadFile(at("hosts", h.name, "console.log"))
		show(h.name+": console", string(console), 10)
		journal, err := h.try("journalctl --no-pager --lines 25 --unit kubelet --unit containerd --unit haproxy --unit caas-balancer")
		if err != nil {
			journal = err.Error()
		}
		show(h.name+": journal", journal, 25)
		containers, _ := filepath.Glob(h.file("/var/log/pods/*/*"))
		for _, container := range containers {
			newest, _ := try("sh", "-c", `cd "$0" && tail -n 8 "$(ls -t | head -n 1)"`, container)
			show(h.name+": "+strings.TrimPrefix(container, h.file("/var/log/pods")), newest, 8)
		}
	}
	log, _ := os.ReadFile(at("ansible.log"))
	show("Ansible", string(log), 50)
}

// hold leaves everything up, with scripts to look into it, until the outer process ends the namespaces.
func hold(t *testing.T) {
	for name, command := range map[string]string{
		"on":      "runc --root " + at("runc") + " exec",
		"kubectl": rig.Binary("kubectl") + " " + strings.Join(kubectlFlags(), " "),
		"play": fmt.Sprintf(`sh -c 'root=%s/$0; exec env %s ansible-playbook $root/usr/share/caas/site.yaml "$@"'`,
			at("releases"), strings.Join(ansibleEnv("$root"), " ")),
	} {
		must(t, os.WriteFile(at(name), fmt.Appendf(nil, "#!/bin/sh\nexec %s %s \"$@\"\n", at("run"), command), 0o755))
	}
	fmt.Printf(`
The hosts stay up until you interrupt this, or end process %[2]s.
  %[1]s/on m1 COMMAND     runs on a host
  %[1]s/run COMMAND       runs on the hosts' network
  %[1]s/kubectl ARGS
  %[1]s/play 3 [ARGS]     runs the playbook of the release with that name
Edit a release's roles in %[1]s/releases/3/etc/ansible/roles.
`, workDir, os.Getenv("CAASREL_HOSTS_PID"))
	time.Sleep(24 * time.Hour)
}
