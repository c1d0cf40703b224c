package sbom

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/images/oci"
)

const (
	debianRelease = "ID=debian\nVERSION_ID=12\n"
	libcStatus    = "Package: libc6\nVersion: 2\n"
	libcPURL      = "pkg:deb/debian/libc6@2?distro=debian-12 from libc6 2"
)

func TestADatabaseIsReadHoweverItIsStored(t *testing.T) {
	const status = "var/lib/dpkg/status"
	release := layerOf(t, "store/1", debianRelease, "usr/lib/os-release", "=> store/1", "etc", "-> usr/etc", "usr/etc/os-release", "-> ../lib/os-release")
	stored := layerOf(t, "store/decoy", strings.ToUpper(libcStatus), "./store/status", libcStatus)
	for name, upper := range map[string]oci.Blob{
		"a hard link in its layer":      layerOf(t, "a", libcStatus, status, "=> ./a"),
		"a hard link to a lower layer":  layerOf(t, status, "=> store/status"),
		"a hard link to what then goes": layerOf(t, "store/.wh.status", "", "b", "=> store/status", status, "=> b"),
		"a symbolic link":               layerOf(t, status, "-> ../../../store/status"),
		"a linked folder":               layerOf(t, "var", "-> /data/", "data/lib/dpkg", "-> ../../store"),
		"a linked status.d":             layerOf(t, status+".d", "-> /d", "d/libc6", libcStatus),
	} {
		t.Run(name, func(t *testing.T) {
			s, gaps := imageOf(t, nil, release, stored, upper)
			wantPackages(t, s, libcPURL)
			if len(gaps) > 0 {
				t.Errorf("got the gaps %q", gaps)
			}
		})
	}
}

func TestTheChangesInSQLitesLogAreRead(t *testing.T) {
	file := filepath.Join(t.TempDir(), "db")
	check(t, os.WriteFile(file, rpmDatabase(t, "rockylinux-9/rpmdb.sqlite"), 0o644))
	db, err := sql.Open("sqlite", file)
	check(t, err)
	_, err = db.Exec("PRAGMA journal_mode=WAL; DELETE FROM Packages WHERE hnum = (SELECT max(hnum) FROM Packages)")
	check(t, err)
	database, err := os.ReadFile(file)
	check(t, err)
	log, err := os.ReadFile(file + "-wal")
	check(t, err)
	check(t, db.Close())
	s, gaps := imageOf(t, nil, layerOf(t, "var/lib/rpm/rpmdb.sqlite", string(database)), layerOf(t, "var/lib/rpm/rpmdb.sqlite-wal", string(log)))
	if len(s.Packages) != 141 || len(gaps) > 0 {
		t.Errorf("got %d packages, and the gaps %q", len(s.Packages), gaps)
	}
}

func TestASystemWhosePackagesAreUnknownIsAGap(t *testing.T) {
	const libc = "usr/lib/x86_64-linux-gnu/libc.so.6"
	const chiselled = `{"jsonwall":"1.0"}` + "\n" + `{"kind":"package","name":"libc6","version":"2"}` + "\n"
	for _, c := range []struct {
		want  string
		files []string
	}{
		{"", []string{"app", "static", "etc/passwd", "root"}},
		{"", []string{"etc/os-release", debianRelease, "var/lib/dpkg/status.d/tzdata", "Package: tzdata\nVersion: 1\n"}},
		{"", []string{libc, "x", "var/lib/dpkg/status.d/libc6", libcStatus, chiselManifest, chiselled}},
		{"/etc/os-release", []string{"etc/os-release", debianRelease, "var/lib/dpkg/status", ""}},
		{"it is debian", []string{"etc/os-release", "-> /release", "release", debianRelease}},
		{"/bin/busybox", []string{"bin/[", "x", "bin/busybox", "=> bin/["}},
		{"ld-musl", []string{"lib/ld-musl-x86_64.so.1", "x"}},
		{"lists a C library", []string{libc, "x", "var/lib/dpkg/status", "Package: tzdata\nVersion: 1\n"}},
		{"pacman", []string{"var/lib/pacman/local/glibc-2/desc", "x"}},
		{"Nix", []string{"nix/store/a-openssl/lib/libssl.so", "x", "var/lib/dpkg/status", libcStatus}},
		{"source packages", []string{chiselManifest, chiselled}},
		{"which is missing", []string{"var/lib/dpkg/status", "=> nowhere"}},
		{"/etc/os-release", []string{"etc/os-release", debianRelease, "var/lib", "-> lib"}},
		{"image in /a", []string{"a", archiveOf(t, layerOf(t))}},
	} {
		s, gaps := imageOf(t, nil, layerOf(t, c.files...))
		if got := strings.Join(gaps, " "); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got the gaps %q, want %q", c.files[0], got, c.want)
		}
		// The document has no comment, as one that was published with a silent gap.
		if len(s.Packages) == 0 && s.System.Name != "" && len(s.Gaps()) == 0 {
			t.Errorf("%s: its SBOM is read as complete", c.files[0])
		}
	}
}

func bytesOf(t *testing.T, blob oci.Blob) string {
	t.Helper()
	var data strings.Builder
	check(t, blob.CopyTo(t.Context(), &data))
	return data.String()
}

// archiveOf returns an image of one layer as `docker save | gzip` writes it.
func archiveOf(t *testing.T, layer oci.Blob) string {
	t.Helper()
	name := layer.Digest.Hex + "/layer.tar"
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	check(t, layerOf(t, "manifest.json", `[{"Config":"c","RepoTags":["a:1"],"Layers":["`+name+`"]}]`, "c", "{}", name, bytesOf(t, layer)).CopyTo(t.Context(), w))
	check(t, w.Close())
	return data.String()
}

func TestAnRPMHoldsWhatItsImageArchivesHold(t *testing.T) {
	archive := archiveOf(t, layerOf(t, "var/lib/dpkg/status", libcStatus))
	for _, c := range []struct{ content, image, gap string }{
		{archive, "a:1", ""},
		{archiveOf(t, layerOf(t, "etc/os-release", debianRelease)), "", "It carries the image a:1. The packages of its system"},
		{bytesOf(t, layerOf(t, "oci-layout", "{}")), "", "The image in /a.tar is not listed"},
		{bytesOf(t, layerOf(t, "bundle/inner", archive)), "", "The image in /a.tar is not listed"},
		{bytesOf(t, layerOf(t, "bundle/inner", "x")), "", "its spec was given the image a"},
	} {
		inspector := newInspector(t)
		content, err := inspector.Cache.PutBytes([]byte(c.content))
		check(t, err)
		facts, err := inspector.Packed(t.Context(), content)
		check(t, err)
		s := Subject{Name: "a", PURL: "pkg:rpm/a", Files: []File{{Path: "/a.tar", Facts: facts}}}
		s.AddGaps(append(Unlisted(s.Files), HiddenImages(s.Files, []string{"a"})...)...)
		document, err := SPDX(s, time.Time{})
		check(t, err)
		s, _, err = Parse(document)
		check(t, err)
		var image string
		for _, found := range find(t, s, "libc6") {
			image += found.Image
		}
		if gaps := strings.Join(s.Gaps(), " "); image != c.image || !strings.Contains(gaps, c.gap) || (gaps == "") != (c.gap == "") {
			t.Errorf("got the image %q and the gaps %q, want %q and %q", image, gaps, c.image, c.gap)
		}
	}
}
