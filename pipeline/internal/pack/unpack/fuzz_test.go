package unpack

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/google/rpmpack"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases/rpmchunk"
	"github.com/caasrel/caasrel/releases/sbom"
)

// rpmOf returns a package without the digest of its header, so that a changed header is still read.
func rpmOf(t testing.TB) []byte {
	rpm, err := rpmpack.NewRPM(rpmpack.RPMMetaData{Name: "app", Version: "1", Release: "1", Arch: "noarch", BuildTime: time.Unix(1, 0)})
	must(t, err)
	rpm.AddFile(rpmpack.RPMFile{Name: "/etc/app", Body: []byte("text"), Mode: 0o644, Owner: "app", Group: "root"})
	rpm.AddFile(rpmpack.RPMFile{Name: "/etc/link", Body: []byte("app"), Mode: 0o120777, Owner: "root", Group: "root"})
	var data bytes.Buffer
	must(t, rpm.Write(&data))
	const sha256Tag, unknownTag = "\x00\x00\x01\x11", "\x00\x00\x01\x12"
	return bytes.Replace(data.Bytes(), []byte(sha256Tag), []byte(unknownTag), 1)
}

func debOf(control, data []byte) []byte {
	deb := []byte("!<arch>\n")
	for i, content := range [][]byte{[]byte("2.0\n"), control, data} {
		name := []string{"debian-binary", "control.tar", "data.tar"}[i]
		deb = fmt.Appendf(deb, "%-16s%-12d%-6d%-6d%-8d%-10d`\n%s", name, 0, 0, 0, 644, len(content), content)
	}
	return deb
}

// FuzzPackagesAndArchives gives a file to the readers of zip, tar, deb, apk and RPM, and to that of an RPM's chunks.
func FuzzPackagesAndArchives(f *testing.F) {
	tree := tarOf(f, member{"./d/", tar.TypeDir, ""}, member{"./d/a", tar.TypeReg, "one"}, member{"d/b", tar.TypeLink, "./d/a"}, member{"c", tar.TypeSymlink, "d"})
	control := tarOf(f, member{"control", tar.TypeReg, "Package: a\nVersion: 1\nArchitecture: all\n"}, member{"conffiles", tar.TypeReg, "/d/a\n"})
	info := tarOf(f, member{".PKGINFO", tar.TypeReg, "pkgname = a\npkgver = 1\narch = noarch\n"})
	for _, seed := range [][]byte{tree, zipOf(f, "d/l", fs.ModeSymlink|0o777, "a"), debOf(control, tree), slices.Concat(gzipped(f, info), gzipped(f, tree)), rpmOf(f)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		cache, file := cached(t, data)
		entries, archiveErr := Archive(t.Context(), cache, "a", file)
		entries, _ = Strip("a", entries, 1)
		pkg, packageErr := Package(t.Context(), cache, "a", file)
		for _, err := range []error{archiveErr, packageErr} {
			if err != nil && problem.HintOf(err) == "" {
				t.Errorf("no hint for %v", err)
			}
		}
		for _, e := range slices.Concat(entries, Flatten(pkg.Entries)) {
			if !fs.ValidPath(e.Name) || e.Hard || e.IsRegular() && e.Content.Digest == "" {
				t.Errorf("got the entry %+v", e)
			}
		}
		if packageErr == nil && pkg.Type == sbom.RPM {
			if header, err := sbom.ParseRPMHeader(pkg.Header); err != nil || sbom.DescribeRPM(header) != pkg.Package {
				t.Errorf("the header for the database is not that of %+v: %v", pkg.Package, err)
			}
		}
		chunks := rpmchunk.RPM{oci.InMemory(rpmchunk.RestType, data)}
		_, _ = chunks.HeaderDigest(t.Context())
		_ = chunks.Walk(t.Context(), func(_ rpmchunk.File, open func() (io.Reader, error)) error {
			content, err := open()
			if err == nil {
				_, err = io.Copy(io.Discard, content)
			}
			return err
		})
	})
}
