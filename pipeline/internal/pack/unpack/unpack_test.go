package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/sbom"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func cached(t *testing.T, data []byte) (*store.Store, store.File) {
	cache := store.Open(t.Context(), t.TempDir(), t.TempDir(), false)
	file, err := cache.PutBytes(data)
	must(t, err)
	return cache, file
}

type member struct {
	name string
	kind byte
	// text is a file's content, or a link's target.
	text string
}

// tarOf returns a tar without its end marker, as the parts of an apk are.
func tarOf(t testing.TB, members ...member) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, m := range members {
		if m.kind != tar.TypeReg {
			must(t, archive.WriteHeader(&tar.Header{Name: m.name, Typeflag: m.kind, Mode: 0o750, Linkname: m.text}))
			continue
		}
		must(t, archive.WriteHeader(&tar.Header{Name: m.name, Mode: 0o750, Size: int64(len(m.text))}))
		_, err := archive.Write([]byte(m.text))
		must(t, err)
	}
	must(t, archive.Flush())
	return data.Bytes()
}

func gzipped(t testing.TB, data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(data)
	must(t, err)
	must(t, w.Close())
	return packed.Bytes()
}

func zipOf(t testing.TB, name string, mode fs.FileMode, text string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	header := &zip.FileHeader{Name: name}
	if mode != 0 {
		header.SetMode(mode)
	}
	w, err := archive.CreateHeader(header)
	must(t, err)
	_, err = w.Write([]byte(text))
	must(t, err)
	must(t, archive.Close())
	return data.Bytes()
}

func listing(t *testing.T, entries []Entry) string {
	var lines []string
	for _, e := range entries {
		text := []byte("-> " + e.Link)
		if e.Dir {
			text = []byte("folder")
		} else if e.IsRegular() {
			var err error
			text, err = e.Content.Bytes()
			must(t, err)
		}
		lines = append(lines, fmt.Sprintf("%s %o %s", e.Name, e.Mode, text))
	}
	return strings.Join(lines, "; ")
}

func TestArchives(t *testing.T) {
	tree := tarOf(t, member{"./", tar.TypeDir, ""}, member{"./d/", tar.TypeDir, ""}, member{"./d/a", tar.TypeReg, "one"},
		member{"b", tar.TypeLink, "./d/a"}, member{"c", tar.TypeSymlink, "/etc/c"})
	for want, data := range map[string][]byte{
		"d 750 folder; d/a 750 one; b 750 -> d/a; c 750 -> /etc/c": gzipped(t, tree),
		"bin/tool 755 run": zipOf(t, "bin/tool", 0o755, "run"),
		"notes 644 text":   zipOf(t, "notes", 0, "text"),
		"d 755 folder":     zipOf(t, "d/", 0, ""),
		"l 755 -> notes":   zipOf(t, "l", fs.ModeSymlink|0o777, "notes"),
	} {
		cache, file := cached(t, data)
		for _, run := range []string{"first", "cached", "evicted"} {
			entries, err := Archive(t.Context(), cache, "a", file)
			must(t, err)
			if got := listing(t, entries); got != want {
				t.Errorf("%s: got %q, want %q", run, got, want)
			}
			if run == "cached" {
				cache.Evict(store.Digest([]byte("one")))
			}
		}
	}
}

func TestRefusedArchives(t *testing.T) {
	file := func(name string) member { return member{name, tar.TypeReg, "text"} }
	var huge bytes.Buffer
	must(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "huge", Size: 1 << 30}))
	wrongSum := gzipped(t, append(tarOf(t, file("a")), make([]byte, 1024)...))
	wrongSum[len(wrongSum)-5]++
	for _, c := range []struct {
		want string
		data []byte
	}{
		{"no plain path", tarOf(t, file("../a"))},
		{"no plain path", tarOf(t, file("a/../../b"))},
		{"no plain path", tarOf(t, file("/etc/a"))},
		{"no plain path", tarOf(t, member{"a", tar.TypeLink, "../b"})},
		{"no plain path", zipOf(t, "../a", 0o644, "text")},
		{"no plain path", zipOf(t, `..\a`, 0o644, "text")},
		{"would delete", tarOf(t, file("etc/.wh.passwd"))},
		{"comes twice", tarOf(t, file("a"), file("./a"))},
		{"lies below", tarOf(t, member{"out", tar.TypeSymlink, "/etc"}, file("out/passwd"))},
		{"lies below", tarOf(t, file("out/passwd"), member{"out", tar.TypeSymlink, "/etc"})},
		{"no file in it", tarOf(t, member{"a", tar.TypeLink, "b"})},
		{"no file, link or folder", tarOf(t, member{"null", tar.TypeChar, ""})},
		{"expands beyond", huge.Bytes()},
		{"50000 entries", bytes.Repeat(tarOf(t, member{"d/", tar.TypeDir, ""}), maxEntries+1)},
		{"unexpected EOF", tarOf(t, file("a"))[:514]},
		{"checksum", wrongSum},
		{"checksum", bytes.Replace(zipOf(t, "a", 0o644, "text"), []byte("text"), []byte("next"), 1)},
		{"invalid tar header", bytes.Repeat([]byte("<html>"), 200)},
		{"is empty", nil},
	} {
		cache, file := cached(t, c.data)
		_, err := Archive(t.Context(), cache, "bad.tgz", file)
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "bad.tgz") || problem.HintOf(err) == "" {
			t.Errorf("got %v, want %q with the file and a hint", err, c.want)
		}
	}
}

func TestAPK(t *testing.T) {
	var data []byte
	for _, part := range [][]member{
		{{".SIGN.RSA.key.pub", tar.TypeReg, "signature"}},
		{{".PKGINFO", tar.TypeReg, "# made by abuild\npkgname = libtool\npkgver = 1.2-r3\narch = x86_64\norigin = tool\n"}, {".post-install", tar.TypeReg, "exit 1"}},
		{{"usr/", tar.TypeDir, ""}, {"usr/.keep", tar.TypeReg, "kept"}},
	} {
		data = append(data, gzipped(t, tarOf(t, part...))...)
	}
	cache, file := cached(t, data)
	pkg, err := Package(t.Context(), cache, "a.apk", file)
	must(t, err)
	if want := (sbom.Package{Type: sbom.APK, Name: "libtool", Version: "1.2-r3", Arch: "x86_64", Source: "tool"}); pkg.Package != want {
		t.Errorf("got %+v, want %+v", pkg.Package, want)
	}
	if got := listing(t, pkg.Entries); got != "usr 750 folder; usr/.keep 750 kept" {
		t.Errorf("its files are %q", got)
	}
}

func TestWhatIsNoPackage(t *testing.T) {
	for want, data := range map[string][]byte{
		"no package of a known kind": []byte("<html>Not found</html>"),
		"lacks a package's name":     gzipped(t, tarOf(t, member{"a", tar.TypeReg, "text"})),
		"ends before its files":      []byte("!<arch>\n"),
		"cannot be unpacked":         append([]byte("\xed\xab\xee\xdb"), make([]byte, 200)...),
	} {
		cache, file := cached(t, data)
		if _, err := Package(t.Context(), cache, "a", file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestStrip(t *testing.T) {
	cache, file := cached(t, tarOf(t, member{"./top", tar.TypeReg, "one"}, member{"./a/", tar.TypeDir, ""},
		member{"./a/bin/tool", tar.TypeLink, "top"}, member{"./b/etc/tool", tar.TypeReg, "two"}))
	entries, err := Archive(t.Context(), cache, "a.tar", file)
	must(t, err)
	for count, want := range map[int]string{
		1: "bin/tool 750 one; etc/tool 750 two",
		2: "with `strip: 2`, a.tar has \"tool\" twice",
		3: "`strip: 3` leaves nothing of a.tar",
	} {
		stripped, err := Strip("a.tar", entries, count)
		got := listing(t, stripped)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
