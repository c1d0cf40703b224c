package unpack

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"crypto/sha1"
	"io"
	"strings"

	"github.com/caasrel/caasrel/releases/sbom"
)

// readAPK reads the signature, the control files and the data as the one tar that they form.
func (c *collector) readAPK(ctx context.Context, r *io.SectionReader, pkg *Contents) error {
	signed := false
	inData := false
	err := c.walkTar(ctx, r, func(h *tar.Header, content io.Reader) (err error) {
		inData = inData || !strings.HasPrefix(h.Name, ".") || strings.Contains(h.Name, "/")
		if inData {
			return c.addTar(h, content)
		}
		signed = signed || strings.HasPrefix(h.Name, ".SIGN.")
		if h.Name == ".PKGINFO" {
			pkg.Header, err = readDescription(h, content)
		}
		return err
	})
	if err != nil {
		return err
	}
	field := func(name string) string { return APKField(pkg.Header, name) }
	pkg.Package = sbom.Package{Type: sbom.APK, Name: field("pkgname"), Version: field("pkgver"), Arch: field("arch"), Source: field("origin")}
	for _, e := range c.entries {
		// apk protects all of /etc.
		if strings.HasPrefix(e.Name, "etc/") && e.IsRegular() {
			pkg.Configs = append(pkg.Configs, "/"+e.Name)
		}
	}
	start := int64(0)
	if signed {
		if start, err = endOfGzip(r, 0); err != nil {
			return err
		}
	}
	end, err := endOfGzip(r, start)
	if err != nil {
		return err
	}
	sum := sha1.New()
	_, err = io.Copy(sum, io.NewSectionReader(r, start, end-start))
	pkg.Checksum = sum.Sum(nil)
	return err
}

// APKField returns the values that a .PKGINFO gives a name, with spaces between them.
func APKField(info []byte, name string) string {
	var values []string
	for line := range strings.Lines(string(info)) {
		if value, ok := strings.CutPrefix(line, name+" = "); ok {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return strings.Join(values, " ")
}

// endOfGzip returns the offset after the gzip stream that begins at start.
func endOfGzip(r *io.SectionReader, start int64) (int64, error) {
	rest := io.NewSectionReader(r, start, r.Size()-start)
	buffered := bufio.NewReader(rest)
	stream, err := gzip.NewReader(buffered)
	if err != nil {
		return 0, err
	}
	stream.Multistream(false)
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return 0, err
	}
	read, err := rest.Seek(0, io.SeekCurrent)
	return start + read - int64(buffered.Buffered()), err
}
