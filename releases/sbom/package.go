package sbom

import (
	"cmp"
	"maps"
	"strings"

	"github.com/package-url/packageurl-go"
)

// The types of Package.
const (
	Deb = "deb"
	RPM = "rpm"
	APK = "apk"
)

// Golang is the type of a Go module.
const Golang = "golang"

// Package is a package of an operating system.
type Package struct {
	// Type is Deb, RPM or APK.
	Type string
	Name string
	// Version is whole, as in EPOCH:VERSION-RELEASE. It has an epoch only if the package does.
	Version string
	Arch    string
	// Source is what it was built from, as the package says it: a deb's Source field,
	// NAME or NAME (VERSION), an RPM's SOURCERPM, or an apk's origin. It may be empty.
	Source string `json:",omitempty"`
	// Stream is the label of the module that an RPM belongs to, if any.
	Stream string `json:",omitempty"`
}

// Listed is a package as an SPDX document lists it.
type Listed struct {
	Name, Version, PURL string
	// Source is the NAME VERSION of its source package, which is what most advisories name.
	Source string
}

func (p Package) listed(distro Distro) Listed {
	version := p.Version
	qualifiers := map[string]string{"arch": p.Arch, "distro": distro.qualifier()}
	sourceName, sourceVersion := p.source()
	switch {
	case p.Type == RPM:
		qualifiers["upstream"] = p.Source
		qualifiers["rpmmod"] = p.Stream
		if epoch, rest, found := strings.Cut(version, ":"); found {
			qualifiers["epoch"] = epoch
			version = rest
		}
	case sourceVersion != p.Version:
		qualifiers["upstream"] = sourceName + "@" + sourceVersion
	case sourceName != p.Name:
		qualifiers["upstream"] = sourceName
	}
	maps.DeleteFunc(qualifiers, func(_, value string) bool { return value == "" })
	purl := packageurl.NewPackageURL(p.Type, distro.namespace(), p.Name, version, packageurl.QualifiersFromMap(qualifiers), "")
	return Listed{Name: p.Name, Version: p.Version, PURL: purl.ToString(), Source: sourceName + " " + sourceVersion}
}

// source returns the source package, which is the package itself unless that names another.
func (p Package) source() (name, version string) {
	if p.Type != RPM {
		name, version, _ = strings.Cut(p.Source, " ")
		return cmp.Or(name, p.Name), cmp.Or(strings.Trim(version, " ()"), p.Version)
	}
	parts := strings.Split(strings.TrimSuffix(strings.TrimSuffix(p.Source, ".src.rpm"), ".nosrc.rpm"), "-")
	if len(parts) < 3 {
		return p.Name, p.Version
	}
	version = strings.Join(parts[len(parts)-2:], "-")
	// The file's name has no epoch.
	if epoch, _, found := strings.Cut(p.Version, ":"); found {
		version = epoch + ":" + version
	}
	return strings.Join(parts[:len(parts)-2], "-"), version
}
