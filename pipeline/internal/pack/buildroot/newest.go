package buildroot

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Offer is a package that a repository lists.
type Offer struct {
	Name, Arch string
	EVR        rpmver.EVR
}

// Newest returns the newest version of some packages, for each architecture that runs on arch. It reads only indexes.
func (r *Root) Newest(ctx context.Context, repos Repos, arch string, names []string) (offers []Offer, err error) {
	dir, err := os.MkdirTemp(r.scratch, "dnf")
	if err != nil {
		return nil, safefile.Explain(r.scratch, err)
	}
	defer safefile.RemoveTree(dir)
	// A repository that is skipped might have a newer version.
	repos.Options = slices.Concat(repos.Options, []string{"--forcearch=" + arch, "--setopt=*.skip_if_unavailable=0"})
	command, err := r.dnfCommand(dir, repos)
	if err != nil {
		return nil, err
	}
	var output strings.Builder
	command.Args = slices.Concat(command.Args, []string{"repoquery", "--latest-limit=1", "--queryformat=offer %{name} %{arch} %{evr}\n"}, names)
	command.Stdout = &output
	if _, err := r.Run(ctx, command); err != nil {
		return nil, r.explainDNF(err, "the list of packages")
	}
	for line := range strings.Lines(output.String()) {
		if words := strings.Fields(line); len(words) == 4 && words[0] == "offer" {
			offers = append(offers, Offer{Name: words[1], Arch: words[2], EVR: rpmver.Parse(words[3])})
		}
	}
	return offers, nil
}
