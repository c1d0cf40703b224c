package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

const fewComponents = 5

// traffic is what a registry was asked, and what it sent.
type traffic struct{ requests, bytes float64 }

// countedResponse counts the bytes of a response's body.
type countedResponse struct {
	http.ResponseWriter
	total *atomic.Int64
}

func (w countedResponse) Write(p []byte) (int, error) {
	w.total.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

// traffic measures an unchanged build on a fresh runner, with few components and with ten times as many.
// Each was last bumped in a release of its own, as after some years. Counts need only one run.
func (b *bench) traffic() {
	for n := fewComponents; len(b.traffics) < 2; n *= 10 {
		b.onStage(func(s stage) {
			dir := s.dir + "/workspace"
			for i := range n {
				component(dir, fmt.Sprint("part", i), "data")
			}
			const commit = `git add -A; GIT_COMMITTER_DATE="@%d +0000" git -c user.name=bench -c user.email=bench@example.com commit -qm step; `
			const firstDate = 1_800_000_000
			s.run(dir, fmt.Sprintf("git init -q; "+commit, firstDate)+build)
			for i := range n {
				s.run(dir, fmt.Sprintf("caasrel bump part%d; "+commit, i, firstDate+1+i)+build)
			}
			check(os.RemoveAll(s.dir + "/cache"))
			check(os.RemoveAll(s.dir + "/out"))
			b.traffics = append(b.traffics, s.counted(dir, build))
		})
	}
}

func (s stage) counted(dir, script string) traffic {
	var requests, bytes atomic.Int64
	registry := rig.Forward(s.registry)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		requests.Add(1)
		registry.ServeHTTP(countedResponse{w, &bytes}, req)
	}))
	defer proxy.Close()
	s.registry = proxy.Listener.Addr().String()
	s.run(dir, script)
	return traffic{float64(requests.Load()), float64(bytes.Load())}
}
