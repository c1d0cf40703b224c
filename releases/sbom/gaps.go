package sbom

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// AddGaps notes in the subject's comment why it may hold packages that it does not list.
func (s *Subject) AddGaps(gaps ...string) {
	for _, gap := range gaps {
		s.Comment += gap + "\n"
	}
}

// Gaps says why the subject, or an image that it carries, may hold a package or a module that Held does not return.
func (s Subject) Gaps() (gaps []string) {
	if strings.HasPrefix(s.PURL, "pkg:oci/") && !s.Container {
		return []string{"An earlier caasrel wrote it, which listed no OS packages, and not always the base's programs."}
	}
	for line := range strings.Lines(s.Comment) {
		if line != onlyPrograms {
			gaps = append(gaps, strings.TrimSpace(line))
		}
	}
	if s.Container && len(gaps) == 0 {
		// A published SBOM may be silent on a gap that its files show.
		gaps = s.unlistedSystem()
	}
	for _, f := range s.Files {
		for _, image := range f.Images {
			for _, gap := range image.Gaps() {
				gaps = append(gaps, "It carries the image "+image.Name+". "+gap)
			}
		}
	}
	return gaps
}

// Unlisted returns a gap for each image or program among the files whose content is not listed.
func Unlisted(files []File) (gaps []string) {
	for _, f := range files {
		switch {
		case f.ImageArchive && len(f.Images) == 0:
			gaps = append(gaps, "The image in "+f.Path+" is not listed.")
		case path.Base(f.Path) == "oci-layout":
			gaps = append(gaps, "The images in "+path.Dir(f.Path)+" are not listed.")
		case f.Unread != "":
			gaps = append(gaps, "The Go modules in "+f.Path+" are not listed: "+f.Unread+".")
		}
	}
	return gaps
}

// HiddenImages returns a gap for each file of an RPM into which its spec may have packed one of the images that it was given.
func HiddenImages(files []File, given []string) (gaps []string) {
	for _, f := range files {
		if len(given) > 0 && f.MayHideImage() {
			gaps = append(gaps, "What "+f.Path+" holds is not listed, and its spec was given the image "+strings.Join(given, ", ")+".")
		}
	}
	return gaps
}

// unreadStores are where the package managers that caasrel cannot read keep what they installed.
var unreadStores = []struct{ dir, manager string }{
	{"/var/lib/pacman/local/", "pacman"},
	{"/usr/lib/sysimage/pacman/local/", "pacman"},
	{"/nix/store/", "Nix"},
	{"/gnu/store/", "Guix"},
	{"/var/db/pkg/", "Portage"},
	{"/var/db/xbps/", "XBPS"},
	{"/usr/lib/opkg/", "opkg"},
	{"/var/lib/opkg/", "opkg"},
	{"/var/lib/pkgtools/packages/", "pkgtools"},
	{"/usr/share/clear/bundles/", "swupd"},
}

var (
	libcFile    = regexp.MustCompile(`^(/usr)?/lib(32|64)?/([^/]+-linux-[^/]+/)?(libc\.so\.\d+|libc-[\d.]+\.so|ld-musl-[^/]+\.so\.1|libuClibc[^/]*\.so)$`)
	libcPackage = regexp.MustCompile(`(?i)^(e?glibc|libc\d*|musl|uclibc)\b`)
	systemFile  = regexp.MustCompile(`^((/usr)?/s?bin/(dpkg|rpm|apk|t?dnf|microdnf|zypper|pacman|busybox)|(/usr)?/(etc|lib)/os-release)$`)
)

// unlistedSystem returns the gaps of an image whose files show a system that its packages do not account for.
func (s Subject) unlistedSystem() (gaps []string) {
	for _, unread := range unreadStores {
		if slices.ContainsFunc(s.Files, func(f File) bool { return strings.HasPrefix(f.Path, unread.dir) }) {
			gaps = append(gaps, "The packages in "+path.Clean(unread.dir)+" are not listed: caasrel cannot read those of "+unread.manager+".")
		}
	}
	if len(gaps) > 0 {
		return gaps
	}
	listsLibc := slices.ContainsFunc(s.Packages, func(p Listed) bool { return libcPackage.MatchString(p.Name) })
	for _, f := range s.Files {
		switch {
		case !listsLibc && libcFile.MatchString(f.Path):
			return []string{"The packages of its system are not listed: it has " + f.Path + ", and no package database that lists a C library."}
		case len(s.Packages) == 0 && systemFile.MatchString(f.Path):
			return []string{"The packages of its system are not listed: it has " + f.Path + ", and no package database that lists any."}
		}
	}
	if len(s.Packages) == 0 && s.System.Name != "" {
		return []string{"The packages of its system are not listed: it is " + s.System.Name + ", and has no package database that lists any."}
	}
	return nil
}
