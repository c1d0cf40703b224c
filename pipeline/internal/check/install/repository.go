package install

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
)

// repository is a release as dnf gets it. Its id is also its folder's name.
type repository struct {
	id       string
	packages []rpm
}

// rpm is a package of a release.
type rpm struct {
	name, version, release, arch string
	file                         store.File
	header                       *rpmutils.RpmHeader
}

// fullName is how rpm names a package in its messages, where it has no epoch.
func (p rpm) fullName() string { return p.name + "-" + p.version + "-" + p.release + "." + p.arch }

func names(packages []rpm) (all []string) {
	for _, p := range packages {
		all = append(all, p.name)
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// among returns those of its packages that are installed.
func (r repository) among(installed map[string][]string) []rpm {
	return slices.DeleteFunc(slices.Clone(r.packages), func(p rpm) bool { return !slices.Contains(installed[p.name], p.fullName()) })
}

func writeRepository(ctx context.Context, parent, id string, rpms []read.PublishedRPM) (r repository, err error) {
	r.id = id
	dir := filepath.Join(parent, id)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return r, safefile.Explain(dir, err)
	}
	r.packages, err = parallel.Map(ctx, rpms, func(ctx context.Context, published read.PublishedRPM) (rpm, error) {
		p, err := writeRPM(ctx, filepath.Join(dir, published.FileName), published)
		if err != nil {
			return p, fmt.Errorf("%s cannot be read: %w", published.FileName, err)
		}
		return p, nil
	})
	if err != nil {
		return r, err
	}
	var files []store.File
	for _, p := range r.packages {
		files = append(files, p.file)
	}
	return r, releases.IndexFolder(ctx, dir, files)
}

func writeRPM(ctx context.Context, path string, published read.PublishedRPM) (p rpm, err error) {
	content := oci.Join(ctx, published.Chunks)
	defer content.Close()
	err = safefile.Stream(path, 0o644, func(w io.Writer) error {
		if p.header, err = rpmutils.ReadHeader(io.TeeReader(content, w)); err != nil {
			return err
		}
		_, err := io.Copy(w, content)
		return err
	})
	if err != nil {
		return p, err
	}
	id, err := p.header.GetNEVRA()
	if err != nil {
		return p, err
	}
	p.name, p.version, p.release, p.arch = id.Name, id.Version, id.Release, id.Arch
	p.file, err = store.HashOnce(ctx, path)
	return p, err
}
