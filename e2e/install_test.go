//go:build e2e && install

package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/caasrel/caasrel"

// checkout returns a repository with the working tree's files as its one commit.
func checkout(t *testing.T) string {
	dir := t.TempDir()
	run(t, "sh", "-ec", `cd ..; tar -cf - go.mod go.sum Makefile cmd components images internal packaging pipeline releases spec | tar -xf - -C "$1"
		cd "$1"; git init -q; git add .; git -c user.name=Release -c user.email=release@example.com commit -qm Release; git tag v0.1.0`, "sh", dir)
	return dir
}

// firstSteps runs a binary as a new user would, far from the checkout.
func firstSteps(t *testing.T, binary string) {
	t.Helper()
	w := stock(t)
	config := read(t, w.path("caasrel.yaml"))
	use := func(args ...string) string {
		cmd := w.command(args...)
		cmd.Path = binary
		return succeed(t, cmd)
	}
	w.dir = t.TempDir()
	contains(t, use("--version"), "0.1.0")
	use("init")
	write(t, w.path("caasrel.yaml"), config)
	contains(t, use("bump", "kubernetes"), "1.34.3-2")
	contains(t, use("__complete", "bump", "kub"), "kubernetes")
	contains(t, use("build", "kubernetes", "hyperkube", "--dry-run"), "hyperkube:1.34.3-2", "embedded registry, signed")
}

// Only `make release-check` runs this, because `go install` compiles every dependency again.
func TestInstallingCaasrel(t *testing.T) {
	source := checkout(t)
	t.Run("go install", func(t *testing.T) {
		// A module cache of its own keeps this version out of the user's, which serves it the dependencies.
		bin, downloads := t.TempDir(), strings.Fields(succeed(t, exec.Command("go", "env", "GOMODCACHE", "GOPROXY")))
		install := exec.Command("go", "install", module+"/cmd/caasrel@v0.1.0")
		install.Dir, install.Env = bin, append(os.Environ(), "GOBIN="+bin, "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -trimpath",
			"GOPROXY=file://"+downloads[0]+"/cache/download,"+downloads[1], "GOPRIVATE="+module, "GOSUMDB=off",
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+source+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
		succeed(t, install)
		firstSteps(t, bin+"/caasrel")
	})
	t.Run("its own package", func(t *testing.T) {
		registry, _ := startRegistry(t)
		build := exec.Command("make", "-C", source, "package")
		build.Env = append(os.Environ(), "COSIGN_PASSWORD="+password, "CAASREL_RPM_PASSWORD="+password, "CAASREL_CACHE="+t.TempDir(),
			"CAASREL_REGISTRY="+registry, "CAASREL_KEY="+inShared("keys/cosign.key"), "CAASREL_RPM_KEY="+inShared("keys/rpm.asc"))
		succeed(t, build)
		succeed(t, cosignVerify(t, inShared("keys/cosign.pub"), registry+"/caasrel:0.1.0-1"))
		root, database := t.TempDir(), t.TempDir()
		files, _ := filepath.Glob(source + "/dist/rpms/*.rpm")
		run(t, "rpm", "--dbpath", database, "--import", inShared("keys/rpm.pub.asc"))
		contains(t, run(t, "rpm", "--dbpath", database, "-K", files[0]), "digests signatures OK")
		installRPMs(t, root, "-i", files...)
		binary, err := elf.Open(root + "/usr/bin/caasrel")
		must(t, err)
		equal(t, "needs a loader", slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), false)
		firstSteps(t, root+"/usr/bin/caasrel")
	})
}
