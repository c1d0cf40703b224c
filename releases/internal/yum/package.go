package yum

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"slices"
	"strconv"
	"strings"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

type version struct {
	Epoch   string `xml:"epoch,attr,omitempty"`
	Version string `xml:"ver,attr,omitempty"`
	Release string `xml:"rel,attr,omitempty"`
}

type checksum struct {
	Type  string `xml:"type,attr"`
	PkgID string `xml:"pkgid,attr,omitempty"`
	Hex   string `xml:",chardata"`
}

func (c checksum) digest() string { return c.Type + ":" + c.Hex }

type location struct {
	Href string `xml:"href,attr"`
}

type file struct {
	Type string `xml:"type,attr,omitempty"`
	Path string `xml:",chardata"`
}

type entry struct {
	Name  string `xml:"name,attr"`
	Flags string `xml:"flags,attr,omitempty"`
	version
	Pre string `xml:"pre,attr,omitempty"`
}

type relation struct {
	XMLName xml.Name
	Entries []entry `xml:"rpm:entry"`
}

// primaryPackage is a package in primary.xml.
type primaryPackage struct {
	Type        string   `xml:"type,attr"`
	Name        string   `xml:"name"`
	Arch        string   `xml:"arch"`
	Version     version  `xml:"version"`
	Checksum    checksum `xml:"checksum"`
	Summary     string   `xml:"summary"`
	Description string   `xml:"description"`
	Packager    string   `xml:"packager"`
	URL         string   `xml:"url"`
	Time        struct {
		File  uint32 `xml:"file,attr"`
		Build uint32 `xml:"build,attr"`
	} `xml:"time"`
	Size struct {
		Package   int64 `xml:"package,attr"`
		Installed int64 `xml:"installed,attr"`
		Archive   int64 `xml:"archive,attr"`
	} `xml:"size"`
	Location location `xml:"location"`
	Format   struct {
		License   string `xml:"rpm:license"`
		Vendor    string `xml:"rpm:vendor"`
		Group     string `xml:"rpm:group"`
		SourceRPM string `xml:"rpm:sourcerpm"`
		Range     struct {
			Start int `xml:"start,attr"`
			End   int `xml:"end,attr"`
		} `xml:"rpm:header-range"`
		Relations []relation
		Files     []file `xml:"file"`
	} `xml:"format"`
}

type change struct {
	Author string `xml:"author,attr"`
	Date   uint32 `xml:"date,attr"`
	Text   string `xml:",chardata"`
}

// detail is a package in filelists.xml or other.xml.
type detail struct {
	ID      string   `xml:"pkgid,attr"`
	Name    string   `xml:"name,attr"`
	Arch    string   `xml:"arch,attr"`
	Version version  `xml:"version"`
	Files   []file   `xml:"file"`
	Changes []change `xml:"changelog"`
}

// header reads tags that may be missing.
type header struct{ *rpmutils.RpmHeader }

func (h header) texts(tag int) []string   { values, _ := h.GetStrings(tag); return values }
func (h header) numbers(tag int) []uint32 { values, _ := h.GetUint32s(tag); return values }
func (h header) text(tag int) string      { return append(h.texts(tag), "")[0] }
func (h header) number(tag int) uint32    { return append(h.numbers(tag), 0)[0] }

// relationTags are the tags of each relation's names, flags and versions.
var relationTags = []struct {
	element                string
	names, flags, versions int
}{
	{"provides", 1047, 1112, 1113}, {"requires", 1049, 1048, 1050}, {"conflicts", 1054, 1053, 1055}, {"obsoletes", 1090, 1114, 1115},
	{"recommends", 5046, 5048, 5047}, {"suggests", 5049, 5051, 5050}, {"supplements", 5052, 5054, 5053}, {"enhances", 5055, 5057, 5056},
}

// neededEarly are the flags of a requirement of %pre, %post or the transaction, which dnf installs first.
const neededEarly = 1<<5 | 1<<6 | 1<<7 | 1<<9 | 1<<10

func (h header) relations() (all []relation) {
	for _, tags := range relationTags {
		r := relation{XMLName: xml.Name{Local: "rpm:" + tags.element}}
		flags, versions := h.numbers(tags.flags), h.texts(tags.versions)
		for i, name := range h.texts(tags.names) {
			if strings.HasPrefix(name, "rpmlib(") || i >= min(len(flags), len(versions)) {
				continue
			}
			e := entry{Name: name, Flags: map[uint32]string{2: "LT", 4: "GT", 8: "EQ", 10: "LE", 12: "GE"}[flags[i]&14]}
			if evr := rpmver.Parse(versions[i]); e.Flags != "" {
				e.version = version{cmp.Or(evr.Epoch, "0"), evr.Version, evr.Release}
			}
			if flags[i]&neededEarly != 0 {
				e.Pre = "1"
			}
			r.Entries = append(r.Entries, e)
		}
		if r.Entries = slices.Compact(r.Entries); len(r.Entries) > 0 {
			all = append(all, r)
		}
	}
	return all
}

func (h header) files() (all []file) {
	modes, flags := h.numbers(rpmutils.FILEMODES), h.numbers(rpmutils.FILEFLAGS)
	for i, path := range h.texts(rpmutils.OLDFILENAMES) {
		f := file{Path: path}
		if i < len(modes) && modes[i]&0o170000 == 0o040000 {
			f.Type = "dir"
		} else if i < len(flags) && flags[i]&rpmutils.RPMFILE_GHOST != 0 {
			f.Type = "ghost"
		}
		all = append(all, f)
	}
	return all
}

func (h header) changes() (all []change) {
	authors, texts := h.texts(rpmutils.CHANGELOGNAME), h.texts(rpmutils.CHANGELOGTEXT)
	for i, date := range h.numbers(rpmutils.CHANGELOGTIME) {
		if i < min(len(authors), len(texts)) {
			all = append(all, change{authors[i], date, texts[i]})
		}
	}
	slices.Reverse(all)
	return all
}

// signer returns the ID of the key that signed the package, or 0.
func (h header) signer() uint64 {
	for _, tag := range []int{rpmutils.SIG_RSA, rpmutils.SIG_DSA, rpmutils.SIG_PGP, rpmutils.SIG_GPG} {
		data, _ := h.GetBytes(tag)
		if id := issuer(bytes.NewReader(data)); id != 0 {
			return id
		}
	}
	return 0
}

// described is one RPM as the three lists have it.
type described struct {
	primary      primaryPackage
	files, other detail
	signer       uint64
	optional     bool
	fixes        []Fix
}

func (p described) name() string { return p.primary.Location.Href }
func (p described) dist() string { return DistOf(p.primary.Version.Release) }

func readHeader(path string) (header, error) {
	f, err := safefile.Open(path)
	if err != nil {
		return header{}, err
	}
	defer f.Close()
	read, err := rpmutils.ReadHeader(bufio.NewReader(f))
	if err != nil {
		return header{}, problem.In(path, "is no RPM: %w", err).Hint("remove it from the repository")
	}
	return header{read}, nil
}

// describeAll returns the packages in the order of their names.
func describeAll(ctx context.Context, files []File) ([]described, error) {
	sorted := slices.SortedFunc(slices.Values(files), func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return parallel.Map(ctx, sorted, func(_ context.Context, f File) (described, error) { return describe(f) })
}

func describe(content File) (described, error) {
	h, err := readHeader(content.Path)
	if err != nil {
		return described{}, err
	}
	p := primaryPackage{
		Type: "rpm", Name: h.text(rpmutils.NAME), Arch: h.text(rpmutils.ARCH), Location: location{content.Name},
		Version:  version{strconv.Itoa(int(h.number(rpmutils.EPOCH))), h.text(rpmutils.VERSION), h.text(rpmutils.RELEASE)},
		Checksum: checksum{"sha256", "YES", store.Hex(content.Digest)},
		Summary:  h.text(rpmutils.SUMMARY), Description: h.text(rpmutils.DESCRIPTION), Packager: h.text(rpmutils.PACKAGER), URL: h.text(rpmutils.URL),
	}
	p.Time.Build = h.number(rpmutils.BUILDTIME)
	p.Time.File = p.Time.Build // A copy of the file must get the same metadata.
	p.Size.Package = content.Size
	p.Size.Installed, _ = h.InstalledSize()
	p.Size.Archive, _ = h.PayloadSize()
	format := &p.Format
	format.License, format.Vendor, format.Group = h.text(rpmutils.LICENSE), h.text(rpmutils.VENDOR), h.text(rpmutils.GROUP)
	format.SourceRPM, format.Relations = h.text(rpmutils.SOURCERPM), h.relations()
	format.Range.Start, format.Range.End = h.GetRange().Start, h.GetRange().End
	files := detail{ID: p.Checksum.Hex, Name: p.Name, Arch: p.Arch, Version: p.Version}
	other := files
	files.Files, other.Changes = h.files(), h.changes()
	// Resolvers look in primary.xml for the paths that packages usually require.
	format.Files = slices.DeleteFunc(slices.Clone(files.Files), func(f file) bool {
		return !strings.HasPrefix(f.Path, "/etc/") && !strings.Contains(f.Path, "bin/")
	})
	return described{p, files, other, h.signer(), content.Optional, content.Fixes}, nil
}
