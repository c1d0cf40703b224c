package check

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/redact"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tarOf(t testing.TB, name string, data []byte) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	must(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))}))
	_, err := archive.Write(data)
	must(t, errors.Join(err, archive.Close()))
	return out.Bytes()
}

// zipOf holds the one file k. It takes data as compressed by that method already, unless the method is deflate.
func zipOf(t testing.TB, method uint16, data []byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	create := archive.CreateRaw
	if method == zip.Deflate {
		create = archive.CreateHeader
	}
	w, err := create(&zip.FileHeader{Name: "k", Method: method, CompressedSize64: uint64(len(data))})
	must(t, err)
	_, err = w.Write(data)
	must(t, errors.Join(err, archive.Close()))
	return out.Bytes()
}

func compressed(t testing.TB, suffix string, data []byte) []byte {
	var out bytes.Buffer
	must(t, compress.ForName(suffix).Stream(t.Context(), &out, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}))
	return out.Bytes()
}

func TestSearchReadsInsideArchives(t *testing.T) {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	harmless := []byte("nothing to hide\n")
	nested := func(levels int) []byte {
		data := key
		for range levels {
			data = tarOf(t, "n", data)
		}
		return data
	}
	const value = "s3cr3tVALUE123"
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"tar":          {tarOf(t, "./d/k", key), "f!/d/k: a private key"},
		"gzip":         {compressed(t, ".gz", key), "f: a private key"},
		"tar.xz":       {compressed(t, ".xz", tarOf(t, "k", key)), "f!/k: a private key"},
		"zip":          {zipOf(t, zip.Deflate, key), "f!/k: a private key"},
		"zip of zstd":  {zipOf(t, zipZstd, compressed(t, ".zst", key)), "f!/k: a private key"},
		"launcher":     {append([]byte("#!/bin/python\n"), zipOf(t, zip.Deflate, key)...), "f!/k: a private key"},
		"zip in tar":   {compressed(t, ".zst", tarOf(t, "z", zipOf(t, zip.Deflate, key))), "f!/z!/k: a private key"},
		"two tars":     {slices.Concat(tarOf(t, "a", harmless), tarOf(t, "k", key)), "f!/k: a private key"},
		"cut short":    {tarOf(t, "k", key)[:512+len(key)], "f!/k: a private key"},
		"DER":          {tarOf(t, "k", der), "f!/k: a private key"},
		"in a program": {tarOf(t, "p", []byte("\x00"+value)), "f!/p: the value of T, which passEnv names"},
		"in a name":    {tarOf(t, value, harmless), "f: the value of T, which passEnv names"},
		"deepest":      {nested(maxNesting), "f" + strings.Repeat("!/n", maxNesting) + ": a private key"},
		"too deep":     {nested(maxNesting + 1), "f" + strings.Repeat("!/n", maxNesting) + ": archives and compression nest more than 16 levels deep"},
		"zip of LZMA":  {zipOf(t, 14, harmless), "f!/k: it is compressed with zip's method 14"},
		"harmless":     {compressed(t, ".gz", tarOf(t, "a", harmless)), ""},
		"no real zip":  {[]byte("PK\x03\x04 and no more"), ""},
		"no real gzip": {[]byte("\x1f\x8b\x08 and no more"), ""},
	} {
		s := leakSearch{scratch: t.TempDir(), known: redact.OfPassed([]string{"T=" + value}, []string{"T"})}
		leaks, err := s.content(t.Context(), "f", bytes.NewReader(c.data), int64(len(c.data)), true)
		var found []string
		for _, leak := range leaks {
			found = append(found, leak.File+": "+leak.What+leak.Unsearched)
		}
		if got := strings.Join(found, "; "); err != nil || got != c.want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestSearchStopsAtItsAllowance(t *testing.T) {
	bomb := compressed(t, ".gz", tarOf(t, "zeros", make([]byte, 8<<20)))
	search := &archiveSearch{ctx: t.Context(), allowance: 1 << 20}
	leaks, err := search.run("f", bytes.NewReader(bomb), int64(len(bomb)))
	must(t, err)
	if len(leaks) != 1 || leaks[0].Unsearched == "" || search.allowance < -1<<20 {
		t.Errorf("got %v, with an allowance of %d left", leaks, search.allowance)
	}
}

func TestUnreadableArchiveDoesNotPass(t *testing.T) {
	failure := errors.New("the disk failed")
	r := io.MultiReader(bytes.NewReader(tarOf(t, "a", make([]byte, 1<<20))[:1<<19]), iotest.ErrReader(failure))
	if _, err := (leakSearch{}).content(t.Context(), "f", r, 1<<20, true); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

func TestLargeProgramIsNotRead(t *testing.T) {
	program := bytes.NewReader(make([]byte, 8<<20))
	_, err := leakSearch{}.content(t.Context(), "f", program, program.Size(), false)
	must(t, err)
	if read := program.Size() - int64(program.Len()); read > 64<<10 {
		t.Errorf("%d bytes were read", read)
	}
}
