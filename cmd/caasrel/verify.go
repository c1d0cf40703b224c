package main

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/web"
	"github.com/caasrel/caasrel/releases"
)

// verifyFlags are for commands that start by verifying a record.
type verifyFlags struct{ key, dir string }

func (a *app) addVerifyFlags(cmd *cobra.Command, f *verifyFlags) {
	a.addNetworkFlags(cmd)
	cmd.Flags().StringVar(&f.key, "key", "", "trust this cosign `KEY`: a file, or env://NAME")
	cmd.Flags().StringVar(&f.dir, "dir", "", "find the release's files in `DIR`")
}

// candidate is a release with all that it takes to verify it.
type candidate struct {
	*releases.Release
	from releases.Source
	key  *images.PublicKey
}

func (a *app) openCandidate(path string, f verifyFlags) (c candidate, err error) {
	if c.Release, err = releases.Open(a.abs(path)); err != nil {
		return c, err
	}
	c.Dir = cmp.Or(a.abs(f.dir), c.Dir)
	var beside []string
	for _, dir := range []string{filepath.Dir(c.Path), c.Dir} {
		beside = append(beside, filepath.Join(dir, releases.PublicKeyName))
	}
	if c.key, err = a.trustedKey(f.key, beside...); err != nil {
		return c, err
	}
	client, err := web.New(a.network.Options)
	if err == nil {
		c.from, err = c.Source(client)
	}
	return c, err
}

// trustedKey opens the flag's key, else CAASREL_KEY's, else the first fallback that exists.
func (a *app) trustedKey(flag string, fallbacks ...string) (*images.PublicKey, error) {
	location := cmp.Or(flag, a.getenv("CAASREL_KEY"))
	for _, path := range fallbacks {
		if _, err := os.Stat(path); err == nil && location == "" {
			location = path
			a.notef("warning: %s came with the release, so it proves nothing about its origin: pass --key", path)
		}
	}
	if location == "" {
		return nil, problem.Usage("there is no key to verify the release with").Hint("pass --key with the cosign.pub of whoever built it")
	}
	pem, err := a.readKey(location)
	if err != nil {
		return nil, err
	} else if !bytes.Contains(pem, []byte("PRIVATE KEY-----")) {
		return images.LoadPublicKey(location, pem)
	}
	private, err := images.LoadKey(location, pem, a.getenv(cosignPassword))
	if err != nil {
		return nil, err
	}
	return private.PublicKey, nil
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
			c, err := a.openCandidate(args[0], f)
			if err != nil {
				return err
			}
			faults := c.Verify(ctx, c.from, c.key)
			v := verdict{len(faults) == 0, len(c.RPMs()), len(c.Images()), []verdictFault{}}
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
