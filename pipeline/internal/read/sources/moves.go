package sources

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/redact"
)

// Kind says what a pin stands for.
type Kind string

// The kinds. Scripts read them, in the output of lock and outdated.
const (
	File      Kind = "file"
	Base      Kind = "base"
	BuildRoot Kind = "build-root"
	Package   Kind = "package"
)

// Move is one difference between two locks.
type Move struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// In names the build root or the image that has a package.
	In string `json:"in,omitempty"`
	// From and To are digests, or a package's versions. From is empty for a new pin, and To for a dropped one.
	From string `json:"from"`
	To   string `json:"to"`
	// Components are those that have the pin themselves.
	Components []string `json:"components"`
}

// SourceMoves compares two sections of files or images. It returns the moves by each source's name in the lock.
func SourceMoves(kind Kind, before, after map[string]string) map[string]Move {
	dropped := slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(name string) bool { return after[name] != "" })
	moves := map[string]Move{}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		from := before[name]
		// A URL with a new token has a new name.
		isFormer := func(other string) bool { return kind == File && redact.Likeness(other) == redact.Likeness(name) }
		if from == "" {
			i := slices.IndexFunc(dropped, func(other string) bool { return isFormer(other) && strings.EqualFold(before[other], after[name]) })
			if i < 0 {
				i = slices.IndexFunc(dropped, isFormer)
			}
			if i >= 0 {
				from = before[dropped[i]]
				dropped = slices.Delete(dropped, i, i+1)
			}
		}
		if !strings.EqualFold(from, after[name]) {
			moves[name] = Move{Kind: kind, Name: redact.Shown(name), From: from, To: after[name]}
		}
	}
	for _, name := range dropped {
		moves[name] = Move{Kind: kind, Name: redact.Shown(name), From: before[name]}
	}
	return moves
}

// RPM is a locked package, as the name of its file describes it.
type RPM struct {
	// Version is VERSION-RELEASE. It is empty if the file's name has another form, and Name is then that name.
	Name, Version, Arch string
}

var rpmFileName = regexp.MustCompile(`^(.+)-([^-]+-[^-]+)\.([^.-]+)\.rpm$`)

// RPMAt describes the package at a URL.
func RPMAt(address string) RPM {
	address, _, _ = strings.Cut(redact.Shown(address), "?")
	file := path.Base(address)
	if unescaped, err := url.PathUnescape(file); err == nil {
		file = unescaped
	}
	if match := rpmFileName.FindStringSubmatch(file); match != nil {
		return RPM{Name: match[1], Version: match[2], Arch: match[3]}
	}
	return RPM{Name: file}
}

// PackageMoves compares the RPMs of one entry in two locks. A file that only has a new URL has not moved.
func PackageMoves(before, after Pins, was, is []string) (moves []Move) {
	gone := before.without(was, after, is)
	for _, address := range after.without(is, before, was) {
		rpm := RPMAt(address)
		move := Move{Kind: Package, Name: rpm.Name, To: cmp.Or(rpm.Version, after.Files[address])}
		if i := slices.IndexFunc(gone, func(other string) bool { return RPMAt(other).Name == rpm.Name }); i >= 0 {
			move.From = cmp.Or(RPMAt(gone[i]).Version, before.Files[gone[i]])
			if move.From == move.To { // It was signed or built again.
				move.From = before.Files[gone[i]]
				move.To = after.Files[address]
			}
			gone = slices.Delete(gone, i, i+1)
		}
		moves = append(moves, move)
	}
	for _, address := range gone {
		rpm := RPMAt(address)
		moves = append(moves, Move{Kind: Package, Name: rpm.Name, From: cmp.Or(rpm.Version, before.Files[address])})
	}
	return moves
}

// without returns those of some URLs whose content is not among another lock's.
func (p Pins) without(addresses []string, other Pins, others []string) []string {
	known := map[string]bool{}
	for _, address := range others {
		known[strings.ToLower(other.Files[address])] = true
	}
	return slices.DeleteFunc(slices.Clone(addresses), func(address string) bool { return known[strings.ToLower(p.Files[address])] })
}

// Resolved returns the set of URLs that dnf chose, for build roots and for images.
func (p Pins) Resolved() map[string]bool {
	resolved := map[string]bool{}
	add := func(addresses []string) {
		for _, address := range addresses {
			resolved[address] = true
		}
	}
	for _, targets := range p.BuildRoots {
		for _, lock := range targets {
			add(lock.RPMs)
		}
	}
	for _, arches := range p.Installs {
		for _, lock := range arches {
			add(lock.RPMs)
		}
	}
	return resolved
}

// InRoot names the entry of a build root, for a target such as el9.x86_64.
func InRoot(target string) string { return "build root " + target }

// InImage names the entry of an image, for one architecture.
func InImage(name, arch string) string { return "image " + name + " " + arch }
