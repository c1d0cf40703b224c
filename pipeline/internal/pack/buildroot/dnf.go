package buildroot

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/internal/store"
)

// Repos is what dnf gets besides the image's own repositories.
type Repos struct {
	// File is the text of a .repo file, and Options are further arguments.
	File    string
	Options []string
	// Mounts give it the local folders and keys that those name.
	Mounts  []sandbox.Mount
	Env     []string
	Network bool
}

// Download is an RPM that dnf chose, and whose signature it accepted.
type Download struct {
	store.File
	// Locations are the URLs at which its repositories list a package of that name and version.
	Locations []string
}

const downloadsAt = "/caasrel-downloads"

// Resolve asks dnf what it would install for some dependencies.
func (r *Root) Resolve(ctx context.Context, repos Repos, dependencies []string) ([]Download, error) {
	downloads, err := r.resolve(ctx, repos, dependencies)
	return downloads, r.explainDNF(err, "the BuildRequires")
}

func (r *Root) resolve(ctx context.Context, repos Repos, dependencies []string) ([]Download, error) {
	dir, err := os.MkdirTemp(r.scratch, "dnf")
	if err != nil {
		return nil, safefile.Explain(r.scratch, err)
	}
	defer safefile.RemoveTree(dir)
	downloads := filepath.Join(dir, "downloads")
	if err := os.Mkdir(downloads, 0o700); err != nil {
		return nil, safefile.Explain(dir, err)
	}
	command, err := r.dnfCommand(dir, repos)
	if err != nil {
		return nil, err
	}
	command.Mounts = append(command.Mounts, sandbox.Mount{Path: downloads, At: downloadsAt, Access: sandbox.Write})
	dnf := command.Args

	// A test transaction checks the signatures, and that the packages fit together.
	command.Args = slices.Concat(dnf, []string{"--setopt=tsflags=test", "--setopt=keepcache=1", "--setopt=destdir=" + downloadsAt, "install"}, dependencies)
	if _, err := r.Run(ctx, command); err != nil {
		return nil, err
	}
	found, names, err := r.keepDownloads(ctx, downloads)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	var locations strings.Builder
	command.Args = slices.Concat(dnf, []string{"repoquery", "--location"}, names)
	command.Stdout = &locations
	if _, err := r.Run(ctx, command); err != nil {
		return nil, err
	}
	return locate(found, strings.Fields(locations.String()))
}

// dnfCommand starts a command line for dnf, and writes the repositories' file in dir.
func (r *Root) dnfCommand(dir string, repos Repos) (Command, error) {
	repoFile := filepath.Join(dir, "caasrel.repo")
	// One run reads each index once, and no later run trusts it.
	indexes := filepath.Join(r.scratch, "dnf-"+string(store.KeyOf("indexes", r.key, repos.File, repos.Options)))
	if err := errors.Join(os.MkdirAll(indexes, 0o700), os.WriteFile(repoFile, []byte(repos.File), 0o600)); err != nil {
		return Command{}, safefile.Explain(dir, err)
	}
	command := Command{Env: repos.Env, Network: repos.Network, Mounts: append([]sandbox.Mount{
		{Path: indexes, At: "/caasrel-indexes", Access: sandbox.Write},
		{Path: repoFile, At: "/etc/yum.repos.d/caasrel.repo", Access: sandbox.Read},
	}, repos.Mounts...)}
	command.Args = append([]string{"dnf", "--assumeyes", "--quiet", "--setopt=cachedir=/caasrel-indexes", "--setopt=install_weak_deps=0"}, repos.Options...)
	return command, nil
}

func (r *Root) explainDNF(err error, what string) error {
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		return err
	}
	return problem.New("the dnf of the build root %s cannot get %s%s", r.Name, what, redact.URLs(failure.Excerpt(12))).
		Hint("correct them, or add their repository and its gpgkey under `repos` of that build root")
}

// downloaded is a file of dnf's, by the name that it has in its repository.
type downloaded struct {
	name string
	file store.File
}

// keepDownloads puts dnf's files in the cache, and returns the full name of each package too.
func (r *Root) keepDownloads(ctx context.Context, dir string) (found []downloaded, packages []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		file, err := store.HashOnce(ctx, filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, nil, err
		}
		if file, err = r.cache.Put(file.CopyTo); err != nil {
			return nil, nil, err
		}
		r.cache.MarkDownload(file.Digest)
		name, err := packageName(file)
		if err != nil {
			return nil, nil, fmt.Errorf("dnf's download %s cannot be read: %w", entry.Name(), err)
		}
		found = append(found, downloaded{entry.Name(), file})
		packages = append(packages, name)
	}
	return found, packages, nil
}

func packageName(file store.File) (string, error) {
	content, err := file.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	header, err := rpmutils.ReadHeader(content)
	if err != nil {
		return "", err
	}
	id, err := header.GetNEVRA()
	if err != nil {
		return "", err
	}
	return id.Name + "-" + id.Version + "-" + id.Release + "." + id.Arch, nil
}

func locate(found []downloaded, locations []string) (all []Download, err error) {
	for _, d := range found {
		download := Download{File: d.file}
		for _, location := range locations {
			base := path.Base(location)
			if unescaped, _ := url.PathUnescape(base); base == d.name || unescaped == d.name {
				download.Locations = append(download.Locations, location)
			}
		}
		if len(download.Locations) == 0 {
			return nil, problem.New("`dnf repoquery --location` gives no URL for %s", d.name).Hint("give its repository a baseurl")
		}
		all = append(all, download)
	}
	return all, nil
}
