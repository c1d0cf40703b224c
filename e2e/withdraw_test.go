//go:build e2e

package e2e

import (
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

func TestANoticeTravelsUnderImmutableTagsAndHarborsPolicies(t *testing.T) {
	t.Parallel()
	s := newRegSite(t)
	host := serve(t, habitImmutable(habitSignedOnly(habitImageFirst(rig.Forward(s.behind)))))
	dev, prod := "oci://"+host+"/dev:one", "oci://"+host+"/prod:one"
	s.build("--name", "one", "--key", inShared("keys/cosign.key"), "--rpm-key", inShared("keys/rpm.asc"))
	s.ok(trusting("promote", "dist", "--to", host+"/dev")...)
	s.ok(trusting("promote", dev, "--to", host+"/prod")...)

	// A key that the others do not trust takes the first tag.
	s.ok(trusting("withdraw", prod, "-m", "a rumour", "--key", inShared("other-keys/cosign.pub"), "--key", inShared("other-keys/cosign.key"))...)
	s.ok(trusting("verify", prod)...)

	s.ok("withdraw", "releases/one.json", "-m", "it loses data", "--key", inShared("keys/cosign.key"))
	contains(t, s.fails(trusting("promote", "dist", "--to", host+"/dev")...), "it loses data", "there too")
	for range 2 {
		contains(t, s.fails(trusting("promote", dev, "--to", host+"/prod")...), "it loses data", "there too")
	}
	contains(t, s.fails(trusting("verify", prod)...), "it loses data")
	contains(t, s.ok("releases", "--registry", host+"/prod"), "withdrawn: it loses data")
	succeed(t, cosignVerify(t, inShared("keys/cosign.pub"), host+"/prod/"+indexRepository+":withdrawn_2_one"))
}
