package pack

import (
	"context"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/pkgdb"
	"github.com/caasrel/caasrel/pipeline/internal/pack/unpack"
	"github.com/caasrel/caasrel/releases/sbom"
)

func (im *imageFiles) ofPackage(ctx context.Context, name string, file store.File) ([]oci.File, error) {
	pkg, err := unpack.Package(ctx, im.cache, name, file)
	if err != nil {
		return nil, err
	}
	if !im.isNative(pkg.Arch) {
		return nil, problem.New("the package %s is for %s, and the image is for %s", name, pkg.Arch, im.arch.Go).
			Hint("name each architecture's package, with %%{goarch} or %%{_arch} in its path")
	}
	if slices.ContainsFunc(im.packages, func(other unpack.Contents) bool { return other.Type == pkg.Type && other.Name == pkg.Name }) {
		return nil, problem.New("`packages` has %s twice", pkg.Name).Hint("keep one of the two")
	}
	im.packages = append(im.packages, pkg)
	files := below("/", pkg.Entries)
	for i, e := range unpack.Flatten(pkg.Entries) {
		isNamed := e.User != "" || e.Group != ""
		// A folder keeps the base's mode and owner, unless an RPM gives it to an account.
		files[i].Yields = !e.Dir || !isNamed || pkg.Type != sbom.RPM
		if isNamed {
			files[i].Owner = &oci.Owner{User: e.User, Group: e.Group, Package: name, Required: pkg.Type == sbom.RPM}
		}
	}
	return files, nil
}

// isNative takes an architecture as rpm, dpkg or apk names it.
func (im *imageFiles) isNative(name string) bool {
	name = strings.Replace(name, "ppc64el", "ppc64le", 1)
	name, _, _ = strings.Cut(name, "_v") // As in x86_64_v2.
	return slices.Contains([]string{"all", "noarch", im.arch.Go, im.arch.RPM}, name)
}

// install does what the package managers do besides unpacking. It ends the use of index.
func (im *imageFiles) install(ctx context.Context, base *oci.Artifact, scratch string) error {
	if len(im.packages) == 0 {
		return nil
	}
	view, err := oci.NewView(ctx, im.cache, base, nil)
	if err != nil {
		return err
	}
	changes, err := pkgdb.Install(ctx, pkgdb.Request{Cache: im.cache, Scratch: scratch, Base: view, Packages: im.packages, IsNative: im.isNative})
	if err != nil {
		return err
	}
	for _, f := range changes.Files {
		f.Yields = true
		if i, taken := im.index[f.Path]; !taken || f.Removed {
			im.files = append(im.files, f)
		} else if im.files[i].Yields && !f.Dir {
			im.files[i] = f
		}
	}
	im.files = slices.DeleteFunc(im.files, func(f oci.File) bool { return f.Yields && changes.Edited[f.Path] })
	return im.numberOwners(ctx, base)
}

// numberOwners looks the owners that packages name up in the finished image's passwd and group.
func (im *imageFiles) numberOwners(ctx context.Context, base *oci.Artifact) error {
	if !slices.ContainsFunc(im.files, func(f oci.File) bool { return f.Owner != nil }) {
		return nil
	}
	view, err := oci.NewView(ctx, im.cache, base, im.files)
	if err != nil {
		return err
	}
	accounts, err := pkgdb.ReadAccounts(ctx, im.cache, view)
	if err != nil {
		return err
	}
	for i := range im.files {
		if err := numberOwner(&im.files[i], accounts); err != nil {
			return err
		}
	}
	changed, err := accounts.Files()
	for _, f := range changed {
		im.files = slices.DeleteFunc(im.files, func(old oci.File) bool { return old.Path == f.Path })
		im.files = append(im.files, f)
	}
	return err
}

func numberOwner(f *oci.File, accounts *pkgdb.Accounts) error {
	owner := f.Owner
	if owner == nil {
		return nil
	}
	unknown := func(kind, name, file string) error {
		return f.Pos.Errorf("%s gives %s to the %s %s, which the image's %s lacks", owner.Package, f.Path, kind, name, file).
			Hint("no script runs, so declare it in a file under `files`, such as /usr/lib/sysusers.d/%s.conf with the line `%c %s -`", name, kind[0], name)
	}
	if id, known := accounts.User(owner.User); known && owner.User != "" {
		f.UID = id
	} else if owner.Required && owner.User != "" {
		return unknown("user", owner.User, "/etc/passwd")
	}
	if id, known := accounts.Group(owner.Group); known && owner.Group != "" {
		f.GID = id
	} else if owner.Required && owner.Group != "" {
		return unknown("group", owner.Group, "/etc/group")
	}
	return nil
}
