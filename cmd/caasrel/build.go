package main

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/web"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/spec/workspace"
)

type buildFlags struct {
	checks                              checkFlags
	smoke                               bool
	name                                string
	rpm, image, repo, dryRun, overwrite bool
	registry, dryRunRegistry            string
}

func (f *buildFlags) addKinds(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.rpm, "rpm", false, "the RPMs (with neither this nor --image: both)")
	cmd.Flags().BoolVar(&f.image, "image", false, "the images")
}

func (f *buildFlags) wants(components []*workspace.Component) pipeline.Wants {
	return pipeline.Wants{Components: components, RPMs: f.rpm || f.repo || !f.image, Images: f.image || !f.rpm}
}

func (a *app) buildCommand() *cobra.Command {
	var f buildFlags
	cmd := &cobra.Command{
		Use:   "build [NAME...]",
		Short: "Check, render, pack, push, sign and record a release",
		Long: `Build the named components, or all. Nothing is published until everything is
built and checked, and a tag is set only once its image is signed. Running it
again finishes what is missing. With no registry, images go to dist/oci.`,
		Example: `  caasrel build --rpm --image --dry-run
  caasrel build --registry registry.example.com/caas --key cosign.key`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.build(ctx, f, args) }),
	}
	a.addSessionFlags(cmd)
	f.addKinds(cmd)
	f.checks.add(cmd)
	cmd.Flags().BoolVar(&f.smoke, "smoke", false, "boot the release before publishing it")
	flags := cmd.Flags()
	flags.StringVar(&a.out, "out", "", "write the output to `DIR` (default: dist)")
	flags.StringVar(&f.name, "name", "", "also keep the record as releases/`NAME`.json")
	flags.StringVar(&f.registry, "registry", "", "push to `HOST/PATH`")
	flags.StringVar(&a.signing.key, "key", "", "sign with this cosign `KEY`: a file, or env://NAME")
	flags.StringVar(&a.signing.rpmKey, "rpm-key", "", "sign RPMs with this OpenPGP `KEY`")
	flags.BoolVar(&f.repo, "repo", false, "make the RPMs' folder a yum repository")
	flags.BoolVar(&a.signing.noSign, "no-sign", false, "sign nothing, and allow a push without a key")
	flags.BoolVar(&f.dryRun, "dry-run", false, "rehearse against an embedded or loopback registry")
	flags.StringVar(&f.dryRunRegistry, "dry-run-registry", "", "rehearse against `HOST/PATH`, such as a CI service")
	flags.BoolVar(&f.overwrite, "overwrite", false, "let a dry run move tags")
	cmd.MarkFlagsMutuallyExclusive("no-sign", "key")
	cmd.MarkFlagsMutuallyExclusive("no-sign", "rpm-key")
	return cmd
}

func (f *buildFlags) validate() error {
	switch {
	case f.name != "" && !regexp.MustCompile(`^\w[\w.+-]*$`).MatchString(f.name):
		return problem.Usage("%q is no name for a release", f.name).Hint("use letters, digits and . _ + -, as in 2027.1")
	case f.overwrite && !f.dryRun:
		return problem.Usage("only a dry run may --overwrite a tag").Hint("bump the component, or add --dry-run")
	case f.dryRunRegistry != "" && !f.dryRun:
		return problem.Usage("--dry-run-registry is for a dry run").Hint("add --dry-run, or use --registry")
	case f.dryRun && f.dryRunRegistry == "" && f.registry != "" && !web.IsLoopback(images.Host(f.registry)):
		return problem.Usage("a dry run does not push to %s, which is not this machine", redact.WithoutSecrets("://" + f.registry)[3:]).
			Hint("name a loopback registry, or pass --dry-run-registry if that one is for rehearsals")
	}
	return nil
}

func (a *app) build(ctx context.Context, f buildFlags, names []string) error {
	if err := f.validate(); err != nil {
		return err
	}
	s, components, err := a.openSession(ctx, changing, names)
	if err != nil {
		return err
	}
	w := s.Workspace()
	b := pipeline.Build{Wants: f.wants(components), Name: f.name, Repo: f.repo, DryRun: f.dryRun, Overwrite: f.overwrite, Out: cmp.Or(a.abs(a.out), w.Path("dist"))}
	b.Address = cmp.Or(f.registry, a.getenv("CAASREL_REGISTRY"), w.Config.Registry)
	if slices.ContainsFunc(w.Components, func(c *workspace.Component) bool { return c.Dir == filepath.Clean(b.Out) }) {
		return problem.Usage("--out %s is a component's own folder, so the output would become its input", a.out).Hint("name a folder for the output alone, such as dist")
	}
	if f.dryRun {
		b.Address, b.Out = cmp.Or(f.dryRunRegistry, f.registry), filepath.Join(b.Out, "dry-run")
	}
	b.Address, b.Smoke = strings.TrimSuffix(b.Address, "/"), f.smoke
	if b.Checking, err = a.checking(ctx, f.checks); err != nil {
		return err
	}
	if s.Registry, err = a.buildRegistry(s, b, f); err != nil {
		return err
	}
	if b.Keys, err = a.buildKeys(s, b); err != nil {
		return err
	}
	record, err := s.Build(ctx, b)
	if err != nil {
		return err
	}
	return a.result(record, func() { a.printBuild(record, b) })
}

func (a *app) buildRegistry(s *pipeline.Session, b pipeline.Build, f buildFlags) (*images.Place, error) {
	address, options := b.Address, a.network.Options
	switch remote := address != "" && !web.IsLoopback(images.Host(address)); {
	case address == "" && b.DryRun:
		var stop func()
		var err error
		if address, stop, err = images.Serve(filepath.Join(s.Scratch, "registry")); err != nil {
			return nil, err
		}
		a.onClose(stop)
	case address == "" || remote && a.session.offline && !b.Images:
		return nil, nil
	case remote && a.session.offline:
		return nil, problem.Usage("--offline forbids a push to %s", images.Host(address)).Hint("use --locked instead, or add --dry-run")
	}
	// A rehearsal's registry is a bare service, with no certificate.
	options.PlainHTTP = options.PlainHTTP || f.dryRunRegistry != ""
	client, err := web.New(options)
	if err != nil {
		return nil, err
	}
	return images.Registry(address, client)
}

// buildKeys chooses the keys, and returns what opens them.
func (a *app) buildKeys(s *pipeline.Session, b pipeline.Build) (func() (pipeline.Keys, error), error) {
	w := s.Workspace()
	cosignKey, rpmKey := a.chooseKeys(w, b.DryRun)
	if cosignKey == "" && b.Address != "" && b.Images && !b.DryRun && !a.signing.noSign {
		return nil, problem.Usage("there is no key to sign the images with").Hint("run `caasrel keygen` and pass --key cosign.key, or pass --no-sign")
	}
	return func() (keys pipeline.Keys, err error) {
		if cosignKey == "" && b.DryRun && !a.signing.noSign {
			keys.Cosign, err = images.ThrowawayKey()
		} else if cosignKey != "" {
			var pem []byte
			if pem, err = a.readKey(cosignKey); err == nil {
				keys.Cosign, err = images.OpenKey(s.Cache, cosignKey, pem, a.getenv(cosignPassword))
			}
		}
		if err == nil && b.RPMs {
			keys.RPM, err = a.rpmKey(rpmKey)
		}
		return keys, err
	}, nil
}
