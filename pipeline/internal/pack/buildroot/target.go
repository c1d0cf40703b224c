package buildroot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/internal/store"
)

// Target is an image for which a root's dnf chooses packages. None of its programs is run.
type Target struct {
	// Arch is rpm's name for its architecture, which need not be the root's.
	Arch string
	// Base is nil for scratch.
	Base *oci.Artifact
	// Added are the RPMs that it has beyond the base, in groups of which a later one may upgrade an earlier one.
	Added [][]store.File
}

// ResolveFor asks dnf what it would install in an image. The image's package database
// takes the place of the root's, so dnf keeps all of the root's settings and repositories.
func (r *Root) ResolveFor(ctx context.Context, target Target, repos Repos, names []string) ([]Download, error) {
	dir, err := os.MkdirTemp(r.scratch, "target")
	if err != nil {
		return nil, safefile.Explain(r.scratch, err)
	}
	defer safefile.RemoveTree(dir)
	own, err := r.describe(ctx)
	if err != nil {
		return nil, err
	}
	database := sandbox.Mount{At: own.database, Access: sandbox.Write}
	if database.Path, err = r.copyDatabase(ctx, dir, target.Base); err != nil {
		return nil, fmt.Errorf("the base's package database cannot be read: %w", err)
	}
	for _, rpms := range target.Added {
		if err := r.register(ctx, database, rpms); err != nil {
			return nil, err
		}
	}
	repos.Mounts = append(slices.Clip(repos.Mounts), database)
	repos.Options = append(slices.Clip(repos.Options), "--forcearch="+target.Arch)
	if own.releasever != "" {
		// dnf would look for it in the image, which may be empty. The user's own variable comes later, and wins.
		repos.Env = append([]string{"DNF_VAR_releasever=" + own.releasever}, repos.Env...)
	}
	downloads, err := r.resolve(ctx, repos, names)
	return downloads, r.explainDNF(err, "the packages of `install` for "+target.Arch)
}

// description has the folder of a root's package database, and the value of $releasever if it has one.
type description struct{ database, releasever string }

const describeScript = `database=$(rpm --eval '%{_dbpath}') && readlink -m "$database" || exit
rpm --query --whatprovides system-release --queryformat 'version = %{VERSION}\n[%{PROVIDENAME} = %{PROVIDEVERSION}\n]' || true`

// dnf takes $releasever from this capability, or else from the version of the release's package.
var releaseverForms = []string{`(?m)^system-release\(releasever\) = (\S+)`, `(?m)^version = (\S+)`}

func (r *Root) describe(ctx context.Context) (d description, err error) {
	var output strings.Builder
	if _, err := r.Run(ctx, Command{Args: []string{"sh", "-c", describeScript}, Stdout: &output}); err != nil {
		return d, err
	}
	d.database, _, _ = strings.Cut(output.String(), "\n")
	for _, form := range releaseverForms {
		if match := regexp.MustCompile(form).FindStringSubmatch(output.String()); match != nil {
			d.releasever = match[1]
			break
		}
	}
	return d, nil
}

// Where distributions keep rpm's database, and its file in each of rpm's formats.
var (
	databaseDirs  = []string{"usr/lib/sysimage/rpm", "var/lib/rpm", "usr/share/rpm"}
	databaseFiles = []string{"rpmdb.sqlite", "Packages", "Packages.db"}
)

// copyDatabase returns a folder below dir that has an image's package database, and is empty if the image has none.
func (r *Root) copyDatabase(ctx context.Context, dir string, image *oci.Artifact) (string, error) {
	if image == nil {
		return dir, nil
	}
	isWanted := func(name string) bool {
		return slices.Contains(databaseDirs, path.Dir(name)) || strings.HasPrefix(path.Base(name), whiteout)
	}
	if err := unpackLayers(ctx, r.cache, dir, image.Layers, isWanted); err != nil {
		return "", err
	}
	for _, folder := range databaseDirs {
		for _, file := range databaseFiles {
			if info, err := os.Lstat(filepath.Join(dir, folder, file)); err == nil && info.Mode().IsRegular() {
				return filepath.Join(dir, folder), nil
			}
		}
	}
	return os.MkdirTemp(dir, "empty")
}

// register enters RPMs into a database, and installs no file.
func (r *Root) register(ctx context.Context, database sandbox.Mount, rpms []store.File) error {
	if len(rpms) == 0 {
		return nil
	}
	command := rpmCommand(rpms, "--justdb", "--replacefiles", "--nodeps", "--noscripts", "--notriggers", "--ignorearch", "--ignoresize")
	command.Mounts = append(command.Mounts, database)
	_, err := r.Run(ctx, command)
	if failure, ok := errors.AsType[*Failure](err); ok {
		return problem.New("the rpm of the build root %s cannot add the image's packages to its base's database%s", r.Name, failure.Excerpt(12)).
			Hint("set `dist` to the distribution of the base and of those packages")
	}
	return err
}
