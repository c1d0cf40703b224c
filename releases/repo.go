package releases

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/internal/yum"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// RepoOptions say where a yum repository is written and served.
type RepoOptions struct {
	Dir string
	// URL is where Dir is served. If it is empty, that of the last run stays.
	URL string
	// Key, if set, signs the index. No RPM is signed again.
	Key *pgp.Key
	// NoSign allows unsigned RPMs, in a repository of which hosts check nothing.
	NoSign bool
}

// HasSignedIndex reports whether the yum repository in dir has a signature of its index.
func HasSignedIndex(dir string) bool {
	metadata, err := yum.ReadMetadata(dir)
	return err == nil && metadata.Signed()
}

// Repo is a yum repository that WriteRepo wrote.
type Repo struct {
	Dist string `json:"dist,omitempty"`
	Dir  string `json:"dir"`
	// Packages are file names.
	Packages []string `json:"packages"`
}

// RepoResult is what WriteRepo did.
type RepoResult struct {
	Repos []Repo `json:"repositories"`
	// Pruned has the paths, from the folder, of the RPMs that were removed.
	Pruned []string `json:"pruned"`
}

// RepoSource is a release with the keys to verify it with.
type RepoSource struct {
	Release *Release
	Trust   Trust
}

// repoContent is all that the chosen releases put in a folder.
type repoContent struct {
	// rpms has each package by its path from the folder.
	rpms map[string]repoRPM
	// dists has the file names of each distribution. That of releases which name none is "".
	dists map[string][]string
	keys  yum.Keys
	fixes fixesByDigest
	// from has the releases that give each distribution packages.
	from map[string][]*Release
}

type repoRPM struct {
	RPM
	from *Release
}

// WriteRepo verifies releases, and makes a folder the yum repository of exactly
// those, with a subfolder for each distribution. If it refuses, nothing has changed.
func WriteRepo(ctx context.Context, chosen []RepoSource, opts RepoOptions) (*RepoResult, error) {
	if err := checkRepoURL(opts.URL); err != nil {
		return nil, err
	}
	for _, c := range chosen {
		if err := c.Trust.Revoked.CheckSigners(nil, opts.Key); err != nil {
			return nil, err
		}
		if err := CheckRPMKey(opts.Key, c.Release.rpmBuilds()); err != nil {
			return nil, err
		}
	}
	content, err := gatherRPMs(ctx, chosen)
	if err != nil {
		return nil, err
	}
	_, statErr := os.Stat(opts.Dir)
	isNew := statErr != nil
	if err := os.MkdirAll(opts.Dir, 0o755); err != nil {
		return nil, safefile.Explain(opts.Dir, err)
	}
	unlock, err := safefile.Lock(ctx, opts.Dir, func() { progress.Notef(ctx, "waiting for another caasrel that writes to %s", opts.Dir) })
	if err != nil {
		return nil, err
	}
	defer unlock()
	result, err := content.write(ctx, opts)
	if err != nil && isNew {
		_ = os.Remove(opts.Dir) // It goes only if it is empty.
	}
	return result, err
}

func checkRepoURL(address string) error {
	if address == "" {
		return nil
	}
	const hint = "pass the address at which the folder is served, such as https://rpms.example.com/caas"
	u, err := url.Parse(address)
	switch {
	case err != nil || strings.ContainsFunc(address, unicode.IsSpace) || strings.ContainsAny(address, "?#,"):
		return problem.Usage("the URL has a space, a query or another character that a .repo file cannot hold").Hint(hint)
	case u.User != nil:
		return problem.Usage("the URL holds a login, which %s would show to every reader", RepoName).Hint("leave it out, and set username and password on the hosts")
	case !slices.Contains([]string{"http", "https", "ftp", "file"}, u.Scheme) || u.Host == "" && (u.Scheme != "file" || u.Path == ""):
		return problem.Usage("%q is no URL that dnf reads", address).Hint(hint)
	}
	return nil
}

func gatherRPMs(ctx context.Context, chosen []RepoSource) (repoContent, error) {
	content := repoContent{rpms: map[string]repoRPM{}, dists: map[string][]string{}, from: map[string][]*Release{}, fixes: fixesByDigest{}}
	byName := map[string]repoRPM{}
	for _, c := range chosen {
		r := c.Release
		if err := r.needRPMs(); err != nil {
			return content, err
		}
		if err := r.verifyForCopy(ctx, verifying{Trust: c.Trust}); err != nil {
			return content, err
		}
		if len(r.RPMs()) == 0 {
			return content, problem.In(r.Path, "the release has no RPMs").Hint("leave it out, or make it with `build --rpm`")
		}
		content.keys = append(content.keys, r.RPMKeys()...)
		content.fixes.add(r.Record)
		for _, rpm := range r.RPMs() {
			name := rpm.FileName()
			if other, known := byName[name]; known && other.Digest != rpm.Digest {
				return content, problem.New("%s and %s have different files named %s", other.from.Path, r.Path, name).Hint("leave one of the two releases out")
			}
			byName[name] = repoRPM{rpm, r}
			repo := rpm.repository()
			file := path.Join(repo, name)
			if _, known := content.rpms[file]; !known && yum.IsPackage(name) {
				content.rpms[file] = byName[name]
				content.dists[repo] = append(content.dists[repo], name)
				if !slices.Contains(content.from[repo], r) {
					content.from[repo] = append(content.from[repo], r)
				}
			}
		}
	}
	return content, nil
}

// write adds packages, then changes the indexes, and only then prunes.
func (c repoContent) write(ctx context.Context, opts RepoOptions) (*RepoResult, error) {
	state, err := readRepoState(opts.Dir)
	if err != nil {
		return nil, err
	}
	missing, err := c.missing(ctx, opts.Dir, state)
	if err != nil {
		return nil, err
	}
	dists := slices.Sorted(maps.Keys(c.dists))
	state.URL = cmp.Or(strings.TrimRight(opts.URL, "/"), state.URL)
	state.Dists = slices.Compact(slices.Sorted(slices.Values(append(state.Dists, dists...))))
	staged, err := c.stage(ctx, opts.Dir, missing)
	defer staged.discard()
	if err != nil {
		return nil, err
	}
	result := &RepoResult{}
	var plans []*yum.Plan
	for _, dist := range dists {
		plan, err := c.plan(ctx, opts, state.URL, dist, staged)
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
		result.Repos = append(result.Repos, Repo{dist, filepath.Join(opts.Dir, dist), slices.Sorted(slices.Values(c.dists[dist]))})
	}
	if err := state.add(opts.Dir, staged); err != nil {
		return nil, err
	}
	for _, plan := range plans {
		if err := plan.Write(ctx); err != nil {
			return nil, err
		}
	}
	result.Pruned, err = state.prune(ctx, opts.Dir, c)
	return result, err
}

// plan makes the repository of one distribution. address is where opts.Dir is served, if that is known.
func (c repoContent) plan(ctx context.Context, opts RepoOptions, address, dist string, staged stagedFiles) (*yum.Plan, error) {
	repo := yum.Repository{Dir: filepath.Join(opts.Dir, dist), Keys: c.keys, Key: opts.Key, NoSign: opts.NoSign}
	if address != "" {
		repo.URL = strings.TrimSuffix(address+"/"+dist, "/")
	}
	pathOf := staged.pathsIn(opts.Dir)
	for _, name := range c.dists[dist] {
		file := path.Join(dist, name)
		rpm := c.rpms[file]
		repo.Packages = append(repo.Packages, yum.File{Name: name, Path: pathOf(file), Blob: rpm.Blob, Fixes: c.fixes[rpm.Digest]})
	}
	// With its own index, a rollback to one release keeps the repository signed.
	if opts.Key == nil && len(c.from[dist]) == 1 && yum.WantsSignedIndex(repo.Dir) {
		index, err := c.from[dist][0].signedIndex(ctx)
		if err != nil {
			return nil, err
		}
		repo.Signed = index[path.Join(RPMDir, dist)]
	}
	return repo.Plan(ctx)
}

// missing returns the files to write. It fails if one would take a name that the folder has given to other content.
func (c repoContent) missing(ctx context.Context, dir string, state *repoState) (files []string, err error) {
	listed := map[string]string{}
	for _, dist := range slices.Concat(state.Dists, slices.Collect(maps.Keys(c.dists))) {
		packages, err := yum.Listed(filepath.Join(dir, dist))
		if err != nil {
			return nil, err
		}
		if err := yum.MayWrite(filepath.Join(dir, dist), slices.Contains(state.Dists, dist)); err != nil {
			return nil, err
		}
		maps.Copy(listed, packages)
	}
	for _, file := range slices.Sorted(maps.Keys(c.rpms)) {
		rpm := c.rpms[file]
		at := filepath.Join(dir, file)
		digest, isListed := listed[rpm.FileName()]
		if isListed && digest != rpm.Digest {
			return nil, problem.In(at, "the repository lists this name with other content than %s has", rpm.from.Path).Hint(writtenOnce)
		}
		present, err := store.HashOnce(ctx, at)
		if err == nil && present.Blob == rpm.Blob {
			continue
		}
		if err == nil && !isListed && state.Files[file] == "" {
			return nil, problem.In(at, "is another file than %s has, and caasrel did not write it", rpm.from.Path).Hint("move it away")
		}
		if err := safefile.MayReplace(at, func(string) bool { return true }); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// stage fetches and verifies files, and gives none its name yet.
func (c repoContent) stage(ctx context.Context, dir string, files []string) (stagedFiles, error) {
	safefile.Sweep(dir)
	return parallel.Map(ctx, files, func(ctx context.Context, file string) (stagedFile, error) {
		rpm := c.rpms[file]
		pending, err := safefile.Begin(dir)
		if err != nil {
			return stagedFile{}, err
		}
		err = writeJoined(ctx, pending, filepath.Join(dir, file), rpm.from.Chunks(rpm.RPM), rpm.Blob)
		return stagedFile{File{file, rpm.Blob}, pending}, err
	})
}
