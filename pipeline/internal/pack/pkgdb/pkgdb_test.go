package pkgdb

import (
	"archive/tar"
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/rpmpack"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/unpack"
	"github.com/caasrel/caasrel/releases/sbom"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// requestOn returns a request on a base of one layer, and that layer. A text "-> X" is a symbolic link.
func requestOn(t testing.TB, files map[string]string, packages ...unpack.Contents) (Request, oci.Blob) {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if target, isLink := strings.CutPrefix(files[name], "-> "); isLink {
			must(t, archive.WriteHeader(&tar.Header{Name: name[1:], Typeflag: tar.TypeSymlink, Linkname: target}))
			continue
		}
		must(t, archive.WriteHeader(&tar.Header{Name: name[1:], Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		must(t, err)
	}
	must(t, archive.Close())
	layer := oci.InMemory("", data.Bytes())
	cache := store.Open(t.Context(), t.TempDir(), t.TempDir(), false)
	view, err := oci.NewView(t.Context(), cache, &oci.Artifact{Layers: []oci.Blob{layer}}, nil)
	must(t, err)
	isNative := func(arch string) bool { return arch != "i386" }
	return Request{Cache: cache, Scratch: t.TempDir(), Base: view, Packages: packages, IsNative: isNative}, layer
}

// outcome returns the text of each file that is written, and the paths that are removed.
func outcome(t testing.TB, files []oci.File) (texts map[string]string, removed []string) {
	texts = map[string]string{}
	for _, f := range files {
		if f.Removed {
			removed = append(removed, f.Path)
		} else if !f.Dir {
			data, err := f.Content.Bytes()
			must(t, err)
			texts[f.Path] = string(data)
		}
	}
	return texts, removed
}

var (
	deb = unpack.Contents{Package: sbom.Package{Type: sbom.Deb, Name: "a"}, Header: []byte("Package: a\nVersion: 2\n")}
	apk = unpack.Contents{Package: sbom.Package{Type: sbom.APK, Name: "a"}, Header: []byte("pkgname = a\npkgver = 2\n")}
)

func rpmOf(t testing.TB, name string, obsoletes ...string) unpack.Contents {
	metadata := rpmpack.RPMMetaData{Name: name, Version: "2", Release: "1", Arch: "noarch", BuildTime: time.Unix(1, 0)}
	for _, text := range obsoletes {
		must(t, metadata.Obsoletes.Set(text))
	}
	rpm, err := rpmpack.NewRPM(metadata)
	must(t, err)
	rpm.AddFile(rpmpack.RPMFile{Name: "/opt/" + name, Mode: 0o644})
	var data bytes.Buffer
	must(t, rpm.Write(&data))
	cache := store.Open(t.Context(), t.TempDir(), t.TempDir(), false)
	file, err := cache.PutBytes(data.Bytes())
	must(t, err)
	pkg, err := unpack.Package(t.Context(), cache, name, file)
	must(t, err)
	return pkg
}

func TestAnOldVersionTakesOnlyItsOwnFiles(t *testing.T) {
	r, _ := requestOn(t, map[string]string{
		dpkgStatus:          "Package: a\nVersion: 1\n\nPackage: a\nArchitecture: i386\nMulti-Arch: same\n\nPackage: a.b\n",
		dpkgInfo + "a.list": "/bin\n/bin/old\n/bin/shared\n", dpkgInfo + "a.prerm": "", dpkgInfo + "a.b.list": "/usr/bin/shared\n",
		"/bin": "-> usr/bin", "/usr/bin/old": "", "/usr/bin/shared": "",
	}, deb)
	changes, err := Install(t.Context(), r)
	must(t, err)
	texts, removed := outcome(t, changes.Files)
	if want := []string{dpkgStatus, dpkgStatus + ".md5sums", dpkgInfo + "a.list", dpkgInfo + "a.prerm", "/usr/bin/old"}; !slices.Equal(removed, want) {
		t.Errorf("it removes %q", removed)
	}
	want := "Package: a\nArchitecture: i386\nMulti-Arch: same\n\nPackage: a.b\n\nPackage: a\nVersion: 2\nStatus: install ok installed\n\n"
	if texts[dpkgStatus] != want {
		t.Errorf("the status is %q", texts[dpkgStatus])
	}
}

func TestDistrolessKeepsItsLayout(t *testing.T) {
	r, _ := requestOn(t, map[string]string{dpkgStatusD + "a": "Package: a\nVersion: 1\n", dpkgStatusD + "a.md5sums": "00  old\n", "/old": ""}, deb)
	changes, err := Install(t.Context(), r)
	must(t, err)
	texts, removed := outcome(t, changes.Files)
	if len(texts) != 2 || !strings.HasPrefix(texts[dpkgStatusD+"a"], "Package: a\nVersion: 2\n") || !slices.Contains(removed, "/old") {
		t.Errorf("it writes %q and removes %q", texts, removed)
	}
}

func TestAccountsComeFromPasswdOrSysusers(t *testing.T) {
	r, _ := requestOn(t, map[string]string{
		passwdFile: "old:x:999:999::/:\r\n", "/usr/lib/sysusers.d/a.conf": "# u no -\nu auto - \"A user\" /var/a\nu fixed 998\nu unused -\n",
	})
	accounts, err := ReadAccounts(t.Context(), r.Cache, r.Base)
	must(t, err)
	got := ""
	for _, name := range []string{"old", "auto", "fixed", "no"} {
		got += fmt.Sprintln(accounts.User(name))
	}
	files, err := accounts.Files()
	must(t, err)
	texts, _ := outcome(t, files)
	if got != "999 true\n997 true\n998 true\n0 false\n" || texts[groupFile] != "root:x:0:\nauto:x:997:\nfixed:x:998:\n" ||
		!strings.Contains(texts[passwdFile], "\nauto:x:997:997:A user:/var/a:/usr/sbin/nologin\n") {
		t.Errorf("got %q and %q", got, texts)
	}
}

// FuzzDatabases puts a file where each kind of database lies, for the SBOM's readers and for this package's.
func FuzzDatabases(f *testing.F) {
	rpm := rpmOf(f, "a")
	var sqlite bytes.Buffer
	must(f, writeSQLite(f.Context(), &sqlite, f.TempDir(), [][]byte{rpm.Header}))
	f.Add(sqlite.Bytes())
	f.Add(rpm.Header)
	f.Add([]byte("Package: a\nConffiles:\n /etc/a 00\n\nP:a\nF:etc\nR:a\nZ:Q1AA==\n\nu a 1:2 \"b\"\na:x:1:\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = rpmRecord(data)
		files := map[string]string{}
		for _, name := range []string{varLib + "/" + sqliteName, dpkgStatus, dpkgInfo + "a.list", "/lib/apk/db/installed", passwdFile, "/etc/sysusers.d/a.conf"} {
			files[name] = strings.TrimLeft(string(data), "->")
		}
		r, layer := requestOn(t, files, rpm, deb, apk)
		_, err := (&sbom.Inspector{Cache: r.Cache, Scratch: r.Scratch}).Layer(t.Context(), layer)
		must(t, err)
		accounts, err := ReadAccounts(t.Context(), r.Cache, r.Base)
		must(t, err)
		accounts.User("a")
		_, _ = (&rpmDB{Request: r}).read(t.Context())
		r.Packages = r.Packages[1:] // Writing SQLite for each input would be slow.
		changes, err := Install(t.Context(), r)
		must(t, err)
		if texts, _ := outcome(t, changes.Files); !strings.Contains(texts[dpkgStatus], "Package: a\nVersion: 2\n") {
			t.Errorf("the status is %q", texts[dpkgStatus])
		}
	})
}
