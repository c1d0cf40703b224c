package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/keyfile"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
)

// verifyFlags are for commands that start by verifying a record.
type verifyFlags struct{ key, dir string }

func (a *app) addVerifyFlags(cmd *cobra.Command, f *verifyFlags) {
	a.addNetworkFlags(cmd)
	cmd.Flags().StringVar(&f.key, "key", "", "trust this cosign `KEY`: a file, or env://NAME")
	cmd.Flags().StringVar(&f.dir, "dir", "", "find the release's files in `DIR`")
}

// openRelease opens a record. dir, if set, has its files.
func (a *app) openRelease(ctx context.Context, record, dir string) (*releases.Release, error) {
	return releases.Open(ctx, a.abs(record), releases.Options{Dir: a.abs(dir), Network: a.options.Network})
}

// openWithKey opens a release, and the key to verify it with.
func (a *app) openWithKey(ctx context.Context, record string, f verifyFlags) (*releases.Release, *images.PublicKey, error) {
	stayLean()
	release, err := a.openRelease(ctx, record, f.dir)
	if err != nil {
		return nil, nil, err
	}
	key, err := a.trustedKey(f.key, filepath.Join(filepath.Dir(release.Path), releases.PublicKeyName), filepath.Join(release.Dir, releases.PublicKeyName))
	return release, key, err
}

// trustedKey opens the flag's key, else CAASREL_KEY's, else the first fallback that exists.
func (a *app) trustedKey(flag string, fallbacks ...string) (*images.PublicKey, error) {
	location := cmp.Or(flag, a.getenv(keyfile.CosignVariable))
	for _, path := range fallbacks {
		if _, err := os.Stat(path); err == nil && location == "" {
			location = path
			a.notef("warning: %s came with the release, so it proves nothing about its origin: pass --key", path)
		}
	}
	if location == "" {
		return nil, problem.Usage("there is no key to verify the release with").Hint("pass --key with the cosign.pub of whoever built it")
	}
	return keyfile.Public(a.env, location)
}

type verdict struct {
	OK     bool           `json:"ok"`
	RPMs   int            `json:"rpms"`
	Images int            `json:"images"`
	Faults []verdictFault `json:"faults"`
}

type verdictFault struct {
	Artifact string `json:"artifact"`
	Message  string `json:"message"`
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify RECORD",
		Short: "Check a release's record, RPMs and images against a key",
		Long: `Check the record's signature, every RPM's digest, SBOM and signature, and every
image's tag, digest, platforms, signatures and attestations. All that is wrong
is reported. RECORD is a record, or a folder with a release.json.`,
		Example: `  caasrel verify dist --key cosign.pub
  caasrel verify releases/2027.1.json --key cosign.pub --dir /srv/2027.1`,
		Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			release, key, err := a.openWithKey(ctx, args[0], f)
			if err != nil {
				return err
			}
			faults := release.Verify(ctx, key)
			v := verdict{len(faults) == 0, len(release.RPMs()), len(release.Images()), []verdictFault{}}
			for _, fault := range faults {
				v.Faults = append(v.Faults, verdictFault{fault.Artifact, a.shorten(fault.Err.Error())})
			}
			return cmp.Or(a.result(v, func() {
				if v.OK {
					a.printf("verified the record, %s and %s\n", count(v.RPMs, "RPM"), count(v.Images, "image"))
				}
			}), faults.Err())
		}),
	}
	a.addVerifyFlags(cmd, &f)
	return cmd
}
