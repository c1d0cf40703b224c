//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// readsOfARelease are the commands that take the release "one" from a registry, on an empty machine.
var readsOfARelease = map[string]func(registry string) []string{
	"reuse": func(registry string) []string {
		return []string{"build", "--json", "--registry", registry, "--key", inShared("keys/cosign.key")}
	},
	"pull": func(registry string) []string { return trusting("pull", "--json", "oci://"+registry+":one") },
}

// reusedAll checks, in the JSON of a build of the small workspace, that nothing was built.
func reusedAll(t *testing.T, output string) {
	t.Helper()
	type artifact struct{ Reused bool }
	equal(t, "reused", fmt.Sprint(decode[struct{ Artifacts []artifact }](t, output).Artifacts), "[{true} {true}]")
}

func TestReadsOfAReleaseSurviveSIGKILL(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	wire := &localTripwire{next: rig.Forward(registry)}
	proxy := serve(t, wire)
	published := newLocalRelease(t, registry, proxy)
	want := digests(published.build("--name", "one"))
	for name, command := range readsOfARelease {
		t.Run(name, func(t *testing.T) {
			args := command(proxy + "/" + published.prefix)
			injected := localTally(t)
			wire.requests.Store(0)
			newLocalRelease(t, registry, proxy).ok(args...)
			requests := wire.requests.Load()
			const kills = 5
			for i := range int64(kills) {
				r := newLocalRelease(t, registry, proxy)
				if !wire.kill(t, r.command(args...), requests*(i+1)/kills, i%2 == 1, localPatience) {
					continue
				}
				*injected++
				r.whole()
				r.ageLeftovers()
				output := r.ok(args...)
				if name == "reuse" {
					reusedAll(t, output)
				}
				equal(t, "digests", digests(netRecord(t, r.workspace)), want)
				equal(t, "leftovers", strings.Join(r.leftovers(), " "), "")
				r.ok(trusting("verify", "dist")...)
			}
			if *injected < kills-1 {
				t.Errorf("only %d of %d runs were killed", *injected, kills)
			}
		})
	}
}

func TestNetworkFaultsInReadsOfARelease(t *testing.T) {
	t.Parallel()
	address, _ := startRegistry(t)
	first := newWorkspace(t, testdata("small"))
	first.pushTo(address + "/caas")
	want := digests(first.build("--name", "one"))
	for name, command := range readsOfARelease {
		t.Run(name, func(t *testing.T) {
			meter := &rig.Meter{Next: rig.Forward(address)}
			netScene{
				server:  meter,
				rotate:  true,
				prepare: func(_ *workspace, address, _ string) []string { return command(address + "/caas") },
				hasBody: netHasBody,
				succeeded: func(w *workspace, output string) {
					equal(w.t, "digests", digests(netRecord(w.t, w)), want)
					if name == "reuse" {
						reusedAll(w.t, output)
					}
				},
			}.play(t)
			equal(t, "writes to the registry", meter.Writes.Load(), 0)
		})
	}
}
