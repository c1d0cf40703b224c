//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

func TestTwoArchitectures(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, testdata("small"))
	registry, _ := startRegistry(t)
	w.pushTo(registry)
	w.edit("components/app/component.yaml", "    files:\n", "    files:\n      - {src: \"%{goarch}.txt\", dst: /arch}\n")
	write(t, w.path("components/app/amd64.txt"), "for amd64")
	write(t, w.path("components/app/arm64.txt"), "for arm64")
	record := w.build("--arch", "amd64,arm64")
	equal(t, "RPMs", run(t, "rpm", "-qp", "--qf", "%{ARCH} ", w.path("dist/"+record.RPMs()[0].File), w.path("dist/"+record.RPMs()[1].File)), "x86_64 aarch64 ")
	image := record.Images()[0]
	contains(t, succeed(t, cosignVerify(t, w.path("dist/cosign.pub"), registry+"/app:1.0.0-1")), image.Digest)
	equal(t, "platforms", len(image.Platforms), 2)
	for _, p := range image.Platforms {
		succeed(t, cosignVerify(t, w.path("dist/cosign.pub"), registry+"/app@"+p.Digest))
		contains(t, run(t, "crane", "export", "--platform", p.Platform, registry+"/app:1.0.0-1", "-"), "for "+strings.TrimPrefix(p.Platform, "linux/"))
	}
	equal(t, "the other order", digests(w.build("--arch", "aarch64,x86_64")), digests(record))
}

// One component's RPM carries an image, and another's image comes from %build.
func TestImagesInAndOutOfArchives(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, testdata("small"))
	w.edit("components/app/component.yaml", "    files:", "    carry: app.tar.xz\n    files:")
	w.edit("components/app/app.spec", "\n%description", "Source1: app.tar.xz\n\n%description")
	w.edit("components/app/app.spec", "\n%files", "cp %{SOURCE1} %{buildroot}/usr/share/app/\n\n%files")
	root := t.TempDir()
	installRPMs(t, root, "-i", w.path("dist/"+w.build().RPMs()[0].File))
	carried := root + "/usr/share/app/app.tar"
	run(t, "xz", "-d", carried+".xz")
	config := run(t, "skopeo", "inspect", "--config", "--raw", "docker-archive:"+carried+":app:1.0.0-1")
	equal(t, "the carried configuration", config, run(t, "skopeo", "inspect", "--config", "--raw", "oci:"+w.path("dist/oci")+":app:1.0.0-1"))

	for format, packer := range map[string]string{"docker-archive": "xz", "oci-archive": "cat"} {
		other := newWorkspace(t, "")
		run(t, "skopeo", "--insecure-policy", "copy", "docker-archive:"+carried, format+":"+other.path("made.tar")+":app:1")
		write(t, other.path("saved.spec"), "Name: saved\nVersion: 2\nRelease: 1\nSummary: s\nLicense: MIT\nSource0: made.tar\n"+
			"%description\n%build\n"+packer+" <%{SOURCE0} >saved-%{version}.tar\n%files\n")
		write(t, other.path("component.yaml"), "images: [{name: saved, archive: 'saved-%{version}.tar', user: '7'}]\n")
		other.build()
		run(t, "umoci", "raw", "unpack", "--rootless", "--image", other.path("dist/oci")+":saved:2-1", other.path("root"))
		equal(t, format, read(t, other.path("root/etc/app/settings.txt")), "level: info\n")
		other.edit("component.yaml", "saved-%", "lost-%")
		contains(t, other.fails("build"), "component.yaml:1", "%build made no file lost-2.tar")
	}
}
