//go:build hosts

package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// observation is what a writer and a watcher saw during a run.
type observation struct {
	mutex        sync.Mutex
	acknowledged []string
	failures     []string
	lastWrite    time.Time
	longestGap   time.Duration

	failing  map[string]streak
	seenOut  map[string]string // The first cause, by master.
	overlaps []string          // The samples in which more than one master was out.
}

// observe runs change while it writes with a client and watches the masters.
func observe(t *testing.T, writer *http.Client, change func()) *observation {
	o := &observation{lastWrite: time.Now(), seenOut: map[string]string{}, failing: map[string]streak{}}
	api := newClient(adminTLS(t))
	etcd := newClient(etcdTLS(t))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var running sync.WaitGroup
	running.Go(func() {
		every(ctx, 500*time.Millisecond, func() { running.Go(func() { o.write(writer) }) })
	})
	running.Go(func() {
		every(ctx, 250*time.Millisecond, func() { o.sample(api, etcd) })
	})
	change()
	cancel()
	o.mutex.Lock()
	o.longestGap = max(o.longestGap, time.Since(o.lastWrite))
	o.mutex.Unlock()
	running.Wait()
	for _, client := range []*http.Client{writer, api, etcd} {
		client.CloseIdleConnections()
	}
	t.Logf("%d writes succeeded and %d failed; the longest gap between successes was %s\n%s",
		len(o.acknowledged), len(o.failures), o.longestGap.Round(100*time.Millisecond), tail(strings.Join(o.failures, "\n"), 10))
	return o
}

func every(ctx context.Context, interval time.Duration, action func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			action()
		}
	}
}

func clock() string { return time.Now().Format("15:04:05.000") }

func (o *observation) write(client *http.Client) {
	name := fmt.Sprint("write-", time.Now().UnixNano())
	err := createConfigMap(client, name)
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if err != nil {
		o.failures = append(o.failures, clock()+" "+err.Error())
		return
	}
	o.acknowledged = append(o.acknowledged, name)
	o.longestGap = max(o.longestGap, time.Since(o.lastWrite))
	o.lastWrite = time.Now()
}

// sample asks all masters at once. A member is asked for /version, which it
// serves once it has joined: /health also fails on sound members during an election.
func (o *observation) sample(api, etcd *http.Client) {
	apiErrors := make([]error, len(masters))
	etcdErrors := make([]error, len(masters))
	var asking sync.WaitGroup
	for i, h := range masters {
		asking.Go(func() { apiErrors[i] = get(api, "https://"+h.address+apiPort+"/readyz") })
		asking.Go(func() { etcdErrors[i] = get(etcd, "https://"+h.address+etcdPort+"/version") })
	}
	asking.Wait()
	var out []string
	for i, h := range masters {
		err := cmp.Or(etcdErrors[i], apiErrors[i])
		if o.isOut(h.name, err) {
			out = append(out, h.name+": "+err.Error())
			o.seenOut[h.name] = cmp.Or(o.seenOut[h.name], clock()+" "+err.Error())
		}
	}
	if len(out) > 1 {
		o.overlaps = append(o.overlaps, clock()+" "+strings.Join(out, "; "))
	}
}

// streak is a master's run of failed samples.
type streak struct {
	since   time.Time
	samples int
}

// isOut judges as the load balancer does, by three failed checks over some seconds. One
// check fails on a sound master if it meets the member that is stopping. A closed port counts at once.
func (o *observation) isOut(master string, err error) bool {
	if err == nil {
		delete(o.failing, master)
		return false
	}
	failing, known := o.failing[master]
	if !known {
		failing.since = time.Now()
	}
	failing.samples++
	o.failing[master] = failing
	return errors.Is(err, syscall.ECONNREFUSED) || failing.samples >= 3 && time.Since(failing.since) > 3*time.Second
}

func (o *observation) assertOneOutAtATime(t *testing.T) {
	t.Helper()
	if len(o.overlaps) > 0 {
		t.Errorf("more than one master was out in %d samples:\n%s", len(o.overlaps), tail(strings.Join(o.overlaps, "\n"), 20))
	}
}

// assertStored wants each acknowledged write in a list of names that each end in /NAME.
func assertStored(t *testing.T, acknowledged []string, listing string) {
	t.Helper()
	if len(acknowledged) == 0 {
		t.Error("no write was acknowledged")
	}
	for _, name := range acknowledged {
		if !strings.Contains(listing, "/"+name+"\n") {
			t.Errorf("the acknowledged write %s is lost", name)
		}
	}
}

func (o *observation) assertServed(t *testing.T) {
	t.Helper()
	assertStored(t, o.acknowledged, kubectl(t, "get", "configmaps", "--output", "name"))
	// The short run shares its machine with other checks, so only the long one is held to a time.
	if *years && o.longestGap > 5*time.Second {
		t.Errorf("no write succeeded for %s", o.longestGap)
	}
}
