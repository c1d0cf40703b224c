package rules

import (
	"testing"

	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

func TestAddressRanges(t *testing.T) {
	for _, c := range []struct{ pods, services, dns, want string }{
		{"10.244.0.0/16", "10.96.0.0/12", "10.96.0.10", ""},
		{"fd00:1::/56", "fd00:2::/108", "fd00:2::a", ""},
		{"10.244.0.0/16,fd00:1::/56", "10.96.0.0/12,fd00:2::/108", "fd00:2::a", ""},
		{"10.244.0.0/16", "10.96.0.0/12", "169.254.20.10", ""},
		{"<unknown>", "<unknown>", "10.0.0.10", ""},
		{"10.244.0.0/25 --node-cidr-mask-size=27", "10.96.0.0/12", "10.96.0.10", ""},
		{"10.244.0.0/25", "10.96.0.0/12", "10.96.0.10", "smaller than one node's /24"},
		{"10.244.0.0/24", "10.96.0.0/12", "10.96.0.10", "only 1 of the 2 masters"},
		{"10.244.0.0/16,fd00:1::/80", "10.96.0.0/12", "10.96.0.10", "smaller than one node's /64"},
		{"fd00::/32", "fd01::/108", "fd01::a", "more than 16 bits"},
		{"banana", "10.96.0.0/12", "10.96.0.10", "is no address range"},
		{"10.244.0.0/16", "10.32.0.0", "10.96.0.10", "is no address range"},
		{"10.244.0.0/16,10.245.0.0/16", "10.96.0.0/12", "10.96.0.10", "two ranges of one family"},
		{"10.244.0.0/16", "10.96.0.0/30", "10.96.0.2", "fewer than 8"},
		{"10.244.0.0/16", "fd00:2::/64", "fd00:2::a", "too large for Kubernetes 1.32"},
		{"10.96.0.0/16", "10.96.0.0/12", "10.96.0.10", "overlaps"},
		{"10.244.0.0/16,fd00::/56", "10.96.0.0/12,fd00::/108", "10.96.0.10", "overlaps the pod range fd00::/56"},
		{"10.244.0.0/16", "10.32.0.0/16", "10.96.0.10", "outside the service range"},
		{"10.244.0.0/16", "10.96.0.0/12", "10.96.0.1", "taken by the API server"},
		{"10.244.0.0/16", "10.96.0.0/12", "dns", "is no IP address"},
	} {
		t.Run(c.pods+" "+c.services+" "+c.dns, func(t *testing.T) {
			v := deploy.View{Masters: []deploy.Master{{Name: "a"}, {Name: "b"}}, Commands: []deploy.Command{
				command("kube-apiserver", "a", "--service-cluster-ip-range="+c.services),
				command("kube-controller-manager", "a", "--allocate-node-cidrs --cluster-cidr="+c.pods),
				command("kubelet", "a", "--cluster-dns="+c.dns),
			}}
			var want []string
			if c.want != "" {
				want = []string{c.want}
			}
			expect(t, Run(t.Context(), Subject{View: v, Kubernetes: "1.32.0"}).Findings, want...)
		})
	}
}
