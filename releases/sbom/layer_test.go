package sbom

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// layerOf takes names and contents in turn. "-> X" is a symbolic link, "=> X" a hard link, and NAME/ a folder.
func layerOf(t *testing.T, pairs ...string) oci.Blob {
	t.Helper()
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for pair := range slices.Chunk(pairs, 2) {
		header := &tar.Header{Name: pair[0], Typeflag: tar.TypeReg, Size: int64(len(pair[1]))}
		switch {
		case strings.HasSuffix(pair[0], "/"):
			header.Typeflag = tar.TypeDir
		case strings.HasPrefix(pair[1], "-> "):
			header = &tar.Header{Name: pair[0], Typeflag: tar.TypeSymlink, Linkname: pair[1][3:]}
		case strings.HasPrefix(pair[1], "=> "):
			header = &tar.Header{Name: pair[0], Typeflag: tar.TypeLink, Linkname: pair[1][3:]}
		}
		check(t, w.WriteHeader(header))
		_, err := io.WriteString(w, pair[1][:header.Size])
		check(t, err)
	}
	check(t, w.Close())
	return oci.InMemory("", data.Bytes())
}

func newInspector(t *testing.T) *Inspector {
	t.Helper()
	cache := store.Open(t.Context(), t.TempDir(), t.TempDir(), false)
	return &Inspector{Cache: cache, Scratch: t.TempDir()}
}

// imageOf returns what a reader of the image's document sees.
func imageOf(t *testing.T, further []Package, layers ...oci.Blob) (Subject, []string) {
	t.Helper()
	inspector := newInspector(t)
	tree := Tree{}
	for _, layer := range layers {
		entries, err := inspector.Layer(t.Context(), layer)
		check(t, err)
		tree.Add(entries)
	}
	s := Subject{Name: "app", PURL: "pkg:oci/app", Digest: "sha256:aa", Container: true}
	gaps, err := inspector.Describe(t.Context(), tree, &s, further)
	check(t, err)
	document, err := ImageSPDX(s, time.Time{})
	check(t, err)
	s, _, err = Parse(document)
	check(t, err)
	return s, gaps
}

func wantPackages(t *testing.T, s Subject, want ...string) {
	t.Helper()
	var got []string
	for _, p := range s.Packages {
		got = append(got, p.PURL+" from "+p.Source)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestDpkgAndAPKPackages(t *testing.T) {
	const status = `Package: bsdutils
Status: install ok installed
Architecture: amd64
Source: util-linux (2.38.1-5)
Version: 1:2.38.1-5+b1
Description: tools
 Package: only a description
 .
 Version: 9

Package: removed
Status: deinstall ok config-files
Version: 1

Package: held
Status: hold ok installed
Version: 2
`
	debian, _ := imageOf(t, []Package{{Type: Deb, Name: "iptables", Version: "1.8.9-2", Arch: "amd64"}}, layerOf(t,
		"./etc/os-release", "-> ../usr/lib/os.d/os-release-slim", "./usr/lib/os.d/os-release-slim", "ID=debian\r\nVERSION_ID=\"12\"\r\n",
		"./var/lib/dpkg/status", status, "./var/lib/dpkg/status-old", "Package: old\nVersion: 1\n",
		"./var/lib/dpkg/status.d/libc6", "Package: libc6\nSource: glibc\nVersion: 2.36-9\n"))
	wantPackages(t, debian,
		"pkg:deb/debian/bsdutils@1:2.38.1-5%2Bb1?arch=amd64&distro=debian-12&upstream=util-linux%402.38.1-5 from util-linux 2.38.1-5",
		"pkg:deb/debian/held@2?distro=debian-12 from held 2",
		"pkg:deb/debian/iptables@1.8.9-2?arch=amd64&distro=debian-12 from iptables 1.8.9-2",
		"pkg:deb/debian/libc6@2.36-9?distro=debian-12&upstream=glibc from glibc 2.36-9")
	alpine, _ := imageOf(t, nil, layerOf(t, "etc/os-release", "ID=alpine\nVERSION_ID=3.20.3\n",
		"lib/apk/db/installed", "P:libssl3\nV:3.3.2-r0\nA:x86_64\no:openssl\np:so:libssl.so.3=3\n\nP:musl\nV:1.2.5-r0\nA:x86_64\no:musl\n\n"))
	wantPackages(t, alpine,
		"pkg:apk/alpine/libssl3@3.3.2-r0?arch=x86_64&distro=alpine-3.20.3&upstream=openssl from openssl 3.3.2-r0",
		"pkg:apk/alpine/musl@1.2.5-r0?arch=x86_64&distro=alpine-3.20.3 from musl 1.2.5-r0")
}

// rpmDatabase returns that of a public image, which go-rpmdb keeps for its own tests.
func rpmDatabase(t *testing.T, name string) []byte {
	t.Helper()
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/knqyf263/go-rpmdb").Output()
	check(t, err)
	content, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "pkg/testdata", name))
	check(t, err)
	return content
}

func TestADamagedBerkeleyDBIsRefused(t *testing.T) {
	const pageSize = 4096
	sound := rpmDatabase(t, "libuuid/Packages")
	file := filepath.Join(t.TempDir(), "Packages")
	refused := 0
	for page := 0; page < len(sound); page += pageSize {
		// In a page's header, these are the next page, the entries, the used length, the type and the first value.
		for _, offset := range []int{16, 21, 23, 25, 29} {
			for _, value := range []byte{byte(page / pageSize), 0xff} {
				damaged := slices.Clone(sound)
				damaged[page+offset] = value
				check(t, os.WriteFile(file, damaged, 0o644))
				if _, err := readRPM(file); errors.Is(err, errDamagedPage) {
					refused++
				}
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestRPMDatabases(t *testing.T) {
	for _, c := range []struct {
		file, dir string
		packages  int
		name      string
		want      string
	}{
		{"rockylinux-9/rpmdb.sqlite", "var/lib/rpm/", 142, "openssl-libs", "pkg:rpm/redhat/openssl-libs@3.0.7-24.el9?arch=aarch64&distro=rhel-9.0&epoch=1&upstream=openssl-3.0.7-24.el9.src.rpm"},
		{"sle15-bci/Packages.db", "usr/lib/sysimage/rpm/", 35, "libz1", "pkg:rpm/redhat/libz1@1.2.11-3.21.1?arch=x86_64&distro=rhel-9.0&upstream=zlib-1.2.11-3.21.1.src.rpm"},
		{"libuuid/Packages", "var/lib/rpm/", 1, "util-linux", "pkg:rpm/redhat/libuuid@2.32.1-42.el8_8?arch=x86_64&distro=rhel-9.0&upstream=util-linux-2.32.1-42.el8_8.src.rpm"},
	} {
		content := rpmDatabase(t, c.file)
		name := c.dir + filepath.Base(c.file)
		s, gaps := imageOf(t, nil, layerOf(t, "etc/os-release", "ID=rhel\nVERSION_ID=9.0\n", name, string(content)))
		found := find(t, s, c.name)
		if len(s.Packages) != c.packages || len(gaps) > 0 || len(found) != 1 || found[0].PURL != c.want || s.System.Name != "redhat" {
			t.Errorf("%s: got %d packages of %v, with %v and the gaps %q", c.file, len(s.Packages), s.System, found, gaps)
		}
		if _, gaps := imageOf(t, nil, layerOf(t, name, string(content[:5000]))); len(gaps) != 1 {
			t.Errorf("%s, cut short, has the gaps %q", c.file, gaps)
		}
	}
}

func TestLaterLayersHideEarlierOnes(t *testing.T) {
	const dir = "var/lib/dpkg/status.d/"
	base := layerOf(t, dir+"a", "Package: a\nVersion: 1\n", dir+"b", "Package: b\nVersion: 1\n")
	for want, upper := range map[string]oci.Blob{
		"a@1 b@1": layerOf(t, dir, "", "var/lib/.wh.dpk", ""),
		"a@2 b@1": layerOf(t, dir+"a", "Package: a\nVersion: 2\n"),
		"a@3 b@1": layerOf(t, dir+"a", "Package: a\nVersion: 3\n", dir+".wh.a", ""),
		"b@1":     layerOf(t, dir+".wh.a", ""),
		"a@1":     layerOf(t, dir+"b", "-> /dev/null"),
		"c@1":     layerOf(t, dir+"c", "Package: c\nVersion: 1\n", dir+".wh..wh..opq", ""),
		"d@1":     layerOf(t, ".wh..wh..opq", "", dir+"d", "Package: d\nVersion: 1\n"),
		"e@1":     layerOf(t, "var/.wh.lib", "", dir+"e", "Package: e\nVersion: 1\n"),
		"f@1":     layerOf(t, dir+"b", "Package: f\nVersion: 1\n", dir+"a", "=> "+dir+"b"),
		"":        layerOf(t, "var/lib", "-> /elsewhere"),
	} {
		s, _ := imageOf(t, nil, base, upper)
		var got []string
		for _, p := range s.Packages {
			got = append(got, p.Name+"@"+p.Version)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALayerIsRememberedByItsDigest(t *testing.T) {
	layer := layerOf(t, "var/lib/dpkg/status", "Package: a\nVersion: 1\n")
	first := newInspector(t)
	_, err := first.Layer(t.Context(), layer)
	check(t, err)
	first.Cache.Evict(layer.Digest.String())
	layer.Open = func(context.Context) (io.ReadCloser, error) { return nil, errors.New("the layer was read again") }
	entries, err := (&Inspector{Cache: first.Cache}).Layer(t.Context(), layer)
	check(t, err)
	if len(entries) != 1 || len(entries[0].Contents.Packages) != 1 {
		t.Errorf("got %+v", entries)
	}
}

func TestAnImageWithTooManyFilesKeepsItsProgramsAndPackages(t *testing.T) {
	image := Subject{PURL: "pkg:oci/app", Container: true, Packages: []Listed{{Name: "a", PURL: "pkg:deb/a"}}}
	image.Files = slices.Repeat([]File{{Path: "/" + strings.Repeat("x", 1<<20)}}, 48)
	image.Files = append(image.Files, File{Path: "/app", Facts: Facts{Modules: []Module{{stdlib, "go1.26.0"}}}})
	document, err := ImageSPDX(image, time.Time{})
	check(t, err)
	s, _, err := Parse(document)
	check(t, err)
	if len(s.Files) != 1 || len(find(t, s, "stdlib")) != 1 || len(find(t, s, "a")) != 1 || s.Comment == "" || len(s.Gaps()) > 0 {
		t.Errorf("got %d files, the comment %q and the gaps %q", len(s.Files), s.Comment, s.Gaps())
	}
}
