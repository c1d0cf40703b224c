//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/releases"
)

// baseTools starts each script that makes a base. "layer" packs the folder r, and empties it.
const baseTools = `
layer() { tar -C r --sort=name "$@" -cf "$(ls | grep -c tar).tar" .; rm -rf r; }
put() { mkdir -p "r/$(dirname "$1")"; printf "$2" >"r/$1"; }
link() { mkdir -p "r/$(dirname "$1")"; ln -s "$2" "r/$1"; }
rpmdb() { mkdir -p "r/$1"; rpm --dbpath "$PWD/r/$1" -i --justdb --nodeps "$0/tool.rpm"; }
deb() { printf 'Package: %s\\nStatus: install ok installed\\nVersion: 1-1\\nArchitecture: all\\n' "$1"; }
`

// baseShapes store their systems as the distributions' images do.
var baseShapes = map[string]string{
	"debian": `put usr/lib/os-release 'ID=debian\nVERSION_ID=12\n'; link etc/os-release ../usr/lib/os-release
		put var/lib/dpkg/status "$(deb old)"; layer
		put var/lib/dpkg/.wh..wh..opq ''; put var/lib/dpkg/status "$(deb new)"; layer`,
	"distroless": `put etc/os-release 'ID=debian\nVERSION_ID=12\n'; put var/lib/dpkg/status.d/a "$(deb a)"; put var/lib/dpkg/status.d/b "$(deb b)"; layer
		put var/lib/dpkg/status.d/.wh.b ''; layer`,
	"wolfi": `put etc/os-release 'ID=wolfi\nVERSION_ID=1\n'; link lib usr/lib; put usr/lib/apk/db/installed 'P:a\nV:1-r0\nA:x86_64\n\n'; layer`,
	"fedora": `put etc/os-release 'ID=fedora\nVERSION_ID=42\n'; rpmdb usr/lib/sysimage/rpm; link var/lib/rpm ../../usr/lib/sysimage/rpm
		fallocate --dig-holes r/usr/lib/sysimage/rpm/rpmdb.sqlite; layer --sparse --format=pax`,
	"bootc": `put usr/lib/os-release 'ID=fedora\nVERSION_ID=42\n'; link etc/os-release ../usr/lib/os-release; rpmdb usr/share/rpm
		link usr/lib/sysimage/rpm ../../share/rpm; objects=r/sysroot/ostree/repo/objects/00; mkdir -p $objects
		ln r/usr/share/rpm/rpmdb.sqlite $objects/1.file; ln r/usr/lib/os-release $objects/2.file; layer`,
	"azure": `put etc/os-release 'ID=azurelinux\nVERSION_ID=3.0\n'
		put var/lib/rpmmanifest/container-manifest-2 'zlib\t1.3-1.azl3\t1\t1\tMicrosoft\t(none)\t9\tx86_64\t0\tzlib-1.3-1.azl3.src.rpm\n'; layer`,
	"arch":   `put usr/lib/os-release 'ID=arch\n'; put var/lib/pacman/local/a-1-1/desc '%%NAME%%\na\n\n%%VERSION%%\n1-1\n\n'; layer`,
	"static": `put etc/passwd 'root:x:0:0::/:\n'; layer`,
}

func TestAnSBOMListsWhatSyftFindsInABaseOrIsIncomplete(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	packages := t.TempDir()
	makePackages(t, packages, "tool", "1")
	mirror := t.TempDir()
	images := "images:\n"
	for name, script := range baseShapes {
		dir := t.TempDir()
		run(t, "bash", "-ec", "cd "+dir+baseTools+script, packages)
		run(t, "umoci", "init", "--layout", mirror+"/"+name)
		run(t, "umoci", "new", "--image", mirror+"/"+name+":1")
		layers, err := filepath.Glob(dir + "/*.tar")
		must(t, err)
		for _, layer := range layers {
			run(t, "umoci", "raw", "add-layer", "--image", mirror+"/"+name+":1", layer)
		}
		images += "- {name: " + name + ", base: 'base.example/" + name + ":1', carry: " + name + ".tar.zst}\n"
	}
	write(t, w.path("caasrel.yaml"), "mirrors: {base.example: "+mirror+"}\n")
	write(t, w.path("component.yaml"), images)
	write(t, w.path("app.spec"), "Name: app\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\nSource1: bootc.tar.zst\n%description\n"+
		"%install\ninstall -D %{SOURCE1} %{buildroot}/opt/renamed\n%files\n/opt/renamed\n")
	// skopeo stores one base with zstd, and one uncompressed.
	for name, flags := range map[string][]string{"bootc": {"--dest-compress", "--dest-compress-format=zstd"}, "debian": {"--dest-decompress"}} {
		plain := t.TempDir()
		run(t, "skopeo", append([]string{"--insecure-policy", "copy", "oci:" + mirror + "/" + name + ":1", "dir:" + plain}, flags...)...)
		must(t, os.RemoveAll(mirror+"/"+name))
		run(t, "skopeo", "--insecure-policy", "copy", "--dest-oci-accept-uncompressed-layers", "dir:"+plain, "oci:"+mirror+"/"+name+":1")
	}
	registry, _ := startRegistry(t)
	w.pushTo(registry)
	w.build()

	syft := func(verb, source string) []string {
		cmd := judge(t, "syft", verb, "--quiet", "--output", "spdx-json", source)
		cmd.Env = append(cmd.Env, "SYFT_CHECK_FOR_APP_UPDATE=false")
		return decode[spdxPackages](t, succeed(t, cmd)).purls()
	}
	listing := succeed(t, w.command("sbom", "dist", "--out", t.TempDir(), "--json", "--key", inShared("keys/cosign.pub")))
	sboms := decode[[]releases.SBOM](t, listing)
	equal(t, "SBOMs", len(sboms), len(baseShapes)+1)
	// syft names no vendor for what it reads from an rpmmanifest.
	vendor := regexp.MustCompile(`(pkg:rpm/)azurelinux/`)
	for _, s := range sboms {
		name, _, _ := strings.Cut(s.Artifact, ":")
		equal(t, name+" is incomplete", len(s.Gaps) > 0, name == "arch")
		if s.Kind == "rpm" {
			equal(t, "the RPM's SBOM has its image's package", slices.ContainsFunc(syft("convert", s.File), func(purl string) bool { return strings.Contains(purl, "/tool@") }), true)
			continue
		}
		theirs := systemPackages(syft("scan", "oci-dir:"+mirror+"/"+name))
		ours := systemPackages(decode[spdxPackages](t, read(t, s.File)).purls())
		equal(t, name+": syft's list", vendor.ReplaceAllString(strings.Join(ours, " "), "$1"), vendor.ReplaceAllString(strings.Join(slices.Compact(theirs), " "), "$1"))
		equal(t, name+" has packages", len(ours) > 0, name != "arch" && name != "static")
	}
}
