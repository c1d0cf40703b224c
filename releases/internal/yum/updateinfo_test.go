package yum

import (
	"slices"
	"strings"
	"testing"
)

const testAdvisory = "CVE-2027-1234"

func testPackage(release string, fixes ...Fix) described {
	var p described
	p.primary.Name = "app"
	p.primary.Arch = "noarch"
	p.primary.Version = version{"0", "1.0", release}
	p.primary.Location.Href = "app-1.0-" + release + ".noarch.rpm"
	p.fixes = fixes
	return p
}

func testFix(since, replaces string) Fix {
	return Fix{ID: testAdvisory, Date: "2027-01-01", Since: "1.0-" + since, Replaces: "1.0-" + replaces}
}

func TestTheVersionsThatAnAdvisoryNames(t *testing.T) {
	hotfix, main := testFix("4.1", "4"), testFix("7", "6")
	first := main
	first.IsFirst = true
	for name, c := range map[string]struct {
		packages []described
		want     string
	}{
		"the first fixed version is gone":   {[]described{testPackage("6.el9"), testPackage("8.el9", main)}, "7"},
		"it is there":                       {[]described{testPackage("8.el9", main), testPackage("7.el9", first)}, "7.el9"},
		"the suffix is not last":            {[]described{testPackage("8.el9.1", testFix("7%{?dist}.1", "6"))}, "7.el9.1"},
		"hosts may have 5 or 6":             {[]described{testPackage("4.1", hotfix), testPackage("7", main)}, "4.1 7"},
		"no host is between the lines":      {[]described{testPackage("4.1", hotfix), testPackage("5", testFix("5", "4"))}, "4.1"},
		"a third line is between the lines": {[]described{testPackage("4.1", hotfix), testPackage("4.2"), testPackage("5", testFix("5", "4"))}, "4.1 5"},
		"the first fix fell short":          {[]described{testPackage("8", testFix("8", "7"), main)}, "7 8"},
	} {
		var releases []string
		for _, p := range updatesOf(c.packages)[0].Collection.Packages {
			releases = append(releases, p.Release)
		}
		if got := strings.Join(releases, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestOtherFixesMakeANewerIndex(t *testing.T) {
	dir := t.TempDir()
	write := func(p described) (Metadata, int64) {
		var date int64
		m, err := newMetadata(t.Context(), []described{p}, nil, func(lists []indexEntry) int64 {
			date = revision(dir, lists)
			return date
		})
		if err != nil {
			t.Fatal(err)
		}
		install(t, dir, m)
		return m, date
	}
	p := testPackage("7", testFix("7", "6"))
	plain, before := write(testPackage("7"))
	advising, after := write(p)
	if _, again := write(p); after <= before || again != after || plain.advisesAs(advising) {
		t.Errorf("the revisions are %d, %d and %d", before, after, again)
	}
	tooLow, _ := write(testPackage("7", testFix("2", "1")))
	recorded := map[string]Package{p.name(): {Fixes: p.fixes}}
	for i, m := range []Metadata{advising, plain, tooLow} {
		if missing, err := m.MissingFixes(recorded); err != nil || slices.Contains(missing, testAdvisory) != (i > 0) {
			t.Errorf("index %d lacks %v: %v", i, missing, err)
		}
	}
}
