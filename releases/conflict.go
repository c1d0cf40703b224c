package releases

import (
	"errors"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
)

// Conflict is a name that already stands for other content.
type Conflict struct {
	// Component is empty if the name is the release's own.
	Component string
	// RPM is set if the name is an RPM's, and Image if it is an image's NAME:TAG.
	RPM, Image string
	// Where is the record or the index that lists the name, and empty for a registry.
	Where string
	// Changed names the inputs that differ, if the name is a version's.
	Changed []string
	// Unsigned is set if the published RPM is signed, and the new one is not.
	Unsigned bool
	// PublishedUnsigned is set if the published RPM is unsigned, and the rest of the release is signed.
	PublishedUnsigned bool
	// Racing is set if another job is publishing the other content right now.
	Racing bool
	// Revoked is set if a revoked key signed what is published. The content may then be the same.
	Revoked bool
	err     error
}

func (c Conflict) Error() string { return c.err.Error() }
func (c Conflict) Unwrap() error { return c.err }

// Conflicts are the reasons for which a release is refused.
type Conflicts []Conflict

func (all Conflicts) Error() string { return errors.Join(all.Unwrap()...).Error() }

func (all Conflicts) Unwrap() (errs []error) {
	for _, c := range all {
		errs = append(errs, c)
	}
	return errs
}

func (all Conflicts) orNil() error {
	if len(all) == 0 {
		return nil
	}
	return all
}

const writtenOnce = "a name is written once: bump the component, and build it again"

func (n name) conflict(where string, err error) Conflict {
	c := Conflict{Component: n.component, Where: where, err: err}
	switch n.kind {
	case rpmName:
		c.RPM = n.title
	case imageName:
		c.Image = n.title
	case versionName, releaseName, sourceName:
	}
	return c
}

// takenIn is the conflict with a registry.
func (n name) takenIn(registry *images.Store) Conflict {
	if n.kind == releaseName {
		return n.conflict("", problem.New("release %s is recorded already in %s, with other content", n.title, registry.Address()).Hint("give this release another name, with `build --name`"))
	}
	return n.conflict("", problem.New("%s already stands for other content in %s", n.title, registry.Address()).Hint(writtenOnce))
}

// listedIn is the conflict with a folder's record or index.
func (n name) listedIn(file string) Conflict {
	if n.kind == releaseName {
		return n.conflict(file, problem.In(file, "release %s is recorded already, with other content", n.title).Hint("give this release another name, with `build --name`, or remove that record"))
	}
	return n.conflict(file, problem.In(file, "%s already stands for other content", n.title).Hint(writtenOnce))
}

// EmbedsOther is the conflict of a published version with an image whose digest it holds, and which has changed since.
func EmbedsOther(component, image string) Conflict {
	err := problem.New("%s is published with another digest of the image %s", component, image).Hint("run `caasrel bump %s`", component)
	return Conflict{Component: component, err: err}
}

// refuseDuplicateNames refuses a record that itself gives one name to two contents.
func (r *Record) refuseDuplicateNames() error {
	type maker struct {
		component string
		rpm       RPM
	}
	first := map[string]maker{}
	for _, c := range r.Components {
		for _, rpm := range c.AllRPMs() {
			other, known := first[rpm.FileName()]
			switch {
			case !known:
				first[rpm.FileName()] = maker{c.Name, rpm}
			case other.rpm.Digest == rpm.Digest:
			case other.component != c.Name:
				return problem.New("%s and %s make different files named %s", other.component, c.Name, rpm.FileName()).Hint("rename one of the two packages")
			case other.rpm.Dist != rpm.Dist:
				return problem.New("%s makes different files named %s for %s and %s", c.Name, rpm.FileName(), other.rpm.Dist, rpm.Dist).
					Hint("end its Release with %%{?dist}")
			default:
				return problem.New("%s makes different files named %s for two architectures", c.Name, rpm.FileName()).
					Hint("give that package the same content on each, or remove its `BuildArch: noarch`")
			}
		}
	}
	return nil
}
