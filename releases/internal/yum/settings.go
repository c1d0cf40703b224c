package yum

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/internal/web"
)

// DebugSuffix ends the name of a distribution's repository of debuginfo. No distribution's name has a hyphen.
const DebugSuffix = "-debug"

// settings are what the .repo file tells dnf.
type settings struct {
	url                   string
	checkRPMs, checkIndex bool
}

// Where a host keeps its copy of the key file, if it cannot fetch that safely.
const (
	hostKeyPath = "/etc/pki/rpm-gpg/" + keyName
	hostKeyURL  = "file://" + hostKeyPath
)

// keyURL names the served key file only where nobody on the way can replace it along with the packages.
func (s settings) keyURL() string {
	u, err := url.Parse(s.url)
	if err == nil && (u.Scheme == "https" || u.Scheme == "file" || web.IsLoopback(u.Host)) {
		return s.url + "/" + keyName
	}
	return hostKeyURL
}

func (s settings) write(dir string) error {
	var text strings.Builder
	text.WriteString("# Where this folder is served, change the URLs to match.\n")
	fmt.Fprintf(&text, "# Never fetch the key over plain HTTP: copy it to each host, and name it as %s.\n", hostKeyURL)
	id := "caasrel"
	// A host may have both, and `dnf debuginfo-install` looks for this name.
	if strings.HasSuffix(dir, DebugSuffix) {
		id += "-debuginfo"
	}
	fmt.Fprintf(&text, "[%s]\nname=%[1]s\nbaseurl=%s\nenabled=1\n", id, s.url)
	// By default dnf would go on asking for pruned packages for two days.
	text.WriteString("metadata_expire=5m\n")
	fmt.Fprintf(&text, "gpgcheck=%s\n", flag(s.checkRPMs))
	if s.checkRPMs || s.checkIndex {
		fmt.Fprintf(&text, "repo_gpgcheck=%s\ngpgkey=%s\n", flag(s.checkIndex), s.keyURL())
	}
	return safefile.Write(filepath.Join(dir, RepoName), []byte(text.String()), 0o644)
}

func flag(on bool) string {
	if on {
		return "1"
	}
	return "0"
}

func isOn(value string) bool {
	return slices.Contains([]string{"1", "yes", "true", "on"}, strings.ToLower(value))
}

// readOptions returns the options of the .repo file in dir. As in dnf, the last of a name counts.
func readOptions(dir string) (options map[string]string, sections int, err error) {
	data, err := safefile.Read(filepath.Join(dir, RepoName))
	options = map[string]string{}
	last := ""
	for line := range strings.Lines(textfile.Clean(data)) {
		text := strings.TrimSpace(line)
		name, value, isOption := strings.Cut(text, "=")
		switch {
		case text == "" || text[0] == '#' || text[0] == ';':
		case text[0] == '[':
			sections++
		case isOption:
			last = strings.TrimSpace(name)
			options[last] = strings.TrimSpace(value)
		default:
			options[last] += " " + text
		}
	}
	return options, sections, err
}

// keptURL returns where the .repo file in dir says that it is served, or "" if that is just a folder.
func keptURL(dir string) string {
	options, _, _ := readOptions(dir)
	if strings.HasPrefix(options["baseurl"], "file:") {
		return ""
	}
	return strings.TrimRight(options["baseurl"], "/")
}
