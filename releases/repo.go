package releases

import (
	"context"

	"github.com/caasrel/caasrel/internal/history"
	"github.com/caasrel/caasrel/internal/keyfile"
)

// RepoOptions say where a yum repository is written and served.
type RepoOptions struct {
	Dir string
	// URL is where Dir is served. If it is empty, that of the last run stays.
	URL string
	// Key, if set, is the OpenPGP key that signs the index: a file, env://NAME or a
	// key in a KMS. No RPM is signed again.
	Key string
	// Env is the environment, with the key's password.
	Env []string
}

// RepoSource is a release with the keys to verify it with.
type RepoSource struct {
	Release *Release
	Trust   Trust
}

// RepoResult has the Repos that WriteRepo wrote, and the paths of the RPMs that it Pruned.
type RepoResult = history.RepoResult

// WriteRepo verifies releases, and makes a folder the yum repository of exactly
// those, with a subfolder for each distribution. If it refuses, nothing has changed.
func WriteRepo(ctx context.Context, chosen []RepoSource, opts RepoOptions) (*RepoResult, error) {
	where := history.RepoOptions{Dir: opts.Dir, URL: opts.URL}
	if opts.Key != "" {
		key, err := keyfile.RPM(ctx, opts.Env, opts.Key)
		if err != nil {
			return nil, err
		}
		where.Key = key
	}
	var sources []history.RepoSource
	for _, source := range chosen {
		sources = append(sources, history.RepoSource{Release: source.Release.inner(), Trust: source.Trust})
	}
	return history.WriteRepo(ctx, sources, where)
}
