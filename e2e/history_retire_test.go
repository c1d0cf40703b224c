//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/releases"
)

// anyRegistry returns one that has a release, mostly the first. It returns nil if neither has.
func (h *history) anyRegistry() *destination {
	choice := []*destination{h.dev, h.prod}
	if h.oneIn(4) {
		slices.Reverse(choice)
	}
	for _, p := range choice {
		if len(h.inUse(p)) > 0 {
			return p
		}
	}
	return nil
}

// inUse returns the names in a registry's storage that are neither pruned nor withdrawn, oldest first.
// A killed job may have left one that the model does not know.
func (h *history) inUse(p *destination) []string {
	names := slices.DeleteFunc(p.registry.releaseNames(), func(name string) bool { return p.pruned[name] || p.withdrawn[name] })
	serial := func(name string) int {
		number, _ := strconv.Atoi(strings.TrimPrefix(name, "r"))
		return number
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(serial(a), serial(b)) })
	return names
}

// newRelease makes a release with a new image, so that a prune has something to delete.
func (h *history) newRelease() {
	h.change("app")
	h.bump("app")
	h.publish(step{kind: "build", args: h.signing("build", "--name", h.unique()), to: h.dev}, historyComponents, true)
}

func bothKeys(args ...string) []string {
	for _, keys := range historyKeys {
		args = append(args, "--key", inShared(keys, "cosign.pub"))
	}
	return args
}

// prune keeps the latest release, and sometimes another. killAt counts its changes to manifests.
func (h *history) prune(killAt int) {
	if len(h.inUse(h.dev)) < 2 {
		h.newRelease()
	}
	p := h.anyRegistry()
	if p == nil {
		return
	}
	names := h.inUse(p)
	keep := []string{names[len(names)-1]}
	args := bothKeys("prune", "oci://"+p.address(), "--keep-last", "1")
	if len(names) > 2 && h.oneIn(2) {
		keep = append(keep, names[h.random.IntN(len(names))])
		args = append(args, "--keep", keep[1])
	}
	h.pruneTo(p, keep, args, killAt)
	if h.oneIn(2) {
		h.collectGarbage(p)
	}
	h.restore()
}

// restore builds a pruned release again from its sources, if there is one that the present key has signed.
func (h *history) restore() {
	i := slices.IndexFunc(h.kept, func(r keptRelease) bool {
		name := r.record.Name
		return r.in == h.dev && h.dev.pruned[name] && !h.dev.withdrawn[name] && !h.folder.withdrawn[name] && r.key == h.signers.key
	})
	if i < 0 || h.oneIn(3) {
		return
	}
	r := h.kept[i]
	defer h.tree().checkOut(h.workspace)
	r.tree.checkOut(h.workspace)
	h.publish(step{kind: "build of a pruned release", args: h.signing("build", "--name", r.record.Name), to: h.dev}, historyComponents, true)
}

func (h *history) pruneTo(p *destination, keep, args []string, killAt int) {
	o := p.registry.runKilling(h.t, h.command(args...), killAt, changesManifest)
	h.logStep("prune", fmt.Sprint("exit ", o.code, " ", args, "\n", o.stdout))
	killed := o.code == killedCode && killAt > 0
	if o.code != 0 && !killed {
		h.t.Fatalf("prune failed:\n%s", o.all())
	}
	h.notePruned(p, keep)
	for _, name := range p.registry.releaseNames() {
		// A killed job's lease spares its release.
		mayStay := killed || p.hadKill
		if kept := slices.Contains(keep, name); kept && p.pruned[name] || !kept && !p.pruned[name] && !mayStay {
			h.t.Fatalf("of %v to keep, %s is pruned: %v", keep, name, p.pruned[name])
		}
	}
	h.checkAfter(deletion)
	if !killed {
		return
	}
	h.counts["killed prune"]++
	p.registry.agePruneLeases(h.t)
	h.files = h.look()
	if h.oneIn(2) {
		h.pruneTo(p, keep, args, 0)
	}
}

// listed is a release as the command releases lists it.
type listed struct {
	Name      string
	Pruned    bool
	Withdrawn *releases.Withdrawal
}

// readPruned takes the pruned releases from the registry's list, which must agree with the model on the withdrawn ones.
func (h *history) readPruned(p *destination) {
	for _, r := range decode[[]listed](h.t, h.ok(bothKeys("releases", "--json", "--registry", p.address())...)) {
		if r.Pruned && !p.pruned[r.Name] {
			h.counts["release pruned"]++
		}
		p.pruned[r.Name] = r.Pruned
		if withdrawn := r.Withdrawn != nil; withdrawn != p.withdrawn[r.Name] {
			h.t.Fatalf("%s is listed as withdrawn: %v", r.Name, withdrawn)
		}
	}
}

// notePruned records that a registry need no longer have the versions that no kept release has.
func (h *history) notePruned(p *destination, keep []string) {
	h.readPruned(p)
	lost := map[string]bool{}
	for version := range p.published {
		lost[version] = true
	}
	for _, r := range h.kept {
		if r.in != p || !slices.Contains(keep, r.record.Name) {
			continue
		}
		for _, c := range historyComponents {
			delete(lost, r.tree.version(c))
		}
	}
	maps.Copy(p.lost, lost)
}

// collectGarbage has docker-registry delete the blobs that no manifest lists.
func (h *history) collectGarbage(p *destination) {
	if p == nil {
		return
	}
	before := p.registry.blobCount()
	run(h.t, "docker-registry", "garbage-collect", filepath.Join(p.registry.dir, "config.yml"))
	freed := before - p.registry.blobCount()
	h.logStep("garbage collection", fmt.Sprint(freed, " blobs of ", p.address()))
	h.counts["blobs collected"] += freed
	h.checkAfter(deletion)
}

// withdraw has a stranger try first. It then takes the notice to production, and sometimes mends the release.
func (h *history) withdraw() {
	whole := slices.DeleteFunc(slices.Clone(h.kept), func(r keptRelease) bool { return r.in == h.prod || h.expectSource(r) != mustSucceed })
	if len(whole) == 0 {
		return
	}
	r := whole[h.random.IntN(len(whole))]
	name := r.record.Name
	if !h.oneIn(3) {
		h.carryRelease(r, "promote", h.prod, 0)
	}
	args := []string{"withdraw", r.reference, "-m", reasonFor(name), "--key"}
	stranger := inShared(otherKeys(r.key), "cosign.key")
	h.play(step{kind: "withdrawal by a stranger", args: append(slices.Clone(args), stranger), expect: mustBeRefused})
	h.play(step{kind: "withdrawal", args: append(args, inShared(r.key, "cosign.key"))})
	r.in.withdrawn[name] = true
	if r.record.Registry != "" {
		h.dev.withdrawn[name] = true
	}
	h.check()
	h.carryRelease(r, "promote", h.prod, 0)
	if h.oneIn(2) {
		h.counts["hotfix of a withdrawn release"]++
		h.hotfixOf(r)
	}
}

func reasonFor(name string) string { return name + ": it is bad" }

func (h *history) isWithdrawn(r keptRelease) bool {
	return r.in.withdrawn[r.record.Name] || r.in == h.folder && r.record.Registry != "" && h.dev.withdrawn[r.record.Name]
}

// expectParts judges a step that takes a release's RPMs and images.
func (h *history) expectParts(r keptRelease) verdict {
	switch {
	case r.in.pruned[r.record.Name]:
		return mustBeRefused
	case r.in == h.folder && r.record.Registry != "" && h.dev.lost[r.tree.version("app")]:
		return mayBeRefused
	}
	return mustSucceed
}

// expectSource judges a step that verifies a release, and passes it on.
func (h *history) expectSource(r keptRelease) verdict {
	if h.isWithdrawn(r) {
		return mustBeRefused
	}
	return h.expectParts(r)
}

// carryNotice promotes a withdrawn release. That fails, and changes only a destination that has the release.
func (h *history) carryNotice(r keptRelease, to *destination, args []string) {
	name := r.record.Name
	contains(h.t, h.fails(args...), reasonFor(name))
	if !slices.Contains(to.registry.releaseNames(), name) {
		h.changedNothing(outcome{})
		return
	}
	h.logStep("notice carried", args)
	to.withdrawn[name] = true
	h.readPruned(to)
	h.check()
}

// checkRelease has a kept release verify, and a retired one say why it does not.
func (h *history) checkRelease(r keptRelease, pull bool) {
	key := inShared(r.key, "cosign.pub")
	verify := []string{"verify", r.reference, "--deep", "--key", key}
	switch expected := h.expectSource(r); {
	case h.isWithdrawn(r):
		contains(h.t, h.fails(verify...), reasonFor(r.record.Name))
	case expected == mustBeRefused:
		contains(h.t, h.fails(verify...), "pruned")
	case expected == mustSucceed:
		h.ok(verify...)
		h.counts["verifications"]++
		if pull && r.in.registry != nil {
			h.checkPull(r, key)
		}
	}
}

// checkPull pulls a release's RPMs, and has crane pull its images by their tags.
func (h *history) checkPull(r keptRelease, key string) {
	out := h.t.TempDir()
	h.ok("pull", r.reference, "--out", out, "--key", key)
	pulled := contents(h.t, out)
	for _, rpm := range r.record.RPMs() {
		equal(h.t, "the pulled "+rpm.File, pulled[filepath.Join(out, rpm.File)], rpm.Digest)
	}
	for _, image := range r.record.Images() {
		run(h.t, "crane", "validate", "--remote", r.in.address()+"/"+image.Name+":"+image.Tag)
	}
	must(h.t, os.RemoveAll(out))
	h.counts["pulls"]++
}
