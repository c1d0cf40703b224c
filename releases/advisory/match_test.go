package advisory

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

var today = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func goModule(path, version string) Package {
	return Package{Name: path, Version: version, PURL: "pkg:golang/" + path}
}

// osPackage takes the package and its source as "NAME VERSION".
func osPackage(kind, qualifiers, binary, source string) Package {
	p := Package{PURL: "pkg:" + kind + "/vendor/name@1?" + qualifiers}
	p.Name, p.Version, _ = strings.Cut(binary, " ")
	p.Source, p.SourceVersion, _ = strings.Cut(source, " ")
	return p
}

// span writes a range from words such as "introduced=0".
func span(kind, events string) string {
	var list []string
	for word := range strings.FieldsSeq(events) {
		key, version, _ := strings.Cut(word, "=")
		list = append(list, fmt.Sprintf("{%q: %q}", key, version))
	}
	return fmt.Sprintf(`"ranges": [{"type": %q, "events": [%s]}]`, kind, strings.Join(list, ","))
}

func fixedIn(version string) string { return span("ECOSYSTEM", "introduced=0 fixed="+version) }

func entry(ecosystem, name, fields string) string {
	return fmt.Sprintf(`{"package": {"ecosystem": %q, "name": %q}, %s}`, ecosystem, name, fields)
}

// osv writes a record. fields, if any, end in a comma, and may replace the date.
func osv(id, fields string, entries ...string) string {
	return fmt.Sprintf(`{"id": %q, "modified": "2026-01-01T00:00:00Z", %s "affected": [%s]}`, id, fields, strings.Join(entries, ","))
}

func scan(t *testing.T, p Package, records ...string) Result {
	t.Helper()
	s := NewScanner(today)
	s.Add(p)
	for _, text := range records {
		if err := s.readRecord([]byte(text), ""); err != nil {
			t.Fatal(err)
		}
	}
	return s.Result()
}

func outcome(r Result, p Package) string {
	switch hits := r.Hits[p]; {
	case len(hits) > 1:
		return "several"
	case len(hits) == 1 && hits[0].Doubt != "":
		return "doubt"
	case len(hits) == 1:
		return strings.TrimSpace("hit " + hits[0].Fixed)
	case r.Gaps[p] != "":
		return "no data"
	}
	return "clean"
}

func TestGoVersions(t *testing.T) {
	twoSpans := span("SEMVER", "fixed=2.0.5 introduced=2.0.0 fixed=1.2.0 introduced=1.1.0")
	for _, c := range [][4]string{
		{"m", "v1.0.0", twoSpans, "clean"},
		{"m", "v1.1.0", twoSpans, "hit 1.2.0"},
		{"m", "v1.2.0", twoSpans, "clean"},
		{"m", "v1.2.0-rc.1", twoSpans, "hit 1.2.0"},
		{"m", "v2.0.4+incompatible", twoSpans, "hit 2.0.5"},
		{"m", "v2.0.5+incompatible", fixedIn("2.0.5+incompatible"), "clean"},
		{"m", "v0.0.0-20200101000000-abcdefabcdef", fixedIn("0.0.0-20210101000000-abcdefabcdef"), "hit 0.0.0-20210101000000-abcdefabcdef"},
		{"m", "v1.2.1-0.20200101000000-abcdefabcdef", twoSpans, "clean"},
		{"m", "v1.2.0", span("SEMVER", "introduced=0 last_affected=1.2.0"), "hit"},
		{"m", "v1.2.1", span("SEMVER", "introduced=0 last_affected=1.2.0"), "clean"},
		{"m", "v1.2.0", span("SEMVER", "last_affected=1.2.0 introduced=1.2.0"), "hit"},
		{"m", "v1.2.0", span("SEMVER", "fixed=1.2.0 introduced=1.2.0"), "clean"},
		{"m", "v1.1.0", span("SEMVER", "introduced=1.2.0 fixed=1.3.0 introduced=0 fixed=1.2.0"), "hit 1.3.0"},
		{"m", "v1.2.0", span("SEMVER", "introduced=0 limit=1.2.0"), "clean"},
		{"m", "v1.2.0", span("SEMVER", "introduced=0 limit=1.0.0 limit=*"), "hit"},
		{"m", "v1.2.0", `"versions": ["1.2.0"]`, "hit"},
		{"m", "v1.2.0", `"versions": ["v1.2.0"], ` + span("SEMVER", "introduced=1.3.0 fixed=1.4.0"), "hit 1.4.0"},
		{"m", "v1.2.0", `"versions": ["1.1.0"], ` + span("GIT", "introduced=0 fixed=abc1"), "clean"},
		{"m", "v1.2.0", span("GIT", "introduced=0 fixed=abc1"), "doubt"},
		{"m", "v1.2.0", span("CALENDAR", "introduced=0"), "doubt"},
		{"m", "v1.2.0", span("SEMVER", "fixed=1.0.0"), "doubt"},
		{"m", "v1.2.0", fixedIn("unknown"), "doubt"},
		{"m", "(devel)", twoSpans, "doubt"},
		{"m", "", twoSpans, "doubt"},
		{"m", "v0.0.0", twoSpans, "doubt"},
		{"m", "v0.0.0-00010101000000-000000000000", twoSpans, "doubt"},
		{"stdlib", "go1.25.5 X:boringcrypto", fixedIn("1.25.5"), "clean"},
		{"stdlib", "go1.25.4-X:nodwarf5", fixedIn("1.25.5"), "hit 1.25.5"},
		{"stdlib", "go1.20", span("SEMVER", "introduced=1.20.0-0 fixed=1.20.1"), "hit 1.20.1"},
		{"stdlib", "go1.21rc2", fixedIn("1.21.0-rc.4"), "hit 1.21.0-rc.4"},
		{"stdlib", "devel go1.26-abcdef", fixedIn("1.25.5"), "doubt"},
	} {
		p := goModule(c[0], c[1])
		if got := outcome(scan(t, p, osv("A-1", "", entry("Go", c[0], c[2]))), p); got != c[3] {
			t.Errorf("%s %s in %s: got %q, want %q", c[0], c[1], c[2], got, c[3])
		}
	}
}

func TestDistributions(t *testing.T) {
	libssl := func(distro string) Package {
		return osPackage("deb", "distro="+distro, "libssl3 3.0.1-1+b2", "openssl 3.0.1-1")
	}
	rpm := func(distro string) Package {
		return osPackage("rpm", "distro="+distro, "openssl-libs 1:3.0.7-1.el9", "openssl 1:3.0.7-1.el9")
	}
	errno := osPackage("rpm", "distro=rocky-9.4", "perl-Errno 1.30-481.el9", "perl 5.32.1-481.el9")
	apk := osPackage("apk", "distro=alpine-3.20.3", "libssl3 3.3.2-r9", "openssl 3.3.2-r9")
	node := osPackage("rpm", "distro=almalinux-9.4&rpmmod=nodejs:18:9:abc", "nodejs 1:18.1-1.module_el9+1+a", "")
	for i, c := range []struct {
		p                                     Package
		ecosystem, name, fixed, summary, want string
	}{
		{libssl("debian-12"), "Debian:12", "openssl", "3.0.1-1+b1", "", "hit"},
		{libssl("debian-12"), "Debian:12", "openssl", "3.0.1-1~deb12u1", "", "clean"},
		{libssl("debian-12"), "Debian:12", "openssl", "1:1.0-1", "", "hit"},
		{libssl("debian-12"), "Debian:12", "libssl3", "9", "", "clean"},
		{libssl("debian-12"), "Debian:11", "openssl", "9", "", "no data"},
		{libssl("debian-1"), "Debian:12", "openssl", "9", "", "no data"},
		{libssl("debian-12"), "Debian", "openssl", "9", "", "hit"},
		{libssl("debian-12"), "Debian", "openssl", "1", "", "no data"},
		{libssl("debian"), "Debian:12", "openssl", "1", "", "no data"},
		{libssl(""), "Debian:12", "openssl", "1", "", "no data"},
		{libssl("ubuntu-24.04"), "Ubuntu:24.04:LTS", "openssl", "9", "", "hit"},
		{libssl("ubuntu-24.04"), "Ubuntu:Pro:24.04:LTS", "openssl", "9", "", "hit"},
		{libssl("ubuntu-24.04"), "Ubuntu:Pro:FIPS:24.04:LTS", "openssl", "9", "", "no data"},
		{apk, "Alpine:v3.20", "openssl", "3.3.2-r10", "", "hit"},
		{apk, "Alpine:v3.20", "openssl", "0", "", "clean"},
		{apk, "Alpine:v3.2", "openssl", "9", "", "no data"},
		{osPackage("apk", "distro=wolfi-20230201", "a 1-r0", ""), "Wolfi", "a", "1-r1", "", "hit"},
		{rpm("rhel-9.4"), "Red Hat:enterprise_linux:9::baseos", "openssl-libs", "1:3.0.7-2.el9", "", "hit"},
		{rpm("rhel-10.0"), "Red Hat:enterprise_linux:10.1", "openssl", "1:3.0.7-2.el9", "", "hit"},
		{rpm("rhel-9.4"), "Red Hat:rhel_eus:9.2::baseos", "openssl", "1:9-1", "", "no data"},
		{rpm("rocky-9.4"), "Rocky Linux:9", "openssl", "0:9.0-1.el9", "", "clean"},
		{rpm("rocky-9.4"), "Rocky Linux:9", "openssl", "2:1.0-1.el9", "", "hit"},
		{rpm("sles-15.6"), "SUSE:Linux Enterprise Module for Basesystem 15 SP6", "openssl", "1:9-1", "", "hit"},
		{rpm("opensuse-leap-15.6"), "openSUSE:Leap 15.6", "openssl", "1:9-1", "", "hit"},
		{rpm("fedora-42"), "Red Hat:enterprise_linux:42", "openssl", "1:9-1", "", "no data"},
		{rpm("debian-12"), "Debian:12", "openssl", "9:9", "", "no data"},
		{errno, "Rocky Linux:9", "perl", "4:5.32.1-481.el9", "", "clean"},
		{errno, "Rocky Linux:9", "perl", "4:5.32.1-482.el9", "", "hit"},
		{node, "AlmaLinux:9", "nodejs", "1:18.2-1.module_el9+2+b", "Low: nodejs:18 security update", "hit"},
		{node, "AlmaLinux:9", "nodejs", "1:20.2-1.module_el9+2+b", "Low: nodejs:20 security update", "clean"},
		{node, "AlmaLinux:9", "nodejs", "1:20.2-1.module_el9+2+b", "An update", "hit"},
		{node, "AlmaLinux:9", "nodejs", "1:22.2-1.el9", "", "clean"},
		{rpm("almalinux-9"), "AlmaLinux:9", "openssl", "1:9-1.module_el9+2+b", "", "clean"},
	} {
		r := scan(t, c.p, osv("A-1", fmt.Sprintf(`"summary": %q,`, c.summary), entry(c.ecosystem, c.name, fixedIn(c.fixed))))
		if got := strings.TrimSuffix(outcome(r, c.p), " "+c.fixed); got != c.want {
			t.Errorf("case %d, %+v: got %q", i, c, got)
		}
	}
}

// The model is the schema's own evaluation, which needs the events in order.
func TestEventsInAnyOrderFollowTheSchema(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		version, want := random.IntN(12), false
		events := []string{"introduced=1.99.0"}
		end := []string{"fixed", "last_affected"}[random.IntN(2)]
		for minor := range 12 {
			kind := []string{"introduced", end, ""}[random.IntN(3)]
			if kind == "" {
				continue
			}
			events = append(events, fmt.Sprintf("%s=1.%d.0", kind, minor))
			if version > minor || version == minor && kind != "last_affected" {
				want = kind == "introduced"
			}
		}
		random.Shuffle(len(events), reflect.Swapper(events))
		p := goModule("m", fmt.Sprintf("v1.%d.0", version))
		got := outcome(scan(t, p, osv("A-1", "", entry("Go", "m", span("SEMVER", strings.Join(events, " "))))), p)
		if strings.HasPrefix(got, "hit") != want {
			t.Fatalf("%s in %v: got %q", p.Version, events, got)
		}
	}
}

func TestTheLatestCopyOfARecordCounts(t *testing.T) {
	p := goModule("m", "v1.0.0")
	hits, misses := entry("Go", "m", fixedIn("2.0.0")), entry("Go", "m", fixedIn("0.1.0"))
	const later = `"modified": "2026-02-01T00:00:00Z",`
	for other, want := range map[string]string{
		osv("A-1", "", hits):      "hit 2.0.0",
		osv("A-1", later, misses): "clean",
		osv("A-1", `"modified": "2025-01-01T00:00:00", "withdrawn": "2025-01-01T00:00:00Z",`): "hit 2.0.0",
		osv("A-1", later+`"withdrawn": "2026-02-01T00:00:00Z",`):                              "clean",
		osv("A-1", later+`"withdrawn": "2028-01-01T00:00:00Z",`, hits):                        "hit 2.0.0",
		osv("A-1", later, entry("Debian:12", "m", fixedIn("1"))):                              "hit 2.0.0",
	} {
		first := osv("A-1", "", hits)
		for _, r := range []Result{scan(t, p, first, other), scan(t, p, other, first)} {
			if got := outcome(r, p); got != want {
				t.Errorf("beside %s: got %q, want %q", other, got, want)
			}
		}
	}
}

func TestAliasesMakeOneAdvisory(t *testing.T) {
	p := goModule("m", "v1.0.0")
	r := scan(t, p,
		osv("GHSA-a", `"aliases": ["CVE-1"], "database_specific": {"severity": "HIGH"},`, entry("Go", "m", fixedIn("1.2.0"))),
		osv("GO-1", `"aliases": ["CVE-1"], "related": ["GO-2"],`, entry("Go", "m", fixedIn("1.1.0"))),
		osv("GO-2", `"upstream": ["CVE-1"], "database_specific": {"severity": 3},`, entry("Go", "m", fixedIn("1.1.0"))))
	var got []string
	for _, hit := range r.Hits[p] {
		got = append(got, fmt.Sprint(hit.IDs(), " ", hit.Severity, " ", hit.Fixed))
	}
	if want := []string{"[GO-1 CVE-1 GHSA-a] high 1.2.0", "[GO-2] unknown 1.1.0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSeverity(t *testing.T) {
	vector := func(text string) string { return fmt.Sprintf(`"severity": [{"score": %q}],`, text) }
	for fields, want := range map[string]string{
		vector("CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"): "critical 9.3",
		vector("CVSS:3.0/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H"):                    "high 7.5",
		vector("AV:N/AC:L/Au:N/C:N/I:N/A:P"):                                      "medium 5",
		vector("negligible"):                                                      "negligible 0",
		vector("CVSS:3.1/nonsense"):                                               "unknown 0",
		`"summary": "Important: an update",`:                                      "important 0",
	} {
		a := scan(t, goModule("m", "v1.0.0"), osv("A-1", fields, entry("Go", "m", fixedIn("2.0.0")))).Advisories[0]
		if got := fmt.Sprint(a.Severity, " ", a.Score); got != want {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}

func TestAnUpdateNeedsAWaiverForEachVulnerability(t *testing.T) {
	a := Advisory{ID: "DSA-1", Aliases: []string{"X-1"}, Upstream: []string{"CVE-1", "CVE-2", "DEBIAN-CVE-1"}, Related: []string{"CVE-3"}}
	for ids, want := range map[string]int{"dsa-1": 1, "X-1": 1, "CVE-1": 0, "CVE-3": 0, "CVE-1 CVE-2": 2, "DEBIAN-CVE-1 CVE-2": 2, "UBUNTU-CVE-1 CVE-2": 0} {
		var waivers []Waiver
		for id := range strings.FieldsSeq(ids) {
			waivers = append(waivers, Waiver{ID: id})
		}
		if got := a.WaivedBy(waivers); len(got) != want {
			t.Errorf("with waivers of %s: got %v, want %d", ids, got, want)
		}
	}
}

func TestAReleaseThatNoLongerGetsAdvisoriesIsNotClean(t *testing.T) {
	advised := func(id, ecosystem, date string) string {
		return osv(id, `"published": "`+date+`T00:00:00Z",`, entry(ecosystem, "other", fixedIn("2")))
	}
	p := osPackage("deb", "distro=debian-10", "libssl3 1.0-1", "openssl 1.0-1")
	for last, want := range map[string]string{"2024-06-30": "no data", "2026-06-30": "clean"} {
		result := scan(t, p, advised("DLA-1", "Debian:10", last), advised("DSA-2", "Debian:13", "2026-12-01"))
		if got := outcome(result, p); got != want {
			t.Errorf("with a last advisory on %s: got %q, want %q", last, got, want)
		}
	}
}
