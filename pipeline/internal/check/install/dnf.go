package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
)

// The parts of a rehearsal's folder, and where the root sees that.
const (
	repoFile  = "caasrel.repo"
	downloads = "downloads"
	seenAt    = "/caasrel-rehearsal"
)

// prepare writes both releases as repositories. They come before the root's, which may offer the same names.
func (r *rehearsal) prepare(ctx context.Context) (err error) {
	if r.now, err = writeRepository(ctx, r.dir, "this-release", r.RPMs); err != nil {
		return err
	}
	if r.earlier, err = writeRepository(ctx, r.dir, "earlier-release", r.Earlier); err != nil {
		return err
	}
	text := r.Repos.File
	for _, id := range []string{r.now.id, r.earlier.id} {
		text += fmt.Sprintf("[%s]\nname=%[1]s\nbaseurl=file://%s/%[1]s\nenabled=0\ngpgcheck=0\nrepo_gpgcheck=0\npriority=1\nmodule_hotfixes=1\n", id, seenAt)
	}
	return errors.Join(os.WriteFile(filepath.Join(r.dir, repoFile), []byte(text), 0o600), os.Mkdir(filepath.Join(r.dir, downloads), 0o700))
}

// fetchAndRun has dnf download and test a transaction, and then run it with no network, since scriptlets get none.
func (r *rehearsal) fetchAndRun(ctx context.Context, root *buildroot.Root, release repository, args []string) (*buildroot.Root, error) {
	mounts := append([]sandbox.Mount{
		{Path: r.dir, At: seenAt, Access: sandbox.Read},
		{Path: filepath.Join(r.dir, downloads), At: seenAt + "/" + downloads, Access: sandbox.Write},
		{Path: filepath.Join(r.dir, repoFile), At: "/etc/yum.repos.d/" + repoFile, Access: sandbox.Read},
	}, r.Repos.Mounts...)
	dnf := append([]string{
		"dnf", "--assumeyes", "--enablerepo=" + release.id,
		"--setopt=cachedir=" + seenAt + "/" + downloads, "--setopt=keepcache=1", "--setopt=install_weak_deps=0",
	}, r.Repos.Options...)
	fetch := buildroot.Command{Args: slices.Concat(dnf, []string{"--setopt=tsflags=test"}, args), Mounts: mounts, Env: r.Repos.Env, Network: r.Repos.Network}
	root, err := r.run(ctx, root, fetch, false)
	if err != nil {
		return nil, err
	}
	// dnf finds its downloads by the repositories' URLs, which may hold its variables.
	variables := slices.DeleteFunc(slices.Clone(r.Repos.Env), func(entry string) bool { return !strings.HasPrefix(entry, "DNF_VAR_") })
	// Nothing in this release can mend how the earlier one installs.
	strict := release.id == r.now.id
	return r.run(ctx, root, buildroot.Command{Args: slices.Concat(dnf, []string{"--cacheonly"}, args), Mounts: mounts, Env: variables}, strict)
}

// run fails if dnf does. dnf exits 0 after most failed scriptlets, so with strict it also
// fails for those of either release. Those of other packages may need a real host.
func (r *rehearsal) run(ctx context.Context, root *buildroot.Root, command buildroot.Command, strict bool) (*buildroot.Root, error) {
	changed, output, err := root.Change(ctx, command)
	_, failed := errors.AsType[*buildroot.Failure](err)
	if err != nil && !failed {
		return nil, err
	}
	if failed || strict {
		if err := failedScriptlet(output, slices.Concat(r.now.packages, r.earlier.packages)); err != nil {
			return nil, err
		}
	}
	if failed {
		return nil, problem.New("dnf fails%s", excerpt(output)).
			Hint("correct the packages; or, if dnf lacks another one, add its repository under `repos` of the build root for %s", r.Dist)
	}
	return changed, nil
}

func excerpt(lines []string) string {
	const most = 20
	return redact.URLs(process.Excerpt(lines[max(0, len(lines)-most):]))
}

// installedIn returns the full names of a root's packages, by name.
func installedIn(ctx context.Context, root *buildroot.Root) (map[string][]string, error) {
	var list strings.Builder
	query := []string{"rpm", "--query", "--all", "--queryformat", `%{NAME} %{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}\n`}
	if output, err := root.Run(ctx, buildroot.Command{Args: query, Stdout: &list}); err != nil {
		return nil, fmt.Errorf("the packages in %s cannot be listed: %w%s", root.Name, err, excerpt(output))
	}
	installed := map[string][]string{}
	for line := range strings.Lines(list.String()) {
		name, fullName, _ := strings.Cut(strings.TrimSpace(line), " ")
		installed[name] = append(installed[name], fullName)
	}
	return installed, nil
}
