//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/releases"
)

var (
	historySeeds = flag.Int("history.seeds", 4, "how many random histories to play")
	historySteps = flag.Int("history.steps", 15, "how many moves a random history has")
)

// Random histories are judged by a model of the two rules, and by the storage of
// the registries and the bytes of the folder. Replay one with -run 'TestRandomHistories/seed/^N$'.
func TestRandomHistoriesKeepEveryRelease(t *testing.T) {
	t.Parallel()
	rpmKeys := map[string]string{}
	for _, keys := range historyKeys {
		record := newWorkspace(t, testdata("history")).build("stamp", "--rpm", "--rpm-key", inShared(keys, "rpm.asc"))
		rpmKeys[record.RPMs()[0].SignedBy] = keys
	}
	tallies := make([]map[string]int, *historySeeds)
	t.Run("seed", func(t *testing.T) {
		for seed := range tallies {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				tallies[seed] = map[string]int{"sequences": 1}
				newHistory(t, tallies[seed], rpmKeys).run(uint64(seed), *historySteps)
			})
		}
	})
	counts := map[string]int{}
	for _, tally := range tallies {
		for what, count := range tally {
			counts[what] += count
		}
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%4d %s", counts[what], what)
	}
	if counts["sequences"] < 4 || t.Failed() {
		return
	}
	for _, what := range []string{
		"edit", "build", "hotfix", "merge", "promote", "import", "key change", "killed", "refused", "prune", "killed prune", "release pruned",
		"garbage collection", "blobs collected", "withdrawal", "notice carried", "hotfix of a withdrawn release", "release restored", "pulls",
	} {
		if counts[what] == 0 {
			t.Errorf("no history had a step %q: choose other seeds", what)
		}
	}
}

var historyKeys = []string{"keys", "other-keys"}

type destination struct {
	*destinationModel
	// registry is nil for the folder.
	registry *watchedRegistry
	// hadKill is set once a job was killed while it published here.
	hadKill bool
}

func (p *destination) address() string { return p.registry.address + "/caas" }

// keptRelease is a named release in one destination.
type keptRelease struct {
	made
	in        *destination
	reference string
	// dirs hold all of its bytes.
	dirs []string
}

func (r keptRelease) dependsOn(path string) bool {
	return slices.ContainsFunc(r.dirs, func(dir string) bool { return strings.HasPrefix(path, dir) })
}

type history struct {
	*workspace
	random            *rand.Rand
	counts            map[string]int
	rpmKeys           map[string]string
	dev, prod, folder *destination
	signers           signers
	kept              []keptRelease
	serial            int
	// files is all that the three destinations held after the last step.
	files map[string]string
	// tags has what each fixed tag first stood for, also after a prune has deleted it.
	tags map[string]string
	// pulled has the references of the releases that were pulled since anything was last deleted.
	pulled map[string]bool
}

func newHistory(t *testing.T, counts map[string]int, rpmKeys map[string]string) *history {
	return &history{
		workspace: newWorkspace(t, testdata("history")), counts: counts, rpmKeys: rpmKeys,
		dev:     &destination{destinationModel: newDestinationModel(), registry: newWatchedRegistry(t)},
		prod:    &destination{destinationModel: newDestinationModel(), registry: newWatchedRegistry(t)},
		folder:  &destination{destinationModel: newDestinationModel()},
		signers: signers{key: "keys", rpmKey: "keys"},
		files:   map[string]string{}, tags: map[string]string{}, pulled: map[string]bool{},
	}
}

// step is one command that publishes.
type step struct {
	kind string
	args []string
	// in is the workspace to run in, if not the history's own.
	in     *workspace
	expect verdict
	tree   sourceTree
	// to is the registry that it writes to, if any. killAt counts the requests to it.
	to     *destination
	killAt int
}

const killedCode = -1

// play runs a step, and returns its output if it succeeded. Of killed steps, two in three are run again.
func (h *history) play(s step) (stdout string, ok bool) {
	if s.in == nil {
		s.in = h.workspace
	}
	var o outcome
	if s.to == nil {
		o = execute(h.t, s.in.command(s.args...))
	} else {
		o = s.to.registry.runKilling(h.t, s.in.command(s.args...), s.killAt, anyRequest)
	}
	h.t.Logf("%s: exit %d: %s", s.kind, o.code, strings.Join(s.args, " "))
	h.counts[s.kind]++
	again := h.random.IntN(3) > 0
	switch {
	case o.code == killedCode && s.killAt > 0:
		h.counts["killed"]++
		s.to.hadKill = true
		// It may have restored a pruned release.
		if len(s.to.pruned) > 0 {
			h.readPruned(s.to)
		}
		h.check()
		if again {
			s.killAt = 0
			return h.play(s)
		}
		s.to.doubt(s.tree)
		return "", false
	case o.code == 0 && s.expect != mustBeRefused:
		h.counts["succeeded"]++
	case o.code == 1 && s.expect != mustSucceed:
		h.counts["refused"]++
		h.changedNothing(o)
	default:
		h.t.Fatalf("the model expected the opposite of exit %d:\n%s", o.code, o.all())
	}
	if s.expect == mayBeRefused {
		h.counts["left open by the model"]++
	}
	return o.stdout, o.code == 0
}

func (h *history) look() map[string]string {
	files := map[string]string{}
	for _, dir := range []string{h.dev.registry.storage, h.prod.registry.storage, h.path("dist"), h.path("releases")} {
		maps.Copy(files, contents(h.t, dir))
	}
	return files
}

func (h *history) changedNothing(o outcome) {
	changed := changedFiles(h.files, h.look())
	// A job that meets a killed job's lease has pushed by digest and made its own lease, but set no name.
	if strings.Contains(o.all(), "another job is publishing") {
		changed = slices.DeleteFunc(changed, func(path string) bool {
			return !strings.HasPrefix(path, h.dir) && (!isFixedTag(path) || strings.Contains(path, "/claim_"))
		})
	}
	if len(changed) > 0 {
		h.t.Fatalf("a refused step changed:\n%s\n%s", strings.Join(changed, "\n"), o.all())
	}
	h.check()
}

// change says what a step may do to what is stored.
type change int

const (
	addition change = iota
	deletion
)

func (h *history) check() { h.checkAfter(addition) }

// checkAfter finds a name that has moved, or a release that no longer verifies or pulls.
func (h *history) checkAfter(last change) {
	before := h.files
	h.files = h.look()
	changed := changedFiles(before, h.files)
	for _, path := range changed {
		if isFixedTag(path) {
			h.checkTag(path, last)
		}
	}
	h.checkFolder()
	if last == deletion {
		clear(h.pulled)
	}
	for _, r := range h.kept {
		// The same bytes verify as they did. Blobs change only by deletion.
		if last == deletion || slices.ContainsFunc(changed, r.dependsOn) || !h.pulled[r.reference] {
			h.checkRelease(r, !h.pulled[r.reference])
			h.pulled[r.reference] = true
		}
	}
}

func (h *history) checkTag(path string, last change) {
	first, now := h.tags[path], h.files[path]
	switch {
	case now == "" && (last != deletion || !prunable.MatchString(path)):
		h.t.Fatalf("a tag is gone: %s", path)
	case first == "":
		h.tags[path] = now
	case now != "" && now != first:
		h.t.Fatalf("a tag has moved: %s", path)
	}
}

func (h *history) checkFolder() {
	h.keepNames(h.folder, listedRPMs(h.t, h.path("dist")))
	for name, want := range h.folder.names {
		got := want
		if release, named := strings.CutPrefix(name, "release "); named {
			got = digests(decode[*releases.Record](h.t, read(h.t, h.path("releases/"+release+".json"))))
		} else if filepath.Ext(name) == ".rpm" {
			got = h.files[h.path("dist/"+name)]
		}
		if got != want {
			h.t.Fatalf("in the folder, %s was %q and is %q", name, want, got)
		}
	}
}

func (h *history) keepNames(p *destination, names map[string]string) {
	for name, digest := range names {
		if known, taken := p.names[name]; taken && known != digest {
			h.t.Fatalf("%s stood for %s, and now for %s", name, known, digest)
		}
		p.names[name] = digest
	}
}

// arrived records that a destination has got a record, and keeps it for verifying if it has a name there.
func (h *history) arrived(p *destination, m made) {
	reference := "releases/" + m.record.Name + ".json"
	dirs := []string{h.dir, h.dev.registry.storage}
	if p.registry != nil {
		dirs = []string{p.registry.storage}
		reference = "oci://" + p.address() + ":" + m.record.Name
	}
	h.keepNames(p, namesOf(m.record, p.registry != nil || m.record.Registry == ""))
	p.add(m, h.rpmKeys)
	if p.pruned[m.record.Name] {
		h.counts["release restored"]++
		delete(p.pruned, m.record.Name)
		delete(h.pulled, reference)
	}
	if m.record.Name != "" && !slices.ContainsFunc(h.kept, func(r keptRelease) bool { return r.reference == reference }) {
		h.kept = append(h.kept, keptRelease{m, p, reference, dirs})
	}
}
