// Command bench times caasrel and its peers on real Kubernetes binaries, in
// turns, and prints how it stands against its targets.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// bench is one run. A failure anywhere ends it through check.
type bench struct {
	caasrel, dir string
	runs         int
	samples      map[string][]sample
	order        []string
	// fetches has, for each run, how many requests the origin of locked URLs got.
	fetches []float64
	// traffics are for few components, and for ten times as many.
	traffics []traffic
}

type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	b := &bench{samples: map[string][]sample{}}
	flag.StringVar(&b.caasrel, "caasrel", "bin/caasrel", "the program")
	flag.IntVar(&b.runs, "runs", 5, "runs of each case")
	parts := flag.String("parts", "release,sandbox,peers,urls,far,history,traffic,growth,scale,root,scan", "the parts to run")
	flag.StringVar(&b.dir, "keep", "", "a new folder in which to keep the workspaces, for profiling")
	flag.Parse()
	log.SetFlags(0)
	if err := b.run(*parts); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(parts string) (err error) {
	defer func() {
		if p := recover(); p != nil {
			f, ok := p.(failure)
			if !ok {
				panic(p)
			}
			err = f.error
		}
	}()
	if b.dir == "" {
		b.dir = must(os.MkdirTemp("", "caasrel-bench"))
		defer os.RemoveAll(b.dir) //nolint:errcheck // Nothing depends on it.
	}
	b.caasrel, b.dir = must(filepath.Abs(b.caasrel)), must(filepath.Abs(b.dir))
	check(os.Setenv("COSIGN_PASSWORD", "bench"))
	check(os.Setenv("PATH", filepath.Dir(b.caasrel)+":"+os.Getenv("CAASREL_TOOLS")+":"+os.Getenv("PATH")))
	must(rig.Output(b.caasrel, "keygen", "--out", b.dir))
	b.prepareRelease()
	known := map[string]func(){
		"release": b.release, "sandbox": b.unconfined, "peers": b.peers, "urls": b.urls, "far": b.far, "history": b.history,
		"traffic": b.traffic, "growth": b.growth, "scale": b.scale, "root": b.root, "scan": b.scan,
	}
	for run := range b.runs {
		log.Printf("run %d of %d", run+1, b.runs)
		for part := range strings.SplitSeq(parts, ",") {
			if known[part] == nil {
				return fmt.Errorf("there is no part %q; -h lists them", part)
			}
			known[part]()
		}
	}
	b.report()
	return nil
}

func (b *bench) path(name ...string) string {
	return filepath.Join(append([]string{b.dir}, name...)...)
}

func write(path, text string) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(text), 0o644))
}
