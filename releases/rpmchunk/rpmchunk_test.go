package rpmchunk

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/rpmpack"
	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

// pack returns an RPM that another program wrote, with one file. Those in chunks are tested where they are made, in rpmfile.
func pack(t *testing.T, content string, change func(*rpmpack.RPM)) RPM {
	t.Helper()
	rpm, err := rpmpack.NewRPM(rpmpack.RPMMetaData{Name: "app", Version: "1", BuildTime: time.Unix(1, 0)})
	if err != nil {
		t.Fatal(err)
	}
	rpm.AddFile(rpmpack.RPMFile{Name: "/etc/app", Body: []byte(content), Mode: 0o644})
	if change != nil {
		change(rpm)
	}
	var file bytes.Buffer
	if err := rpm.Write(&file); err != nil {
		t.Fatal(err)
	}
	return RPM{oci.InMemory(RestType, file.Bytes())}
}

func TestExtractFindsAFileByItsDigest(t *testing.T) {
	rpm := pack(t, "content", nil)
	var got bytes.Buffer
	if err := rpm.Extract(t.Context(), &got, store.Digest([]byte("content"))); err != nil || got.String() != "content" {
		t.Errorf("got %q, %v", &got, err)
	}
	if err := rpm.Extract(t.Context(), io.Discard, store.Digest([]byte("other"))); !errors.Is(err, errNoSuchFile) {
		t.Errorf("got %v", err)
	}
}

func TestHeaderDigestCoversTheContentAndNoSignature(t *testing.T) {
	digest := func(rpm RPM) string {
		t.Helper()
		digest, err := rpm.HeaderDigest(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return digest
	}
	sign := func(rpm *rpmpack.RPM) {
		rpm.SetPGPSigner(func([]byte) ([]byte, error) { return []byte("signature"), nil })
	}
	unsigned := digest(pack(t, "content", nil))
	if digest(pack(t, "content", sign)) != unsigned {
		t.Error("a signature changes it")
	}
	if digest(pack(t, "other", nil)) == unsigned {
		t.Error("other content does not change it")
	}
}

func TestAFileInNoFolderIsAnError(t *testing.T) {
	rpm := pack(t, "content", func(rpm *rpmpack.RPM) { rpm.AddCustomTag(rpmutils.DIRINDEXES, rpmpack.EntryUint32([]uint32{7})) })
	if err := rpm.Extract(t.Context(), io.Discard, ""); err == nil || !strings.Contains(err.Error(), "header is damaged") {
		t.Errorf("got %v", err)
	}
}
