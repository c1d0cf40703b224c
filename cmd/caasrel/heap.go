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

// The memory limit follows what is in use. Unlike a percentage, it also has free pages returned at once.
const (
	leastLimit = 128 << 20
	slack      = 40 << 20
)

// paceCollector sets the collector's pace, now and after each collection. ceiling is GOMEMLIMIT.
func paceCollector(ceiling int64) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), 1)
	debug.SetGCPercent(int(min(max(100*headroom/live, minPercent), maxPercent)))
	debug.SetMemoryLimit(min(max(leastLimit, live+max(slack, live/5+12<<20)), ceiling))
	runtime.AddCleanup(new(*int), paceCollector, ceiling)
}
