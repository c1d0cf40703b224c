package sbom

// The types of Package.
const (
	Deb = "deb"
	RPM = "rpm"
	APK = "apk"
)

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
}
