package main

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// sample is one run. Times are seconds and sizes are MB.
type sample struct{ wall, cpu, memory, rpms, uploaded float64 }

// stage is a fresh registry, cache and output folder.
type stage struct {
	*bench
	dir, registry string
}

func (b *bench) onStage(work func(stage)) {
	s := stage{bench: b, dir: must(os.MkdirTemp(b.dir, "stage"))}
	registry, stop, err := rig.StartRegistry(s.dir)
	check(err)
	defer os.RemoveAll(s.dir) //nolint:errcheck // Its parent goes at the end anyway.
	defer stop()
	s.registry = registry
	work(s)
}

func megabytes(dir, suffix string) (total float64) {
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && strings.HasSuffix(path, suffix) {
			total += float64(must(d.Info()).Size()) / 1e6
		}
		return nil
	})
	return total
}

func (b *bench) keep(name string, s sample) {
	if b.samples[name] == nil {
		b.order = append(b.order, name)
	}
	b.samples[name] = append(b.samples[name], s)
}

// timed runs a program. Its CPU time includes its children's.
func timed(cmd *exec.Cmd) sample {
	began := time.Now()
	out, err := cmd.CombinedOutput()
	wall := time.Since(began)
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s", cmd, err, out))
	}
	state := cmd.ProcessState
	return sample{wall: wall.Seconds(), cpu: (state.UserTime() + state.SystemTime()).Seconds()}
}

// bash prepares a script that has the stage's registry, cache and output folder.
func (s stage) bash(dir, script string) *exec.Cmd {
	// GNU time gives the largest process's memory. A child of this process would start at this one's.
	cmd := exec.Command("time", "-f", "%M", "-o", s.dir+"/memory", "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "STAGE="+s.dir, "OUT="+s.dir+"/out", "BIN="+s.path("bin"),
		"CAASREL_CACHE="+s.dir+"/cache", "CAASREL_REGISTRY="+s.registry, "CAASREL_KEY="+s.path("cosign.key"))
	check(os.MkdirAll(s.dir+"/out", 0o755))
	return cmd
}

// run runs a script that only sets the stage.
func (s stage) run(dir, script string) { timed(s.bash(dir, script)) }

// script times a bash script. What it uploads is what the registry's storage grows by.
func (s stage) script(name, dir, script string) {
	cmd := s.bash(dir, script)
	before := megabytes(s.dir+"/data", "")
	syscall.Sync() // So that no run pays for writing out the one before.
	result := timed(cmd)
	result.memory = must(strconv.ParseFloat(strings.TrimSpace(string(must(os.ReadFile(s.dir+"/memory")))), 64)) * 1024 / 1e6
	result.rpms = megabytes(s.dir+"/out", ".rpm")
	result.uploaded = megabytes(s.dir+"/data", "") - before
	s.keep(name, result)
}

// median returns each figure's median.
func (b *bench) median(name string) sample {
	of := func(get func(sample) float64) float64 {
		var values []float64
		for _, s := range b.samples[name] {
			values = append(values, get(s))
		}
		if slices.Sort(values); len(values) == 0 {
			return math.NaN()
		}
		return values[len(values)/2]
	}
	return sample{
		of(func(s sample) float64 { return s.wall }), of(func(s sample) float64 { return s.cpu }), of(func(s sample) float64 { return s.memory }),
		of(func(s sample) float64 { return s.rpms }), of(func(s sample) float64 { return s.uploaded }),
	}
}
