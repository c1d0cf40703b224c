package main

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/releases/keys"
	"github.com/caasrel/caasrel/releases/keys/pgp"
	"github.com/caasrel/caasrel/spec/workspace"
)

// keyPair is one kind of signing key.
type keyPair struct {
	private, public, password string
	generate                  func(password string) (private, public []byte, err error)
}

func (a *app) keygenCommand() *cobra.Command {
	var dir, key, rpmKey string
	cmd := &cobra.Command{
		Use:   "keygen",
		Short: "Make the signing keys",
		Long: `Make cosign.key and cosign.pub for images and records, and rpm.asc and
rpm.pub.asc for RPMs. The passwords come from COSIGN_PASSWORD and
CAASREL_RPM_PASSWORD. A key that exists is never replaced.

With --key or --rpm-key, make no key, and write only the public halves of the
ones named, such as keys in a KMS.`,
		Example: `  COSIGN_PASSWORD=... caasrel keygen
  caasrel keygen --key hashivault://release --rpm-key hashivault://rpm`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if key != "" || rpmKey != "" {
				return a.writePublicKeys(ctx, a.abs(dir), key, rpmKey)
			}
			return a.keygen(ctx, a.abs(dir), []keyPair{
				{workspace.CosignKeyName, workspace.CosignPublicName, keys.CosignPassword, images.GenerateKey},
				{workspace.RPMKeyName, workspace.RPMPublicName, keys.RPMPassword, pgp.Generate},
			})
		}),
	}
	cmd.Flags().StringVar(&dir, "out", ".", "write the keys to `DIR`")
	cmd.Flags().StringVar(&key, "key", "", "write the cosign.pub of this `KEY`")
	cmd.Flags().StringVar(&rpmKey, "rpm-key", "", "write the rpm.pub.asc of this `KEY`")
	return cmd
}

// keyFiles is keygen's result.
type keyFiles struct {
	Files []string `json:"files"`
}

func (a *app) writePublicKeys(ctx context.Context, dir, key, rpmKey string) error {
	contents := map[string][]byte{}
	if key != "" {
		public, err := keys.Public(ctx, a.env, key)
		if err != nil {
			return err
		}
		contents[filepath.Join(dir, workspace.CosignPublicName)] = public.PEM
	}
	if rpmKey != "" {
		private, err := keys.RPM(ctx, a.env, rpmKey)
		if err != nil {
			return err
		}
		contents[filepath.Join(dir, workspace.RPMPublicName)] = private.Public
	}
	if err := a.lockKeys(ctx, dir); err != nil {
		return err
	}
	paths := slices.Sorted(maps.Keys(contents))
	for _, path := range paths {
		// After a rotation, this file may be all that still verifies the earlier releases.
		isSame := func(path string) bool { return textfile.Clean(safefile.Head(path)) == string(contents[path]) }
		if safefile.MayReplace(path, isSame) != nil {
			return problem.In(path, "holds another key, and is never replaced").Hint("keep it under another name, or pass --out DIR")
		}
	}
	var written keyFiles
	for _, path := range paths {
		if err := safefile.WriteSynced(path, contents[path], 0o644); err != nil {
			return err
		}
		written.Files = append(written.Files, a.shorten(path))
	}
	if err := safefile.SyncFolder(dir); err != nil {
		return err
	}
	return a.result(written, func() { a.printWritten(written) })
}

// lockKeys keeps a second keygen from replacing what the first has just made.
func (a *app) lockKeys(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return safefile.Explain(dir, err)
	}
	unlock, err := safefile.Lock(ctx, dir, func() { a.notef("waiting for another caasrel that writes to %s", dir) })
	if err == nil {
		a.onClose(unlock)
	}
	return err
}

func (a *app) printWritten(written keyFiles) {
	for _, file := range written.Files {
		a.printf("wrote %s\n", file)
	}
}

func (a *app) keygen(ctx context.Context, dir string, pairs []keyPair) error {
	if err := a.lockKeys(ctx, dir); err != nil {
		return err
	}
	var written keyFiles
	for _, pair := range pairs {
		privatePath, publicPath := filepath.Join(dir, pair.private), filepath.Join(dir, pair.public)
		if _, err := os.Lstat(privatePath); err == nil {
			continue
		}
		// A clone has the public key alone, and hosts may trust it.
		if _, err := os.Lstat(publicPath); err == nil {
			a.notef("warning: %s exists without %s, and is kept; remove it to make a new pair", pair.public, pair.private)
			continue
		}
		if err := (git.Repo{Dir: dir, Env: a.env}).KeepOut(ctx, pair.private); err != nil {
			return problem.In(privatePath, "is not written, since git cannot be told to ignore it: %w", err).
				Hint("name a folder that you can write to with --out")
		}
		if a.getenv(pair.password) == "" {
			a.notef("warning: %s is not set, so %s has an empty password", pair.password, pair.private)
		}
		private, public, err := pair.generate(a.getenv(pair.password))
		if err != nil {
			return err
		}
		if err := safefile.WriteSynced(privatePath, private, 0o600); err != nil {
			return err
		}
		if err := safefile.WriteSynced(publicPath, public, 0o644); err != nil {
			return err
		}
		written.Files = append(written.Files, a.shorten(privatePath), a.shorten(publicPath))
	}
	if len(written.Files) == 0 {
		return problem.In(filepath.Join(dir, pairs[0].private), "exists already, and is never replaced").Hint("move it away first, or pass --out DIR")
	}
	if err := safefile.SyncFolder(dir); err != nil {
		return err
	}
	return a.result(written, func() {
		a.printWritten(written)
		a.printf("Never commit the private keys. Name them under `signing` in %s,\nor pass --key and --rpm-key.\n", workspace.ConfigName)
	})
}
