package sbom

import (
	"os"
	"path"
	"strings"
)

// databaseAt returns the reader of the package database at a path, or nil if none is kept there.
func databaseAt(name string) func(file string) ([]Package, error) {
	dir, base := path.Split(name)
	switch dir {
	case "/var/lib/dpkg/":
		if base == "status" {
			return readDpkg
		}
	case "/var/lib/dpkg/status.d/":
		if !strings.HasSuffix(base, ".md5sums") {
			return readDpkg
		}
	case "/lib/apk/db/", "/usr/lib/apk/db/":
		if base == "installed" {
			return readAPK
		}
	case "/var/lib/rpm/", "/usr/lib/sysimage/rpm/", "/usr/share/rpm/":
		if base == "rpmdb.sqlite" || base == "Packages" || base == "Packages.db" {
			return readRPM
		}
	}
	return nil
}

// readStanzas reads groups of NAME:VALUE lines with empty lines between them. A value is its first line.
func readStanzas(file string) ([]map[string]string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	stanza := map[string]string{}
	stanzas := []map[string]string{stanza}
	for line := range strings.Lines(string(text)) {
		if strings.TrimRight(line, "\r\n") == "" && len(stanza) > 0 {
			stanza = map[string]string{}
			stanzas = append(stanzas, stanza)
		}
		if name, value, found := strings.Cut(line, ":"); found {
			stanza[name] = strings.TrimSpace(value)
		}
	}
	return stanzas, nil
}

func readDpkg(file string) (packages []Package, err error) {
	stanzas, err := readStanzas(file)
	for _, s := range stanzas {
		// The files in status.d have no Status.
		removed := strings.HasSuffix(s["Status"], " not-installed") || strings.HasSuffix(s["Status"], " config-files")
		if s["Package"] != "" && !removed {
			packages = append(packages, Package{Type: Deb, Name: s["Package"], Version: s["Version"], Arch: s["Architecture"], Source: s["Source"]})
		}
	}
	return packages, err
}

func readAPK(file string) (packages []Package, err error) {
	stanzas, err := readStanzas(file)
	for _, s := range stanzas {
		if s["P"] != "" {
			packages = append(packages, Package{Type: APK, Name: s["P"], Version: s["V"], Arch: s["A"], Source: s["o"]})
		}
	}
	return packages, err
}
