//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	securejoin "github.com/cyphar/filepath-securejoin"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/spec"
)

// Random files, links and folders go on random bases. The description is also
// carried out on a copy of the mounted base, and the two trees must be equal.
func TestLayersMeanWhatTheySay(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		missing(t, "root, for overlay mounts and owners,")
	}
	w := newWorkspace(t, "")
	write(t, w.path("caasrel.yaml"), "version: 1\nmirrors: {base.example: ./mirror}\n")
	write(t, w.path("components/app/app.spec"), "Name: app\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\n%description\n%files\n")
	manifest := "images:\n"
	var meant []*meaning
	for seed := range uint64(12) {
		m := &meaning{t: t, random: rand.New(rand.NewPCG(13, seed)), name: fmt.Sprint("i", seed), sources: w.path("components/app"), root: t.TempDir()}
		writeBase(t, w.path("mirror/"+m.name), m.baseLayer(nil), m.baseLayer([]string{".wh.", ".wh..wh..opq"}))
		onOverlay(t, "oci:"+w.path("mirror/"+m.name)+":1", "cp -a . "+m.root)
		manifest += fmt.Sprintf("  - name: %s\n    base: base.example/%[1]s:1\n    files:\n%s", m.name, m.describe())
		meant = append(meant, m)
	}
	write(t, w.path("components/app/component.yaml"), manifest)
	w.build("--image")
	const listing = `find . -mindepth 1 \( -type f -printf '%p %m %U:%G %s\n' -o -printf '%p %y %m %U:%G %l\n' \) | sort`
	entries := 0
	detours := 0
	for _, m := range meant {
		want := run(t, "sh", "-c", "cd "+m.root+" && "+listing)
		equal(t, m.name, onOverlay(t, "oci:"+w.path("dist/oci")+":"+m.name+":1-1", listing), want)
		entries += len(m.taken)
		detours += m.detours
	}
	t.Logf("%d images with %d entries, %d of them by way of a link", len(meant), entries, detours)
	if detours < len(meant) {
		t.Error("too few destinations pass through a link to prove anything")
	}
}

// onOverlay has skopeo unpack an image into an overlay store, and runs a script in a mount of its layers.
func onOverlay(t *testing.T, image, script string) string {
	t.Helper()
	dir := t.TempDir()
	// A mount namespace of their own ends every mount with the process.
	run(t, "unshare", "--mount", tool(t, "skopeo"), "--insecure-policy", "copy", image, "containers-storage:[overlay@"+dir+"/store+"+dir+"/run]localhost/image")
	must(t, os.Mkdir(dir+"/mount", 0o755))
	var lower []string
	for _, layer := range decode[[]struct{ ID string }](t, read(t, dir+"/store/overlay-layers/layers.json")) {
		lower = slices.Insert(lower, 0, dir+"/store/overlay/"+layer.ID+"/diff")
	}
	mount := "mount -t overlay overlay -o lowerdir=" + strings.Join(lower, ":") + " " + dir + "/mount"
	return run(t, "unshare", "--mount", "sh", "-c", mount+" && cd "+dir+"/mount && "+script)
}

// writeBase writes an OCI layout whose image has the tag 1.
func writeBase(t *testing.T, dir string, layers ...[]tar.Header) {
	t.Helper()
	image, err := mutate.ConfigFile(mutate.MediaType(empty.Image, types.OCIManifestSchema1), &v1.ConfigFile{
		OS: "linux", Architecture: spec.HostArch().Go, RootFS: v1.RootFS{Type: "layers"},
	})
	must(t, err)
	for _, headers := range layers {
		var layer bytes.Buffer
		archive := tar.NewWriter(&layer)
		for _, header := range headers {
			must(t, archive.WriteHeader(&header))
		}
		must(t, archive.Close())
		image, err = mutate.AppendLayers(image, static.NewLayer(layer.Bytes(), types.OCIUncompressedLayer))
		must(t, err)
	}
	folder, err := layout.Write(dir, empty.Index)
	must(t, err)
	name := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": "1"})
	must(t, folder.AppendImage(mutate.ConfigMediaType(image, types.OCIConfigJSON), name))
}

// meaning makes a random description, and carries it out in root.
type meaning struct {
	t                   *testing.T
	random              *rand.Rand
	name, sources, root string
	// taken are the places in root that the description fills.
	taken   []string
	detours int
}

func pick[T any](random *rand.Rand, of ...T) T { return of[random.IntN(len(of))] }

func (m *meaning) somePath(names ...string) string {
	name := "/"
	for range 1 + m.random.IntN(3) {
		name = path.Join(name, pick(m.random, names...))
	}
	return name
}

// baseLayer returns folders, files and links, and some of the given whiteouts.
func (m *meaning) baseLayer(whiteouts []string) (headers []tar.Header) {
	var fill func(dir string, depth int)
	fill = func(dir string, depth int) {
		for _, name := range []string{"a", "b", "c"} {
			h := tar.Header{Name: dir + name, Typeflag: tar.TypeReg, Mode: 0o644}
			switch kind := m.random.IntN(10); {
			case kind < 4 && depth < 3:
				h = tar.Header{Name: h.Name + "/", Typeflag: tar.TypeDir, Mode: pick[int64](m.random, 0o755, 0o700, 0o1777, 0o555), Uid: m.random.IntN(3), Gid: m.random.IntN(3)}
			case kind < 7:
				h.Typeflag = tar.TypeSymlink
				h.Linkname = pick(m.random, "", ".", "..", "../../..") + m.somePath("a", "b", "c")
			case kind == 7 && whiteouts != nil && depth == 0:
				h.Name = dir + whiteouts[0] + name
			case kind == 8:
				continue
			}
			headers = append(headers, h)
			if h.Typeflag == tar.TypeDir {
				if whiteouts != nil && m.random.IntN(4) == 0 {
					headers = append(headers, tar.Header{Name: h.Name + whiteouts[1], Typeflag: tar.TypeReg})
				}
				fill(h.Name, depth+1)
			}
		}
	}
	fill("", 0)
	return headers
}

// describe returns the entries of `files`.
func (m *meaning) describe() (lines string) {
	for i := range 2 {
		dst := path.Join(path.Dir(m.somePath("a", "b", "c")), fmt.Sprint("link", i))
		target := m.somePath("a", "b", "new")
		if at := m.place(dst); at != "" {
			must(m.t, os.Symlink(target, at))
			lines += fmt.Sprintf("      - {link: %s, dst: %s}\n", target, dst)
		}
	}
	for i := range 14 {
		dst := m.somePath("a", "b", "c", "link0", "link1", "new")
		src := fmt.Sprint(m.name, "-", i)
		if i%3 == 0 {
			lines += m.folder(src, dst)
		} else {
			lines += m.file(src, path.Join(dst, pick(m.random, "c", "f", "g")))
		}
	}
	return lines
}

// place returns where in root a file at dst goes, with its folders made, or "" if it cannot go there.
func (m *meaning) place(dst string) string {
	dir, err := securejoin.SecureJoin(m.root, path.Dir(dst))
	at := filepath.Join(dir, path.Base(dst))
	if err != nil || slices.Contains(m.taken, at) || !m.canBeFolder(dir) {
		return ""
	}
	if old, err := os.Lstat(at); err == nil && !old.Mode().IsRegular() {
		return ""
	}
	m.makeFolder(dir)
	_ = os.Remove(at) // The base may have a file there.
	m.taken = append(m.taken, at)
	if at != m.root+dst {
		m.detours++
	}
	return at
}

func (m *meaning) canBeFolder(dir string) bool {
	for ; len(dir) > len(m.root); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			return false
		}
	}
	return true
}

func (m *meaning) makeFolder(dir string) {
	if _, err := os.Lstat(dir); err != nil {
		m.makeFolder(filepath.Dir(dir))
		must(m.t, os.Mkdir(dir, 0o755))
		m.set(dir, 0o755, 0)
	}
}

func (m *meaning) set(at string, mode fs.FileMode, owner int) {
	must(m.t, os.Chown(at, owner, owner))
	must(m.t, os.Chmod(at, mode))
}

func (m *meaning) file(src, dst string) string {
	at := m.place(dst)
	if at == "" {
		return ""
	}
	content := strings.Repeat("x", pick(m.random, 1, 2, 3, 4, 1<<20))
	owner := m.random.IntN(3)
	write(m.t, filepath.Join(m.sources, src), content)
	write(m.t, at, content)
	m.set(at, 0o640, owner)
	return fmt.Sprintf("      - {src: %s, dst: %s, mode: '0640', owner: '%d'}\n", src, dst, owner)
}

// folder copies a folder that has a file and an empty folder, with an owner and a mode or with neither.
func (m *meaning) folder(src, dst string) string {
	top, err := securejoin.SecureJoin(m.root, dst)
	if err != nil || top == m.root || slices.Contains(m.taken, top) || !m.canBeFolder(top) {
		return ""
	}
	m.taken = append(m.taken, top)
	for _, dir := range []string{filepath.Join(m.sources, src), top} {
		m.makeFolder(filepath.Join(dir, src, "empty"))
		write(m.t, filepath.Join(dir, src, "file"), src)
		m.set(filepath.Join(dir, src, "file"), 0o644, 0)
	}
	if m.random.IntN(2) == 0 {
		return fmt.Sprintf("      - {src: %s, dst: %s}\n", src, dst)
	}
	for _, dir := range []string{top, filepath.Join(top, src), filepath.Join(top, src, "empty")} {
		m.set(dir, 0o750, 7)
	}
	m.set(filepath.Join(top, src, "file"), 0o640, 7)
	return fmt.Sprintf("      - {src: %s, dst: %s, mode: '0640', owner: '7'}\n", src, dst)
}
