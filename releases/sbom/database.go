package sbom

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/compress"
)

// format is that of a file which describes an image's system.
type format string

const (
	osRelease   format = "os-release"
	dpkgStatus  format = "dpkg"
	apkIndex    format = "apk"
	rpmDB       format = "rpm"
	rpmManifest format = "rpmmanifest"
	chisel      format = "chisel"
)

const (
	// statusDir has a file for each package of a distroless image.
	statusDir      = "/var/lib/dpkg/status.d"
	chiselManifest = "/var/lib/chisel/manifest.wall"
)

var databaseFormats = map[string]format{
	"/var/lib/dpkg/status":                      dpkgStatus,
	"/usr/lib/sysimage/dpkg/status":             dpkgStatus,
	"/lib/apk/db/installed":                     apkIndex,
	"/usr/lib/apk/db/installed":                 apkIndex,
	"/var/lib/rpm/rpmdb.sqlite":                 rpmDB,
	"/var/lib/rpm/Packages":                     rpmDB,
	"/var/lib/rpm/Packages.db":                  rpmDB,
	"/usr/lib/sysimage/rpm/rpmdb.sqlite":        rpmDB,
	"/usr/lib/sysimage/rpm/Packages":            rpmDB,
	"/usr/lib/sysimage/rpm/Packages.db":         rpmDB,
	"/usr/share/rpm/rpmdb.sqlite":               rpmDB,
	"/usr/share/rpm/Packages":                   rpmDB,
	"/usr/share/rpm/Packages.db":                rpmDB,
	"/var/lib/rpmmanifest/container-manifest-2": rpmManifest,
	chiselManifest:                              chisel,
}

// formatAt returns the format of the file that is kept at a path, or "".
func formatAt(name string) format {
	switch dir, base := path.Split(name); {
	case dir == statusDir+"/" && !strings.HasSuffix(base, ".md5sums"):
		return dpkgStatus
	case strings.HasPrefix(base, "os-release"):
		return osRelease
	}
	return databaseFormats[name]
}

// databases returns the paths at which the tree may have a package database. names are all of its paths.
func (t Tree) databases(names []string) []string {
	found := slices.Sorted(maps.Keys(databaseFormats))
	linked := t.follow(statusDir)
	for _, name := range names {
		if dir := path.Dir(name); dir == statusDir || dir == linked {
			found = append(found, path.Join(statusDir, path.Base(name)))
		}
	}
	return slices.DeleteFunc(found, func(name string) bool { return formatAt(name) == "" })
}

func (f format) read(file string) Contents {
	contents := Contents{Format: f}
	var err error
	switch f {
	case osRelease:
		contents.Distro = readOSRelease(file)
	case dpkgStatus:
		contents.Packages, err = readDpkg(file)
	case apkIndex:
		contents.Packages, err = readAPK(file)
	case rpmDB:
		contents.Packages, err = readRPM(file)
	case rpmManifest:
		contents.Packages, err = readRPMManifest(file)
	case chisel:
		contents.Packages, err = readChisel(file)
	}
	if err != nil {
		contents.Unreadable = err.Error()
	}
	return contents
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

// readRPMManifest reads the list that Azure Linux's distroless images have in place of a database.
func readRPMManifest(file string) (packages []Package, err error) {
	const name, version, epoch, arch, source = 0, 1, 5, 7, 9
	text, err := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		columns := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		if len(columns) <= source {
			return packages, errors.New("a line has too few columns")
		}
		for i := range columns {
			columns[i] = strings.TrimPrefix(columns[i], "(none)")
		}
		whole := strings.TrimPrefix(columns[epoch]+":"+columns[version], ":")
		packages = append(packages, Package{Type: RPM, Name: columns[name], Version: whole, Arch: columns[arch], Source: columns[source]})
	}
	return packages, err
}

// readChisel reads the manifest of a chiselled Ubuntu, which is a JSON object on each line, compressed.
func readChisel(file string) (packages []Package, err error) {
	const maxPlain = 256 << 20
	raw, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	plain, err := compress.Decompress(raw)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	lines := bufio.NewScanner(io.LimitReader(plain, maxPlain))
	for lines.Scan() {
		var line struct{ Kind, Name, Version, Arch string }
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			return packages, err
		}
		if line.Kind == "package" {
			packages = append(packages, Package{Type: Deb, Name: line.Name, Version: line.Version, Arch: line.Arch})
		}
	}
	return packages, lines.Err()
}
