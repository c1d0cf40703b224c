package sbom

import (
	"cmp"
	"os"
	"strings"
)

// Distro is a distribution, as its os-release names it.
type Distro struct{ ID, Version string }

// readOSRelease returns nil for a file that names no distribution.
func readOSRelease(file string) *Distro {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[name] = strings.Trim(value, `"'`)
	}
	if fields["ID"] == "" {
		return nil
	}
	return &Distro{ID: strings.ToLower(fields["ID"]), Version: cmp.Or(fields["VERSION_ID"], fields["VERSION_CODENAME"], fields["BUILD_ID"])}
}

// qualifier returns the distribution as grype reads it from a package URL.
func (d Distro) qualifier() string { return strings.TrimSuffix(d.ID+"-"+d.Version, "-") }

// namespace returns the vendor in a package URL.
func (d Distro) namespace() string {
	switch {
	case d.ID == "rhel":
		return "redhat"
	case strings.HasPrefix(d.ID, "opensuse"):
		return "opensuse"
	}
	return d.ID
}

// system returns the distribution under the name that trivy has for it.
func (d Distro) system() Listed {
	name := d.ID
	switch d.ID {
	case "rhel":
		name = "redhat"
	case "almalinux":
		name = "alma"
	case "amzn":
		name = "amazon"
	case "ol":
		name = "oracle"
	case "mariner":
		name = "cbl-mariner"
	}
	return Listed{Name: name, Version: d.Version}
}
