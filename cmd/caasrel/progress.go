package main

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/caasrel/caasrel/internal/progress"
)

// screen shows progress on standard error: a line for each finished task, and
// on a terminal a bar for each running one.
type screen struct {
	app  *app
	mu   sync.Mutex
	bars *mpb.Progress
}

// settle takes the bars down, so that other output does not mix with them.
func (a *app) settle() {
	if s := a.screen; s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.bars != nil {
			s.bars.Wait()
			s.bars = nil
		}
	}
}

func (s *screen) Note(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.app.stderr
	if s.bars != nil {
		w = s.bars
	}
	_, _ = fmt.Fprintln(w, s.app.message(text))
}

func (s *screen) Start(name string) progress.Task {
	name = s.app.mask(name)
	t := &task{screen: s, name: name, began: time.Now()}
	if !s.app.isTerminal(s.app.stderr) || s.app.getenv("CI") != "" {
		return t
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bars == nil {
		s.bars = mpb.New(mpb.WithOutput(s.app.stderr), mpb.WithWidth(24), mpb.WithRefreshRate(80*time.Millisecond))
	}
	t.bar = s.bars.AddBar(0, mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Name(fmt.Sprintf("   %-36.36s", name))),
		mpb.AppendDecorators(decor.Any(func(stat decor.Statistics) string { return progress.Size(stat.Current) })))
	return t
}

type task struct {
	*screen
	name  string
	began time.Time
	total atomic.Int64
	bar   *mpb.Bar
}

func (t *task) Expect(bytes int64) {
	if t.bar != nil {
		t.bar.SetTotal(t.total.Add(bytes), false)
	}
}

func (t *task) Advance(bytes int64) {
	if t.bar != nil {
		t.bar.IncrInt64(bytes)
	}
}

func (t *task) Done(err error) {
	if t.bar != nil {
		t.bar.Abort(true)
	}
	if err == nil {
		t.Note(fmt.Sprintf("%s %-36s %5.1fs", t.app.paint(t.app.stderr, green, "ok"), t.name, time.Since(t.began).Seconds()))
	}
}
