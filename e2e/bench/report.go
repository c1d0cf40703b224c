package main

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
)

// The cases' names.
const (
	cold           = "caasrel, cold"
	unchanged      = "caasrel, nothing changed"
	edited         = "caasrel, edit, bump and build"
	freshUnchanged = "caasrel, fresh, nothing changed"
	freshEdited    = "caasrel, fresh, edit, bump and build"
	urlsUnchanged  = "caasrel, fresh with URLs, nothing changed"
	urlsEdited     = "caasrel, fresh with URLs, edit, bump and build"
	afterFew       = "caasrel, fresh, a named release after the first few"
	afterMany      = "caasrel, fresh, a named release after 200"
	away           = ", 50 ms away"
	noSandbox      = ", no sandbox"
	rpmAlone       = "caasrel, the RPM alone"
	floor          = "floor: hash and compress once"
	chainCold      = "nfpm + crane + cosign, cold"
	chainEdited    = "nfpm + crane + cosign, after the edit"
	buildahCold    = "rpmbuild + buildah + cosign, cold"
	nfpmAlone      = "nfpm, the RPM alone"
	rpmbuildAlone  = "rpmbuild, the RPM alone"
)

// target prints one row. A part that was not run has none.
func target(name, unit string, measured float64, comparison string, limit float64) {
	if math.IsNaN(measured) {
		return
	}
	verdict := "**missed**"
	if comparison == "at least" && measured >= limit || comparison == "at most" && measured <= limit {
		verdict = "met"
	}
	fmt.Printf("| %s | %s %g%s | %.2f%s | %s |\n", name, comparison, limit, unit, measured, unit, verdict)
}

func (b *bench) report() {
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo")
	model := runtime.GOARCH
	if named := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpuinfo); named != nil {
		model = string(named[1])
	}
	fmt.Printf("%.0f MB of binaries; %d cores (%s); medians of %d runs.\n\n", megabytes(b.path("bin"), ""), runtime.NumCPU(), model, b.runs)
	b.reportTargets()
	fmt.Print("\n| Run | Time, s | CPU, s | Peak memory, MB | RPMs, MB | Uploaded, MB |\n|---|--:|--:|--:|--:|--:|\n")
	for _, name := range slices.Sorted(slices.Values(b.order)) {
		m := b.median(name)
		fmt.Printf("| %s | %.3f |", name, m.wall)
		for i, value := range []float64{m.cpu, m.memory, m.rpms, m.uploaded} {
			if value > 0 {
				fmt.Printf(" %.*f", []int{2, 0, 1, 2}[i], value)
			}
			fmt.Print(" |")
		}
		fmt.Println()
	}
}

func (b *bench) reportTargets() {
	ours, fastest := b.median(cold), b.median(chainCold)
	if other := b.median(buildahCold); other.wall < fastest.wall {
		fastest = other
	}
	const times, least, most = "×", "at least", "at most"
	fmt.Print("| Case | Target | Measured | |\n|---|---|--:|---|\n")
	target("Fresh, nothing changed: speed against the chain's cold run", times, fastest.wall/b.median(freshUnchanged).wall, least, 12)
	target("Fresh, after a role edit: speed", times, b.median(chainEdited).wall/b.median(freshEdited).wall, least, 4.5)
	target("Fresh, after a role edit, 50 ms away: speed", times, b.median(chainEdited+away).wall/b.median(freshEdited+away).wall, least, 3)
	target("Fresh, after a role edit: uploaded", " MB", b.median(freshEdited).uploaded, most, 1)
	if len(b.fetches) > 0 {
		target("The same two with locked URLs: sources fetched", "", slices.Max(b.fetches), most, 0)
	}
	target("Time with 200 earlier releases", times, b.median(afterMany).wall/b.median(afterFew).wall, most, 1.2)
	target("Cold: speed against the fastest chain", times, fastest.wall/ours.wall, least, 1.5)
	target("Warm, after a role edit: speed", times, b.median(chainEdited).wall/b.median(edited).wall, least, 6)
	target("Warm, after a role edit: uploaded", " MB", b.median(edited).uploaded, most, 1)
	target("Warm, nothing changed: speed against the chain's cold run", times, fastest.wall/b.median(unchanged).wall, least, 20)
	target("The RPM alone: speed against the faster peer", times, min(b.median(nfpmAlone).wall, b.median(rpmbuildAlone).wall)/b.median(rpmAlone).wall, least, 1)
	target("The RPM alone: speed against rpmbuild", times, b.median(rpmbuildAlone).wall/b.median(rpmAlone).wall, least, 1)
	target("Cold: time with the sandbox against none", times, ours.wall/b.median(cold+noSandbox).wall, most, 1.05)
	target("Fresh, after a role edit: time with the sandbox against none", times, b.median(freshEdited).wall/b.median(freshEdited+noSandbox).wall, most, 1.05)
	target("A C package in a warm root: speed against bubblewrap, dnf and rpmbuild", times, b.median(rootPeer).wall/b.median(rootEdited).wall, least, 1.5)
	target("The same, unchanged", times, b.median(rootPeer).wall/b.median(rootUnchanged).wall, least, 20)
	target("Size of RPMs", times, ours.rpms/fastest.rpms, most, 1.05)
	// The registry keeps our RPMs too, and not those of the peers.
	target("Size of layers, with attestations", times, (ours.uploaded-ours.rpms)/fastest.uploaded, most, 1.05)
	target("Peak memory", " MB", ours.memory, most, 200)
	target("Peak memory for ten times the bytes", times, b.median(scaled("bytes", 10)).memory/b.median(scaled("bytes", 1)).memory, most, 1.25)
	target("Peak memory at 100,000 files", " MB", b.median(scaled("files", 10)).memory, most, 450)
	target("`scan` of 20 releases: speed against osv-scanner on one SBOM", times, b.median(scanPeer).wall/b.median(scanOurs).wall, least, 1)
	target("`scan` of 20 releases: peak memory", " MB", b.median(scanOurs).memory, most, 300)
	for _, g := range growing {
		ratio := b.median(grown(g.command, g.given, 10*g.size)).cpu / b.median(grown(g.command, g.given, g.size)).cpu
		target("`"+g.command+"`: CPU time for ten times the "+g.given, times, ratio, most, 12)
	}
	for _, d := range dimensions {
		target("Time for ten times the "+d.name, times, b.median(scaled(d.name, 10)).wall/b.median(scaled(d.name, 1)).wall, most, 11)
	}
	if len(b.traffics) > 0 {
		few, many := b.traffics[0], b.traffics[1]
		target("Fresh, nothing changed: bytes for ten times the components", times, many.bytes/few.bytes, most, 11)
		target("Fresh, nothing changed: requests for ten times the components", times, many.requests/few.requests, most, 11)
	}
}
