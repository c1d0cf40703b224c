package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// notForBuilds is what the builder image leaves out of the Debian root.
var notForBuilds = []string{
	"./dev/*", "./var/cache/*", "./var/lib/apt", "./var/lib/dpkg", "./usr/share/doc", "./usr/share/locale", "./usr/share/man",
	"./usr/bin/containerd*", "./usr/bin/ctr", "./usr/lib/cni", "./usr/lib/gcc/*/*/lto1", "./usr/bin/*lto-dump*",
	"./usr/share/go-*/test", "./usr/share/go-*/api", "./usr/share/go-*/src/cmd", "./usr/share/go-*/src/*/testdata", "./usr/share/go-*/*_test.go",
}

// builderMacros give Debian's rpm a database, and debuginfo packages, as a distribution of RPMs has them.
const builderMacros = `%_dbpath /var/lib/rpm
%_debugsource_packages 1
%install %{?buildsubdir:%{debug_package}}\
%%install\
%{nil}
`

// ErrNoBuilder is the error of BuilderImage for a user who cannot make the image.
var ErrNoBuilder = errors.New("the builder image is missing, and `make hosts-root` makes it")

// BuilderImage returns an OCI layout with an image, tagged 1, that has Debian's rpmbuild, dnf, gcc and Go.
// Its RPM database is empty. It is made once, which needs root.
func BuilderImage(ctx context.Context) (dir string, err error) {
	dir = inTools("builder", slices.Concat(debianRecipe, notForBuilds, []string{builderMacros})...)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if os.Getuid() != 0 || Tool("debootstrap") == "" || os.Getenv("CAASREL_TOOLS") == "" {
		return "", ErrNoBuilder
	}
	root, err := DebianRoot(ctx)
	if err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(partial)) }()
	image, err := imageOfRoot(root, filepath.Join(partial, "root.tar.zst"))
	if err != nil {
		return "", fmt.Errorf("the builder image: %w", err)
	}
	made, err := layout.Write(filepath.Join(partial, "layout"), empty.Index)
	if err != nil {
		return "", err
	}
	if err := made.AppendImage(image, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": "1"})); err != nil {
		return "", err
	}
	if _, err := Output("chmod", "-R", "a+rX", string(made)); err != nil {
		return "", err
	}
	return dir, os.Rename(string(made), dir)
}

func imageOfRoot(root, archive string) (v1.Image, error) {
	args := []string{"--create", "--zstd", "--file", archive, "--directory", root}
	for _, pattern := range notForBuilds {
		args = append(args, "--exclude", pattern)
	}
	if _, err := Output("tar", append(args, ".")...); err != nil {
		return nil, err
	}
	files, err := tarball.LayerFromFile(archive, tarball.WithMediaType("application/vnd.oci.image.layer.v1.tar+zstd"))
	if err != nil {
		return nil, err
	}
	macros, err := Image(runtime.GOARCH, map[string][]byte{"etc/rpm/macros": []byte(builderMacros)})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(macros, files)
}
