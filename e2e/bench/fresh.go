package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

const (
	roundTrip       = 50 * time.Millisecond
	earlierReleases = 200
)

// checkOut copies the workspace to the stage.
func (s stage) checkOut() string {
	dir := s.dir + "/workspace"
	check(os.CopyFS(dir, os.DirFS(s.path("workspace"))))
	return dir
}

// fresh times a script as on an empty runner: with no cache and no output folder.
func (s stage) fresh(name, dir, script string) {
	check(os.RemoveAll(s.dir + "/cache"))
	check(os.RemoveAll(s.dir + "/out"))
	s.script(name, dir, script)
}

// urls takes every binary from a locked URL, and counts what an empty runner asks the origin for.
func (b *bench) urls() {
	var fetches atomic.Int64
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fetches.Add(1)
		http.FileServer(http.Dir(b.dir)).ServeHTTP(w, req)
	}))
	defer origin.Close()
	b.onStage(func(s stage) {
		dir := s.checkOut()
		files := []string{"caasrel.yaml"}
		for image := range inImage {
			files = append(files, "components/"+image+"/component.yaml")
		}
		for _, file := range files {
			text := string(must(os.ReadFile(dir + "/" + file)))
			write(dir+"/"+file, strings.NewReplacer(b.path("bin"), origin.URL+"/bin", b.path("mirror/dl.k8s.io"), origin.URL+"/mirror/dl.k8s.io").Replace(text))
		}
		s.run(dir, build)
		if fetches.Swap(0) < int64(len(allBinaries())) {
			check(fmt.Errorf("the first build took some binaries from elsewhere than %s", origin.URL))
		}
		s.fresh(urlsUnchanged, dir, build+" --locked")
		s.fresh(urlsEdited, dir, edit+build+" --locked")
		b.fetches = append(b.fetches, float64(fetches.Load()))
	})
}

// far puts a delay before every request to the registry.
func (b *bench) far() {
	delayed := func(work func(stage)) {
		b.onStage(func(s stage) {
			registry := rig.Forward(s.registry)
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				time.Sleep(roundTrip)
				registry.ServeHTTP(w, req)
			}))
			defer proxy.Close()
			s.registry = proxy.Listener.Addr().String()
			work(s)
		})
	}
	delayed(func(s stage) {
		dir := s.checkOut()
		s.script(cold+away, dir, build)
		s.fresh(freshUnchanged+away, dir, build)
		s.fresh(freshEdited+away, dir, edit+build)
	})
	delayed(func(s stage) { s.chain(away) })
}

// history times the same step after one named release and after many. Making
// those takes minutes, so one registry serves all runs.
func (b *bench) history() {
	if b.samples[afterMany] != nil {
		return
	}
	b.onStage(func(s stage) {
		dir := s.checkOut()
		releases := 0
		next := func() string {
			releases++
			return fmt.Sprintf("%s%s --name r%d", edit, build, releases)
		}
		s.run(dir, next())
		for range b.runs {
			s.fresh(afterFew, dir, next())
		}
		for releases < earlierReleases {
			s.run(dir, `rm -rf "$OUT"; `+next())
		}
		for range b.runs {
			s.fresh(afterMany, dir, next())
		}
	})
}
