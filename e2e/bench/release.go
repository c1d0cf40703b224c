package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/images/oci"
)

// The release that every tool makes: one large RPM, and three images.
var (
	inRPM   = []string{"kubelet", "kubectl"}
	inImage = map[string][]string{
		"hyperkube": {"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"},
		"etcd":      {"etcd", "etcdctl"},
		"coredns":   {"coredns"},
	}
)

func allBinaries() []string {
	return slices.Concat(inRPM, inImage["hyperkube"], inImage["etcd"], inImage["coredns"])
}

const roleFiles = 40

// prepareRelease writes the stock workspace with its images built from scratch,
// as the peers build them, and the peers' descriptions of the same.
func (b *bench) prepareRelease() {
	check(os.Mkdir(b.path("bin"), 0o755))
	for _, name := range allBinaries() {
		if rig.Binary(name) == "" {
			check(errors.New(name + " is missing; `make bench` installs it with micromamba"))
		}
		must(rig.Output("cp", rig.Binary(name), b.path("bin", name)))
	}
	workspace := b.path("workspace")
	must(rig.Stock(b.caasrel, workspace, b.path("mirror")))
	for _, name := range []string{"calico", "flannel", "kube-router", "pause"} {
		check(os.RemoveAll(filepath.Join(workspace, "components", name)))
	}
	for image, names := range inImage {
		file, files := filepath.Join(workspace, "components", image, "component.yaml"), "    files:\n"
		for _, name := range names {
			files += fmt.Sprintf("      - {src: %q, dst: /usr/local/bin/%s}\n", b.path("bin", name), name)
		}
		text := string(must(os.ReadFile(file)))
		if image == "hyperkube" {
			// These builds of Kubernetes do not start without a dynamic loader.
			loader := regexp.MustCompile(`/\S*ld-linux\S*`).FindString(must(rig.Output("ldd", "/bin/sh")))
			text = strings.Replace(text, "    files:\n", fmt.Sprintf("    files:\n      - {src: %q, dst: %s}\n", must(filepath.EvalSymlinks(loader)), loader), 1)
			files = ""
		}
		write(file, regexp.MustCompile(`    base: .*\n`).ReplaceAllLiteralString(text, files))
	}
	roles := filepath.Join(workspace, "components/kubernetes/ansible/roles")
	for i := len(must(filepath.Glob(roles + "/*/*/*"))); i < roleFiles; i++ {
		write(fmt.Sprintf("%s/kube_node/tasks/extra-%d.yaml", roles, i), fmt.Sprintf("- name: Step %d\n  ansible.builtin.ping:\n", i))
	}
	check(os.CopyFS(b.path("peers/roles"), os.DirFS(roles)))
	write(b.path("peers/nfpm.yaml"), fmt.Sprintf(nfpmConfig, b.path("bin")))
	write(b.path("peers/peer.spec"), peerSpec)
}

const (
	build = `caasrel build --rpm --image --out "$OUT"`
	edit  = `echo "# edited" >> components/kubernetes/ansible/roles/kube_master/defaults/main.yaml.in; caasrel bump kubernetes; `
)

func (b *bench) release() {
	b.onStage(func(s stage) {
		dir := s.checkOut()
		s.script(cold, dir, build)
		s.script(unchanged, dir, build)
		s.script(edited, dir, edit+build)
		s.fresh(freshUnchanged, dir, build)
		s.fresh(freshEdited, dir, edit+build)
	})
	b.onStage(func(s stage) {
		dir, component := s.dir+"/workspace", "/components/kubernetes"
		check(os.CopyFS(dir+component, os.DirFS(b.path("workspace")+component)))
		write(dir+"/caasrel.yaml", string(must(os.ReadFile(b.path("workspace/caasrel.yaml")))))
		manifest := dir + component + "/component.yaml"
		write(manifest, regexp.MustCompile(`requires:\n.*\n`).ReplaceAllString(string(must(os.ReadFile(manifest))), ""))
		s.script(rpmAlone, dir, `CAASREL_REGISTRY= CAASREL_KEY= caasrel build --rpm --out "$OUT"`)
	})
	b.keep(floor, b.floor())
}

// unconfined repeats three rows of release with no sandbox.
func (b *bench) unconfined() {
	b.onStage(func(s stage) {
		dir := s.checkOut()
		s.script(cold+noSandbox, dir, build+" --no-sandbox")
		s.script(edited+noSandbox, dir, edit+build+" --no-sandbox")
		s.fresh(freshEdited+noSandbox, dir, edit+build+" --no-sandbox")
	})
}

// floor hashes and compresses each binary once, and writes nothing.
func (b *bench) floor() sample {
	began := time.Now()
	var group sync.WaitGroup
	for _, name := range allBinaries() {
		codec, f := oci.Gzip, must(os.Open(b.path("bin", name)))
		if slices.Contains(inRPM, name) {
			codec = oci.Zstd
		}
		group.Go(func() {
			defer f.Close()
			check(codec.Stream(context.Background(), io.Discard, func(w io.Writer) error {
				_, err := io.Copy(io.MultiWriter(sha256.New(), w), f)
				return err
			}))
		})
	}
	group.Wait()
	return sample{wall: time.Since(began).Seconds()}
}
