package sbom

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	spdxjson "github.com/spdx/tools-golang/json"
	"github.com/spdx/tools-golang/spdxlib"

	"github.com/caasrel/caasrel/internal/store"
)

func TestALargeFileIsAPackageWithNoSHA1(t *testing.T) {
	dir := t.TempDir()
	cache := store.Open(t.Context(), dir, dir, false)
	s := Subject{Name: "app", Version: "1-1", Digest: "sha256:aa", PURL: "pkg:rpm/app@1-1"}
	for i, size := range []int{largeFile, largeFile - 1} {
		content, err := cache.PutBytes(make([]byte, size))
		if err != nil {
			t.Fatal(err)
		}
		file := File{Path: []string{"/a/large", "/b/small"}[i], Blob: store.Blob{Digest: content.Digest}}
		if file.Facts, err = Inspect(cache, content); err != nil {
			t.Fatal(err)
		}
		file.Modules = []Module{{Path: "example.com/shared", Version: "v1.0.0"}}
		s.Files = append(s.Files, file)
	}
	raw, err := SPDX(s, time.Unix(1, 0))
	if err != nil {
		t.Fatal(err)
	}
	doc, err := spdxjson.Read(bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	if err := spdxlib.ValidateDocument(doc); err != nil {
		t.Error(err)
	}
	if len(doc.Files) != 1 || doc.Files[0].FileName != "./b/small" || len(doc.Files[0].Checksums[0].Value) != 40 {
		t.Errorf("only the small file should be a file, with its SHA-1: %s", raw)
	}
	large := doc.Packages[1]
	if large.PackageFileName != "./a/large" || large.FilesAnalyzed || large.PackageChecksums[0].Value != store.Hex(s.Files[0].Digest) {
		t.Errorf("the large file is listed as %+v", large)
	}
	if got := doc.Packages[0].PackageVerificationCode.ExcludedFiles; !reflect.DeepEqual(got, []string{"./a/large"}) {
		t.Errorf("the verification code leaves out %q", got)
	}
	if back, _, err := Parse(raw); err != nil || !reflect.DeepEqual(back, s) {
		t.Errorf("read back %+v, %v\nwant %+v", back, err, s)
	}
}
