// Package rig sets up what the demo, the end-to-end tests and the benchmark run
// against: a local mirror of the stock components' sources, and a registry.
package rig

import (
	"archive/tar"
	"bytes"

	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/klauspost/compress/gzip"
)

// Tool returns the path of a program from `make`'s tools or the PATH, or "".
func Tool(name string) string {
	for _, candidate := range []string{filepath.Join(os.Getenv("CAASREL_TOOLS"), name), name, "/usr/sbin/" + name} {
		if found, err := exec.LookPath(candidate); err == nil {
			return found
		}
	}
	return ""
}

// Binary returns the path of a real upstream binary, or "".
func Binary(name string) string {
	found, _ := filepath.EvalSymlinks(filepath.Join(os.Getenv("CAASREL_TOOLS"), name))
	if !filepath.IsAbs(found) {
		return ""
	}
	return found
}

// Mirror says what a mirror holds.
type Mirror struct{ Real, StandIns []string }

// binaryIn is where the official images have their programs.
var binaryIn = map[string]string{"etcd": "usr/local/bin/etcd", "coredns": "coredns"}

// Stock writes the stock workspace to dir, and points it at a mirror.
func Stock(caasrel, dir, mirror string) (*Mirror, error) {
	if _, err := Output(caasrel, "init", dir); err != nil {
		return nil, err
	}
	return PointAtMirror(caasrel, dir, mirror)
}

// PointAtMirror sets a stock workspace to the versions of the real binaries at hand, and fills a mirror for it.
func PointAtMirror(caasrel, dir, mirror string) (*Mirror, error) {
	for component, program := range map[string]string{"kubernetes": "kubelet", "etcd": "etcd", "coredns": "coredns"} {
		if err := matchVersion(caasrel, dir, component, Binary(program)); err != nil {
			return nil, err
		}
	}
	listing, err := Output(caasrel, "-C", dir, "list", "--all", "--json")
	if err != nil {
		return nil, err
	}
	var components []struct{ Sources []string }
	if err := json.Unmarshal([]byte(listing), &components); err != nil {
		return nil, err
	}
	m, prefixes := &Mirror{}, map[string]string{}
	for _, c := range components {
		for _, source := range c.Sources {
			place, isURL := strings.CutPrefix(source, "https://")
			host, _, _ := strings.Cut(place, "/")
			prefixes[strings.TrimSuffix(source, place)+host] = filepath.Join(mirror, host)
			if isURL {
				err = m.addFile(filepath.Join(mirror, place))
			} else {
				err = m.addImage(mirror, source)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	mirrors, _ := json.Marshal(prefixes)
	return m, os.WriteFile(filepath.Join(dir, "caasrel.yaml"), fmt.Appendf(nil, "version: 1\nmirrors: %s\n", mirrors), 0o644)
}

// Output runs a program, and returns what it printed.
func Output(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(out), err
}

func matchVersion(caasrel, dir, component, binary string) error {
	if binary == "" {
		return nil
	}
	out, err := Output(binary, "--version")
	if err != nil {
		return err
	}
	version := regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(out)
	if shown, err := Output(caasrel, "-C", dir, "show", component, "--json"); err != nil || strings.Contains(shown, `"version": "`+version+`"`) {
		return err
	}
	_, err = Output(caasrel, "-C", dir, "bump", component, "--upstream", version, "--force")
	return err
}

func standIn(name string) []byte {
	return []byte("#!/bin/sh\necho 'This is a stand-in for " + name + ", not the real program.'\nexit 1\n")
}

func (m *Mirror) addFile(file string) error {
	name := filepath.Base(file)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	if binary := Binary(name); binary != "" {
		m.Real = append(m.Real, name)
		return os.Symlink(binary, file)
	}
	m.StandIns = append(m.StandIns, name)
	return os.WriteFile(file, standIn(name), 0o755)
}

func (m *Mirror) addImage(mirror, reference string) (err error) {
	repository, tag, _ := strings.Cut(reference, ":")
	name := path.Base(repository)
	files := map[string][]byte{"STAND-IN": standIn(reference)}
	if binaryIn[name] != "" && Binary(name) != "" {
		m.Real = append(m.Real, name)
		if files[binaryIn[name]], err = os.ReadFile(Binary(name)); err != nil {
			return err
		}
	} else {
		m.StandIns = append(m.StandIns, reference)
	}
	// These builds of Kubernetes need a dynamic loader and the C library, and their stand-ins a shell. The base lends them this machine's.
	if name == "distroless-iptables" {
		if Binary("kube-apiserver") == "" {
			if files["bin/sh"], err = os.ReadFile("/bin/sh"); err != nil {
				return err
			}
		}
		libraries, _ := Output("ldd", "/bin/sh")
		for _, library := range regexp.MustCompile(`/\S+`).FindAllString(libraries, -1) {
			if files[path.Clean(library)[1:]], err = os.ReadFile(library); err != nil {
				return err
			}
		}
	}
	image, err := Image(runtime.GOARCH, files)
	if err != nil {
		return err
	}
	dir, err := layout.Write(filepath.Join(mirror, repository), empty.Index)
	if err != nil {
		return err
	}
	return dir.AppendImage(image, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": tag}))
}

// Image makes an image of executable files, with go-containerregistry alone.
func Image(arch string, files map[string][]byte) (v1.Image, error) {
	var data bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data.Bytes())), nil })
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}
