package rpmbuild_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/script"
)

// preamble takes five lines, so a test's own text starts on line 6.
const preamble = "Name: app\nVersion: 1.2\nRelease: 3\nSummary: An app\nLicense: MIT\n"

// builder runs specs against one cache.
type builder struct {
	*testing.T
	cache *store.Store
}

func newBuilder(t *testing.T) builder {
	return builder{t, store.Open(t.Context(), t.TempDir(), t.TempDir(), false)}
}

func (b builder) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b builder) input(name, content string) rpmbuild.Input {
	b.Helper()
	file, err := b.cache.PutBytes([]byte(content))
	b.check(err)
	return rpmbuild.Input{Name: name, Mode: 0o644, File: file}
}

// request asks for the packages of the preamble, followed by text.
func (b builder) request(text string, sources ...rpmbuild.Input) rpmbuild.Request {
	b.Helper()
	arch, err := spec.ParseArch("amd64")
	b.check(err)
	s, err := spec.Parse("app.spec", spec.Options{Arch: arch, Overlay: map[string][]byte{"app.spec": []byte(preamble + text)}})
	b.check(err)
	return rpmbuild.Request{
		Spec: s, Arch: arch, Sources: sources, Pack: true,
		Time: time.Unix(1700000000, 0), Sandbox: script.Sandbox{Env: []string{"PATH=" + os.Getenv("PATH")}},
	}
}

func (b builder) run(req rpmbuild.Request) (rpmbuild.Result, error) {
	// Not TempDir, whose cleanup would race with the removal that Run leaves running.
	scratch, err := os.MkdirTemp("", "rpmbuild-test")
	b.check(err)
	b.Cleanup(func() { _ = os.RemoveAll(scratch) })
	scratch, err = filepath.EvalSymlinks(scratch)
	b.check(err)
	return rpmbuild.Run(b.Context(), b.cache, scratch, req)
}

// rpm is a package as an independent reader sees it.
type rpm struct {
	*rpmutils.RpmHeader
	raw []byte
	// files has "MODE USER:GROUP FLAGS" for each path.
	files    map[string]string
	contents map[string]string
	links    map[string]string
}

// build returns the packages by their file names.
func (b builder) build(req rpmbuild.Request) map[string]rpm {
	b.Helper()
	result, err := b.run(req)
	b.check(err)
	packages := map[string]rpm{}
	for _, built := range result.Packages {
		var file bytes.Buffer
		chunks, err := built.Chunks(b.cache, nil)
		b.check(err)
		_, err = file.ReadFrom(oci.Join(context.Background(), chunks))
		b.check(err)
		packages[built.FileName()] = b.read(file.Bytes())
	}
	return packages
}

func (b builder) buildOne(req rpmbuild.Request) rpm {
	b.Helper()
	packages := b.build(req)
	pkg, ok := packages["app-1.2-3.x86_64.rpm"]
	if !ok || len(packages) != 1 {
		b.Fatalf("got %d packages, want app-1.2-3.x86_64.rpm alone", len(packages))
	}
	return pkg
}

func (b builder) read(data []byte) rpm {
	b.Helper()
	_, _, err := rpmutils.Verify(bytes.NewReader(data), nil)
	b.check(err)
	file, err := rpmutils.ReadRpm(bytes.NewReader(data))
	b.check(err)
	pkg := rpm{file.Header, data, map[string]string{}, map[string]string{}, map[string]string{}}
	if !pkg.HasTag(rpmutils.BASENAMES) {
		return pkg
	}
	files, err := pkg.GetFiles()
	b.check(err)
	for _, f := range files {
		pkg.files[f.Name()] = describe(f.Mode(), f.UserName()+":"+f.GroupName(), f.Flags())
		pkg.links[f.Name()] = f.Linkname()
	}
	payload, err := file.PayloadReaderExtended()
	b.check(err)
	for {
		f, err := payload.Next()
		if errors.Is(err, io.EOF) {
			return pkg
		}
		b.check(err)
		content, err := io.ReadAll(payload)
		b.check(err)
		pkg.contents[f.Name()] = string(content)
	}
}

func describe(mode int, owner string, flags int) string {
	return fmt.Sprintf("%o %s %d", mode, owner, flags)
}

func (b builder) wantContent(pkg rpm, path, want string) {
	b.Helper()
	if got := pkg.contents[path]; got != want {
		b.Errorf("%s holds %q, want %q", path, got, want)
	}
}

// wantTag checks that each of want is among a tag's values.
func (b builder) wantTag(pkg rpm, tag int, want ...string) {
	b.Helper()
	got, err := pkg.GetStrings(tag)
	b.check(err)
	for _, value := range want {
		if !slices.Contains(got, value) {
			b.Errorf("tag %d is %q, which lacks %q", tag, got, value)
		}
	}
}
