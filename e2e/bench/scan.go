package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/crane"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

const (
	scanOurs = "caasrel scan, 20 releases"
	scanPeer = "osv-scanner, one SBOM"
)

// In October 2026, OSV's Debian/all.zip had about 76,000 advisories in 82 MB.
const (
	debianAdvisories = 76_000
	debianSources    = 4_000
	scannedReleases  = 20
	basePackages     = 150
)

func sourceName(i int) string { return fmt.Sprint("source", i) }

// madeUpAdvisories yields records of the export's shape: most list every affected version, in each of four releases.
// A fifth are for the kernel, which no base has. About one in ten of the others is open in a base that has its package.
func madeUpAdvisories(yield func(rig.Advisory) bool) {
	random := rand.New(rand.NewPCG(1, 2))
	words := make([]string, 2000)
	for i := range words {
		words[i] = fmt.Sprintf("%x", random.Uint32()>>random.IntN(20))
	}
	for i := range debianAdvisories {
		cve := fmt.Sprint("CVE-2026-", 10000+i)
		a := rig.Advisory{
			ID: "DEBIAN-" + cve, Modified: "2026-10-01T00:00:00Z", Upstream: []string{cve},
			Severity:   []rig.Severity{{Type: "CVSS_V3", Score: "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H"}},
			References: []rig.Reference{{Type: "ADVISORY", URL: "https://tracker.example/" + cve}},
		}
		for range 20 + random.IntN(60) {
			a.Details += words[random.IntN(len(words))] + " "
		}
		name, listed, fixed := sourceName(random.IntN(debianSources)), random.IntN(40), "1.0-1"
		if i%5 == 0 {
			name, listed = "linux", random.IntN(300)
		}
		if random.IntN(10) == 0 {
			fixed = fmt.Sprintf("2.0-1+deb12u%d", 1+random.IntN(2*scannedReleases))
		}
		for release := 11; release <= 14; release++ {
			entry := rig.Affects(fmt.Sprint("Debian:", release), name, rig.Event{Introduced: "0"}, rig.Event{Fixed: fixed})
			for v := range listed {
				entry.Versions = append(entry.Versions, fmt.Sprintf("0.%d.%d-%d", release+v/20, 3*v, 1+random.IntN(2)))
			}
			a.Affected = append(a.Affected, entry)
		}
		if !yield(a) {
			return
		}
	}
}

// pushBase gives every package another version in each release, so that the releases share none.
func (s stage) pushBase(release int) (reference string) {
	var status strings.Builder
	for i := range basePackages {
		fmt.Fprintf(&status, "Package: %s\nStatus: install ok installed\nArchitecture: all\nVersion: 2.0-1+deb12u%d\n\n", sourceName(i), release)
	}
	files := map[string][]byte{"etc/os-release": []byte("ID=debian\nVERSION_ID=12\n"), "var/lib/dpkg/status": []byte(status.String())}
	reference = fmt.Sprintf("%s/base:%d", s.registry, release)
	check(crane.Push(must(rig.Image(runtime.GOARCH, files)), reference))
	return reference
}

func (b *bench) scan() {
	db := b.path("osv")
	if _, err := os.Stat(db); err != nil {
		check(rig.WriteExport(db, "Debian", madeUpAdvisories))
		log.Printf("%d advisories in %.0f MB", debianAdvisories, megabytes(db, ".zip"))
	}
	b.onStage(func(s stage) {
		dir := s.dir + "/workspace"
		for release := 1; release <= scannedReleases; release++ {
			write(dir+"/app.spec", fmt.Sprintf("Name: app\nVersion: %d\nRelease: 1\nSummary: s\nLicense: MIT\n%%description\n", release))
			write(dir+"/component.yaml", fmt.Sprintf("images: [{name: app, base: %q}]\n", s.pushBase(release)))
			s.run(dir, fmt.Sprintf("caasrel build --image --name 2027.%d", release))
		}
		key := " --key " + s.path("cosign.pub")
		s.run(dir, `caasrel sbom dist --out "$STAGE/sboms"`+key)
		// Each exits with 1 for its findings, but so may a failure.
		const found = ` >"$STAGE/found" || test $? = 1; grep -q DEBIAN-CVE- "$STAGE/found"`
		s.script(scanOurs, s.dir, `caasrel scan "oci://$CAASREL_REGISTRY" --json --db `+db+key+found)
		s.run(s.dir, fmt.Sprintf(`test "$(grep '"release":' found | sort -u | wc -l)" = %d`, scannedReleases))
		s.script(scanPeer, s.dir, "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY="+db+" osv-scanner scan source --offline --format json -L sboms/images/*.spdx.json"+found)
	})
}
