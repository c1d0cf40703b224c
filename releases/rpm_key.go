package releases

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases/internal/yum"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// CheckRPMKey fails if the rpm of a build's distribution cannot check the key. key may be nil.
func CheckRPMKey(key *pgp.Key, builds []Build) error {
	if key == nil {
		return nil
	}
	for _, build := range builds {
		// Without --dist, only the release tells the distribution. el9_4 has the rpm of el9.
		dist, _, _ := strings.Cut(cmp.Or(build.Dist, yum.DistOf(build.Release)), "_")
		if err := key.CheckFor(dist); err != nil {
			return err
		}
	}
	return nil
}

// rpmBuilds returns the builds that made packages.
func (r *Record) rpmBuilds() (builds []Build) {
	for _, c := range r.Components {
		if len(c.RPMs) > 0 {
			builds = append(builds, c.builds()...)
		}
	}
	return builds
}

// CheckKeyChange fails if the hosts of an earlier release would not come to accept the key, which may be nil.
func (h *History) CheckKeyChange(ctx context.Context, key *pgp.Key, trusted []*images.PublicKey) error {
	if key == nil || !key.IsSubkey() || h.Scratch {
		return nil
	}
	h.init()
	folder, err := h.folder()
	if err != nil {
		return err
	}
	var earlier []*Release
	for _, r := range folder.records {
		earlier = append(earlier, r.Release)
	}
	if h.Registry != nil {
		named, err := List(ctx, h.Registry)
		if err != nil {
			return err
		}
		earlier = append(earlier, slices.DeleteFunc(named, func(r *Release) bool { return !r.Trusted(trusted...) })...)
	}
	for _, r := range earlier {
		if err := key.CheckAfter(yum.Keys(r.RPMKeys()).Ring()); err != nil {
			return problem.Locate(err, problem.Pos{File: r.Path})
		}
	}
	return nil
}

// refusePartlySigned refuses to sign a release of which only some RPMs are signed. No
// signed repository could list it, and a published RPM is never signed later.
func (to Destination) refusePartlySigned(record *Record) error {
	hasSigned := slices.ContainsFunc(record.AllRPMs(), func(rpm RPM) bool { return !rpm.isUnsigned() })
	takesNames := to.Key != nil && !record.DryRun && (to.pushes() || to.Named)
	var conflicts Conflicts
	for _, c := range record.Components {
		rpms := c.AllRPMs()
		i := slices.IndexFunc(rpms, RPM.isUnsigned)
		switch {
		case i < 0:
		case to.RPMKey != nil && record.RPMKey != "":
			err := problem.New("%s is published unsigned, and stays so", rpms[i].FileName()).Hint("run `caasrel bump %s` to have it signed", c.Name)
			conflicts = append(conflicts, Conflict{Component: c.Name, PublishedUnsigned: true, err: err})
		case hasSigned && takesNames && record.RPMKey == "":
			return problem.Usage("%s would be published unsigned, and the release's other RPMs are signed", rpms[i].FileName()).Hint("give the RPM key to `build --rpm-key` or `publish --rpm-key`")
		}
	}
	return conflicts.orNil()
}
