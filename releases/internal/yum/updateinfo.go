package yum

import (
	"cmp"
	"encoding/xml"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

const updatesKind = "updateinfo"

// updates is updateinfo.xml.
type updates struct {
	XMLName xml.Name `xml:"updates"`
	Updates []update `xml:"update"`
}

type update struct {
	From        string      `xml:"from,attr"`
	Status      string      `xml:"status,attr"`
	Type        string      `xml:"type,attr"`
	Version     string      `xml:"version,attr"`
	ID          string      `xml:"id"`
	Title       string      `xml:"title"`
	Issued      dated       `xml:"issued"`
	Updated     dated       `xml:"updated"`
	Description string      `xml:"description"`
	References  []reference `xml:"references>reference"`
	Collection  collection  `xml:"pkglist>collection"`
}

type dated struct {
	Date string `xml:"date,attr"`
}

type reference struct {
	Href  string `xml:"href,attr"`
	ID    string `xml:"id,attr"`
	Type  string `xml:"type,attr"`
	Title string `xml:"title,attr"`
}

type collection struct {
	Short    string          `xml:"short,attr"`
	Name     string          `xml:"name"`
	Packages []updatePackage `xml:"package"`
}

type updatePackage struct {
	Name     string `xml:"name,attr"`
	Epoch    string `xml:"epoch,attr"`
	Version  string `xml:"version,attr"`
	Release  string `xml:"release,attr"`
	Arch     string `xml:"arch,attr"`
	FileName string `xml:"filename"`
}

func (p updatePackage) evr() rpmver.EVR {
	return rpmver.EVR{Epoch: p.Epoch, Version: p.Version, Release: p.Release}
}

// updatesOf returns an update for each advisory that the packages have fixed, in the order of the ids.
func updatesOf(packages []described) (all []update) {
	byID := fixesIn(packages)
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		all = append(all, newUpdate(id, byID[id]))
	}
	return all
}

// cveID also finds the CVE in a distribution's id for it, such as DEBIAN-CVE-2027-1234.
var cveID = regexp.MustCompile(`CVE-\d{4}-\d{4,}$`)

func newUpdate(id string, fixes []fixed) update {
	u := update{From: "caasrel", Status: "final", Type: "security", Version: "1", ID: id, Title: "Fix for " + id}
	u.Collection = collection{Short: "caasrel", Name: "caasrel"}
	if cve := cveID.FindString(id); cve != "" {
		u.References = []reference{{"https://www.cve.org/CVERecord?id=" + cve, cve, "cve", cve}}
	}
	var dates, texts []string
	for _, f := range fixes {
		dates = append(dates, f.Date+" 00:00:00")
		if f.Text != "" && !slices.Contains(texts, f.Text) {
			texts = append(texts, f.Text)
		}
		first := f.first()
		p := updatePackage{Name: f.in.primary.Name, Epoch: cmp.Or(first.Epoch, "0"), Version: first.Version, Release: first.Release, Arch: f.in.primary.Arch}
		p.FileName = p.Name + "-" + p.Version + "-" + p.Release + "." + p.Arch + ".rpm"
		u.Collection.Packages = append(u.Collection.Packages, p)
	}
	u.Issued.Date = slices.Min(dates)
	u.Updated.Date = slices.Max(dates)
	u.Description = cmp.Or(strings.Join(texts, "\n"), u.Title)
	return u
}

// advised returns, by advisory, the packages that the metadata names for it.
func (m Metadata) advised() (map[string][]updatePackage, error) {
	var document updates
	_, err := m.decodeList(updatesKind, &document)
	byID := map[string][]updatePackage{}
	for _, u := range document.Updates {
		byID[u.ID] = append(byID[u.ID], u.Collection.Packages...)
	}
	return byID, err
}

// advisesAs reports whether both have dnf flag the same hosts.
func (m Metadata) advisesAs(other Metadata) bool {
	ours, err := m.advised()
	theirs, otherErr := other.advised()
	return err == nil && otherErr == nil && maps.EqualFunc(ours, theirs, slices.Equal)
}

// MissingFixes returns the advisories of some packages, which it takes by file name, that the
// metadata does not have dnf take them for. It passes over a package that is not listed.
func (m Metadata) MissingFixes(packages map[string]Package) (ids []string, err error) {
	advised, err := m.advised()
	if err != nil {
		return nil, err
	}
	listed, err := m.listed()
	for _, p := range listed {
		own := rpmver.EVR{Epoch: p.Version.Epoch, Version: p.Version.Version, Release: p.Version.Release}
		for _, fix := range packages[p.Location.Href].Fixes {
			if !slices.ContainsFunc(advised[fix.ID], func(a updatePackage) bool {
				isAbove := fix.Replaces == "" || strings.Contains(fix.Replaces, rpmver.DistMark) || a.evr().Compare(rpmver.Parse(fix.Replaces)) > 0
				return a.Name == p.Name && a.Arch == p.Arch && a.evr().Compare(own) <= 0 && (isAbove || a.evr().Compare(own) == 0)
			}) {
				ids = append(ids, fix.ID)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids))), err
}
