package rpmbuild_test

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"testing"

	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/spec"
)

// archive returns a tar file that holds one file.
func (b builder) archive(name, path, content string) rpmbuild.Input {
	b.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	b.check(w.WriteHeader(&tar.Header{Name: path, Mode: 0o644, Size: int64(len(content))}))
	_, err := w.Write([]byte(content))
	b.check(err)
	b.check(w.Close())
	return b.input(name, out.String())
}

func TestSetup(t *testing.T) {
	for _, c := range []struct{ setup, member, read, want string }{
		{"%setup -q", "app-1.2/a", "a", "main"},
		{"%autosetup", "app-1.2/a", "a", "main"},
		{"%setup -n other", "other/a", "a", "main"},
		{"%setup -c", "a", "../app-1.2/a", "main"},
		{"%setup -a 1", "app-1.2/a", "a extra/b", "mainextra"},
		{"%setup -b 1", "app-1.2/a", "a ../extra/b", "mainextra"},
		{"%setup -c -T -a 1", "a", "*/*", "extra"},
	} {
		t.Run(c.setup, func(t *testing.T) {
			b := newBuilder(t)
			text := "Source0: app.tar\nSource1: extra.tar\n%prep\n" + c.setup + "\n%install\ncat " + c.read + " >%{buildroot}/out\n%files\n/out\n"
			pkg := b.buildOne(b.request(text, b.archive("app.tar", c.member, "main"), b.archive("extra.tar", "extra/b", "extra")))
			b.wantContent(pkg, "/out", c.want)
		})
	}
}

func TestTheFolderStandsForItsArchive(t *testing.T) {
	for _, prep := range []string{"%setup", "%setup -T -c\ntar -xf %{SOURCE0} -C .."} {
		b := newBuilder(t)
		req := b.request("Source0: app-1.2.tar\n%prep\n" + prep + "\n%install\ntest -d empty\ncat link >%{buildroot}/out\n%files\n/out\n")
		req.FolderSource = "app-1.2.tar"
		req.Folder = []rpmbuild.Input{
			{Name: "empty", Mode: fs.ModeDir | 0o755},
			{Name: "link", Mode: fs.ModeSymlink | 0o777, Link: "sub/a"},
			b.input("sub/a", "from the folder"),
		}
		b.wantContent(b.buildOne(req), "/out", "from the folder")
	}
}

func TestKeepWithoutPacking(t *testing.T) {
	b := newBuilder(t)
	req := b.request("%build\necho layer >image.tar\n%install\nexit 1\n")
	req.Pack = false
	req.Keep = []spec.Line{{Text: "image.tar"}}
	result, err := b.run(req)
	b.check(err)
	kept, _ := b.cache.Get(result.Kept["image.tar"].Digest)
	data, err := kept.Bytes()
	b.check(err)
	if string(data) != "layer\n" || len(result.Packages) != 0 {
		t.Errorf("kept %q, and packed %d packages", data, len(result.Packages))
	}
}

func TestAResultIsReusedUntilASourceChanges(t *testing.T) {
	const text = "Source0: a\n%install\ncat /proc/sys/kernel/random/uuid >%{buildroot}/run\n%files\n/run\n"
	b := newBuilder(t)
	runFor := func(source string) string {
		return b.buildOne(b.request(text, b.input("a", source))).contents["/run"]
	}
	first := runFor("one")
	if runFor("one") != first {
		t.Error("the same source was built again")
	}
	if runFor("two") == first {
		t.Error("a changed source was not built again")
	}
}
