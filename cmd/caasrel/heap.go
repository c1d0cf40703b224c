package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by headroom between collections, within these percentages of what is in use.
// Most commands are over before a collection would pay, and a large heap must not multiply.
const (
	headroom   = 64 << 20
	minPercent = 100
	maxPercent = 400
)

// budget is the memory to stay within, for as long as that leaves a fifth to spare.
// Unlike a percentage, a limit also has free pages returned to the system at once.
// A tighter one saves little, and nearly doubles the time of a build of 100,000 files.
const budget = 232 << 20

// paceCollector sets the collector's pace, now and after each collection. ceiling is GOMEMLIMIT.
func paceCollector(ceiling int64) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), 1)
	debug.SetGCPercent(int(min(max(100*headroom/live, minPercent), maxPercent)))
	debug.SetMemoryLimit(min(max(budget, live+live/5+12<<20), ceiling))
	runtime.AddCleanup(new(*int), paceCollector, ceiling)
}
