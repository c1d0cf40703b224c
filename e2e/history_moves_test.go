//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/caasrel/caasrel/releases"
)

func (h *history) oneIn(n int) bool { return h.random.IntN(n) == 0 }

func (h *history) anyComponent() string {
	return historyComponents[h.random.IntN(len(historyComponents))]
}

// historyMoves are dealt like cards, so that a few histories have them all.
var historyMoves = []func(*history){
	func(h *history) { h.change(h.anyComponent()) },
	func(h *history) { h.bump(h.anyComponent()) },
	(*history).changeAndBump,
	(*history).changeAndBump,
	(*history).changeAndBump,
	func(h *history) { h.build(0) },
	func(h *history) { h.build(0) },
	func(h *history) { h.build(0) },
	func(h *history) { h.build(h.anyRequest()) },
	func(h *history) { h.build(h.anyRequest()) },
	(*history).changeKeys,
	(*history).hotfix,
	(*history).merge,
	func(h *history) { h.carry("promote", 0) },
	func(h *history) { h.carry("import", 0) },
	func(h *history) { h.carry([]string{"promote", "import"}[h.random.IntN(2)], h.anyRequest()) },
	func(h *history) { h.prune(0) },
	// The first three changes come before the prune has its lease.
	func(h *history) { h.prune(4 + h.random.IntN(6)) },
	(*history).withdraw,
	func(h *history) { h.collectGarbage(h.anyRegistry()) },
}

// run plays a history. Each move has a random source of its own, since what a kill leaves differs between runs.
func (h *history) run(seed uint64, steps int) {
	dealer := rand.New(rand.NewPCG(seed, 0))
	var deck []int
	for len(deck) < steps {
		deck = append(deck, dealer.Perm(len(historyMoves))...)
	}
	h.random = dealer
	h.build(0)
	for i, move := range deck[:steps] {
		h.random = rand.New(rand.NewPCG(seed, uint64(i+1)))
		historyMoves[move](h)
	}
}

// anyRequest picks one of about as many requests as a first release takes.
func (h *history) anyRequest() int { return 1 + h.random.IntN(110) }

func (h *history) changeAndBump() {
	component := h.anyComponent()
	h.change(component)
	h.bump(component)
}

func (h *history) logStep(kind string, detail any) {
	h.counts[kind]++
	h.t.Logf("%s: %v", kind, detail)
}

func (h *history) unique() string {
	h.serial++
	return fmt.Sprint("r", h.serial)
}

func (h *history) change(component string) {
	h.logStep("edit", component)
	write(h.t, h.path(contentPath(component)), h.unique()+"\n")
}

func (h *history) bump(args ...string) {
	h.logStep("bump", args)
	h.ok(append([]string{"bump"}, args...)...)
	h.check()
}

func otherKeys(keys string) string { return historyKeys[1-slices.Index(historyKeys, keys)] }

func (h *history) changeKeys() {
	which := h.random.IntN(3)
	if which != 0 {
		h.signers.key = otherKeys(h.signers.key)
	}
	if which != 1 {
		h.signers.rpmKey = otherKeys(h.signers.rpmKey)
	}
	h.signers.trust = nil
	settings := read(h.t, testdata("history/caasrel.yaml"))
	if h.oneIn(2) {
		h.signers.trust = []string{otherKeys(h.signers.key)}
		settings += fmt.Sprintf("signing: {trust: [%q]}\n", inShared(otherKeys(h.signers.key), "cosign.pub"))
	}
	write(h.t, h.path("caasrel.yaml"), settings)
	h.logStep("key change", h.signers)
}

func (h *history) tree() sourceTree {
	tree := sourceTree{}
	for _, c := range historyComponents {
		tree[specPath(c)] = read(h.t, h.path(specPath(c)))
		tree[contentPath(c)] = read(h.t, h.path(contentPath(c)))
	}
	return tree
}

func (s sourceTree) checkOut(w *workspace) {
	for path, text := range s {
		write(w.t, w.path(path), text)
	}
}

// runner is another machine, with the same sources and no cache or output.
func (h *history) runner() *workspace {
	w := newWorkspace(h.t, testdata("history"))
	h.tree().checkOut(w)
	write(h.t, w.path("caasrel.yaml"), read(h.t, h.path("caasrel.yaml")))
	return w
}

func (h *history) signing(args ...string) []string {
	return append(args, "--json", "--key", inShared(h.signers.key, "cosign.key"), "--rpm-key", inShared(h.signers.rpmKey, "rpm.asc"))
}

// publish plays a build of some components, and records the result in each destination that keeps it.
func (h *history) publish(s step, components []string, lasting bool) (made, bool) {
	s.tree = h.tree()
	var destinations []*destinationModel
	if s.to != nil {
		s.args = append(s.args, "--registry", s.to.address())
		destinations = append(destinations, s.to.destinationModel)
	}
	if s.in == nil {
		destinations = append(destinations, h.folder.destinationModel)
	}
	for _, c := range components {
		s.expect = max(s.expect, expectBuild(c, s.tree, h.signers, destinations))
	}
	stdout, ok := h.play(s)
	if !ok {
		return made{}, false
	}
	m := made{decode[*releases.Record](h.t, stdout), s.tree, h.signers.key}
	if s.to != nil {
		h.arrived(s.to, m)
	}
	if s.in == nil && lasting {
		h.arrived(h.folder, m)
	}
	h.check()
	return m, true
}

func (h *history) build(killAt int) {
	s := step{kind: "build", args: h.signing("build"), to: h.dev, killAt: killAt}
	switch where := h.random.IntN(6); {
	case where == 0 && killAt == 0:
		s.to = nil
	case where == 1:
		s.in = h.runner()
	case where == 2:
		h.env = append(h.env, "CAASREL_CACHE="+h.t.TempDir())
	}
	named := !h.oneIn(3)
	if named {
		s.args = append(s.args, "--name", h.unique())
	}
	repo := h.oneIn(2)
	if repo {
		s.args = append(s.args, "--repo")
	}
	h.publish(s, historyComponents, named || repo)
}

func (h *history) anyRelease() keptRelease { return h.kept[h.random.IntN(len(h.kept))] }

func (h *history) hotfix() {
	if len(h.kept) > 0 {
		h.hotfixOf(h.anyRelease())
	}
}

func (h *history) hotfixOf(from keptRelease) {
	defer h.tree().checkOut(h.workspace)
	from.tree.checkOut(h.workspace)
	component := h.anyComponent()
	h.change(component)
	h.bump(component, "--hotfix")
	built := []string{component}
	if component == "app" {
		built = append(built, "deploy")
	}
	taken := *from.record
	taken.Name = ""
	taken.Components = slices.DeleteFunc(slices.Clone(taken.Components), func(c releases.Component) bool { return slices.Contains(built, c.Name) })
	s := step{kind: "hotfix", args: h.signing("build", component, "--from", from.reference, "--name", h.unique()), to: h.dev}
	s.expect = max(h.dev.expectCopy(namesOf(&taken, true), from.tree), h.folder.expectCopy(namesOf(&taken, false), from.tree), h.expectParts(from))
	if !h.signers.trusts(from.key) {
		s.expect = mustBeRefused
	}
	h.publish(s, built, true)
}

// merge has two runners push their parts, and joins those in the folder.
func (h *history) merge() {
	// Parts are refused after an edit with no bump, so most merges start from new versions.
	if !h.oneIn(4) {
		h.bump(historyComponents...)
	}
	s := step{kind: "merge", args: h.signing("merge", "--repo", "--name", h.unique()), tree: h.tree()}
	names := map[string]string{}
	for _, components := range [][]string{{"app", "deploy"}, {"stamp"}} {
		w := h.runner()
		part, ok := h.publish(step{kind: "build of a part", args: append(h.signing("build"), components...), in: w, to: h.dev}, components, false)
		if !ok {
			return
		}
		maps.Copy(names, namesOf(part.record, false))
		s.args = append(s.args, w.path("dist"))
	}
	s.expect = h.folder.expectCopy(names, s.tree)
	if _, ok := h.play(s); ok {
		h.arrived(h.folder, made{decode[*releases.Record](h.t, read(h.t, h.path("dist/release.json"))), s.tree, h.signers.key})
		h.check()
	}
}

// carry promotes or imports a release, mostly to the second registry. An import also fills the folder.
func (h *history) carry(kind string, killAt int) {
	if len(h.kept) == 0 {
		return
	}
	r := h.anyRelease()
	to := h.prod
	if r.record.Registry == "" && h.oneIn(2) {
		to = h.dev
	}
	h.carryRelease(r, kind, to, killAt)
}

func (h *history) carryRelease(r keptRelease, kind string, to *destination, killAt int) {
	s := step{kind: kind, to: to, killAt: killAt, tree: r.tree}
	key := inShared(r.key, "cosign.pub")
	output := h.t.TempDir() + "/output"
	s.args = []string{"promote", r.reference, "-o", output}
	s.expect = s.to.expectCopy(namesOf(r.record, true), r.tree)
	if to.withdrawn[r.record.Name] {
		s.expect = mustBeRefused
	}
	unnamed := *r.record
	unnamed.Name = ""
	unnamed.Registry = s.to.address()
	if kind == "import" {
		export := step{kind: "export", args: []string{"export", r.reference, "-o", output, "--key", key}, expect: h.expectSource(r)}
		if _, ok := h.play(export); !ok {
			return
		}
		s.args = []string{"import", output, "--out", "dist"}
		s.expect = max(s.expect, h.folder.expectCopy(namesOf(&unnamed, false), r.tree))
		if h.folder.withdrawn[r.record.Name] {
			s.expect = mustBeRefused
		}
	}
	s.args = append(s.args, "--to", s.to.address(), "--key", key)
	if h.isWithdrawn(r) {
		h.carryNotice(r, to, s.args)
		return
	}
	s.expect = max(s.expect, h.expectSource(r))
	if _, ok := h.play(s); !ok {
		return
	}
	h.arrived(s.to, r.made)
	if kind == "import" {
		h.arrived(h.folder, made{&unnamed, r.tree, r.key})
	}
	h.check()
}
