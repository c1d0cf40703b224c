//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// manualBlock returns the first block of a language in the manual's section on Dockerfiles.
func manualBlock(t *testing.T, language string) string {
	t.Helper()
	_, section, _ := strings.Cut(read(t, "../docs/images.md"), "## From a Dockerfile")
	block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(section)
	if block == nil {
		t.Fatalf("images.md has no %s block", language)
	}
	return block[1]
}

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	out, err := rig.Output("go", args...)
	must(t, err)
	return strings.TrimSpace(out)
}

// agentWorkspace has the manual's spec and component.yaml as they stand, and a mirror for what they fetch.
func agentWorkspace(t *testing.T) *workspace {
	w := newWorkspace(t, testdata("dockerfile/agent"))
	write(t, w.path("agent.spec"), manualBlock(t, "spec"))
	write(t, w.path("component.yaml"), manualBlock(t, "yaml"))

	// The program's one dependency is one of caasrel's own, so the module cache has it.
	write(t, w.path("go.mod"), "module example.com/agent\n\ngo "+goCommand(t, "list", "-m", "-f", "{{.GoVersion}}")+
		"\n\nrequire "+goCommand(t, "list", "-m", "golang.org/x/sys")+"\n")
	write(t, w.path("go.sum"), read(t, "../go.sum"))
	w.env = append(w.env, "PATH="+inShared("bin")+":"+goCommand(t, "env", "GOROOT")+"/bin", "GOPROXY=off",
		"GOCACHE="+goCommand(t, "env", "GOCACHE"), "GOMODCACHE="+goCommand(t, "env", "GOMODCACHE"))
	run(t, "tar", "-czf", w.path("plugins.tgz"), "-C", testdata("dockerfile"), "plugin")

	mirror := t.TempDir()
	tool(t, "dpkg-deb")
	run(t, "bash", testdata("dockerfile/debian.sh"), mirror, tool(t, "umoci"), "pool/main/b/bzip2/bzip2_1.0.8-5+b1_"+runtime.GOARCH+".deb")
	write(t, w.path("caasrel.yaml"), "mirrors: {docker.io/library: "+mirror+", 'https://deb.debian.org/debian': "+mirror+"}\n")
	return w
}

func TestTheManualsDockerfile(t *testing.T) {
	t.Parallel()
	w := agentWorkspace(t)
	registry, _ := startRegistry(t)
	w.pushTo(registry)
	record := w.build()
	reference := registry + "/agent:1.0.0-1"

	t.Run("runc", func(t *testing.T) {
		layout := filepath.Join(t.TempDir(), "oci") + ":agent"
		run(t, "skopeo", "--insecure-policy", "copy", "--src-tls-verify=false", "docker://"+reference, "oci:"+layout)
		c := unpackContainer(t, layout)
		contains(t, c.run(t).all(), "user 1000 listens on 80")
		// A copy has no capability, which shows that the runtime grants none by itself.
		copied := c.run(t, "/bin/sh", "-c", "cp /usr/bin/agent /var/lib/agent/copy && /var/lib/agent/copy")
		contains(t, copied.all(), "bind: permission denied")
		// bzcat is a hard link in the package.
		equal(t, "the package at work", c.run(t, "/bin/sh", "-c", "bzip2 </opt/agent/plugins/plugin | bzcat").all(), "a plugin\n")

		inImage, _, _ := strings.Cut(c.run(t, "sha256sum", "/usr/bin/agent").all(), " ")
		contains(t, run(t, "rpm", "-qp", "--qf", "[%{FILEDIGESTS} %{FILENAMES}\n]", w.path("dist/"+record.RPMs()[0].File)), inImage+" /usr/bin/agent")
	})

	t.Run("syft", func(t *testing.T) {
		ours := attestedPackages(t, w, reference)
		syft := judge(t, "syft", "scan", "--quiet", "--output", "spdx-json", "registry:"+reference)
		syft.Env = append(syft.Env, "SYFT_CHECK_FOR_APP_UPDATE=false", "SYFT_REGISTRY_INSECURE_USE_HTTP=true")
		theirs := decode[spdxPackages](t, succeed(t, syft)).purls()
		contains(t, strings.Join(theirs, "\n"), "pkg:deb/debian/libc6@", "pkg:golang/golang.org/x/sys@", "pkg:golang/stdlib@")
		for _, purl := range theirs {
			if !strings.HasPrefix(purl, "pkg:deb/") && !strings.HasPrefix(purl, "pkg:golang/") {
				continue
			}
			// syft knows no version of the program's own module.
			if !strings.Contains(purl, "@") {
				purl += "@"
			} else {
				purl += "\n"
			}
			contains(t, strings.Join(ours, "\n")+"\n", purl)
		}
		contains(t, strings.Join(ours, "\n"), "pkg:deb/debian/bzip2@")
	})
}

type spdxPackages struct {
	Packages []struct {
		ExternalRefs []struct{ ReferenceType, ReferenceLocator string }
	}
}

// purls returns the package URLs, in one spelling and without their qualifiers.
func (s spdxPackages) purls() (all []string) {
	for _, pkg := range s.Packages {
		for _, ref := range pkg.ExternalRefs {
			if ref.ReferenceType == "purl" {
				purl, _, _ := strings.Cut(ref.ReferenceLocator, "?")
				all = append(all, strings.NewReplacer("%2B", "+", "%3A", ":", "%7E", "~", "stdlib@go", "stdlib@").Replace(purl))
			}
		}
	}
	return all
}

func attestedPackages(t *testing.T, w *workspace, reference string) []string {
	envelope := run(t, "cosign", "verify-attestation", "--insecure-ignore-tlog", "--key", w.path("dist/cosign.pub"), "--type", "spdxjson", reference)
	statement := decode[struct{ Payload []byte }](t, envelope).Payload
	return decode[struct{ Predicate spdxPackages }](t, string(statement)).Predicate.purls()
}

// container is a bundle for runc. A user other than root needs real root, not a namespace's.
type container struct {
	dir     string
	config  map[string]json.RawMessage
	process containerProcess
}

type containerProcess struct {
	User         json.RawMessage     `json:"user"`
	Args         []string            `json:"args"`
	Env          []string            `json:"env"`
	Cwd          string              `json:"cwd"`
	Capabilities map[string][]string `json:"capabilities"`
}

func withSudo(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	if os.Getuid() == 0 {
		return judge(t, name, args...)
	}
	if judge(t, "sudo", "-n", "true").Run() != nil {
		missing(t, "sudo without a password")
	}
	return judge(t, "sudo", append([]string{"-n", tool(t, name)}, args...)...)
}

func unpackContainer(t *testing.T, image string) container {
	c := container{dir: t.TempDir()}
	unpacked := filepath.Join(c.dir, "unpacked")
	unpack := withSudo(t, "umoci", "unpack", "--image", image, unpacked)
	t.Cleanup(func() { succeed(t, withSudo(t, "rm", "-rf", unpacked, filepath.Join(c.dir, "state"))) })
	succeed(t, unpack)
	c.config = decode[map[string]json.RawMessage](t, succeed(t, withSudo(t, "cat", unpacked+"/config.json")))
	c.config["root"] = json.RawMessage(`{"path": "unpacked/rootfs"}`)
	c.process = decode[containerProcess](t, string(c.config["process"]))
	c.process.Capabilities = map[string][]string{"bounding": {"CAP_NET_BIND_SERVICE"}}
	return c
}

// run runs a command, or else the image's own, in a network of its own.
func (c container) run(t *testing.T, args ...string) outcome {
	t.Helper()
	if args != nil {
		c.process.Args = args
	}
	process, err := json.Marshal(c.process)
	must(t, err)
	c.config["process"] = process
	config, err := json.Marshal(c.config)
	must(t, err)
	write(t, filepath.Join(c.dir, "config.json"), string(config))
	return execute(t, withSudo(t, "runc", "--root", filepath.Join(c.dir, "state"), "run", "--bundle", c.dir, filepath.Base(shared)))
}
