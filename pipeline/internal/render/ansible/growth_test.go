package ansible

import (
	"fmt"
	"testing"
)

func TestScopeCostsTheSameInALargeInventory(t *testing.T) {
	allocations := func(hosts int) float64 {
		inventory, err := ParseInventory(File{Path: "hosts.ini", Text: fmt.Sprintf("[web]\nw[1:%d]\n", hosts)})
		if err != nil {
			t.Fatal(err)
		}
		return testing.AllocsPerRun(5, func() {
			if _, err := (Play{Inventory: inventory}).Scope("w1"); err != nil {
				t.Error(err)
			}
		})
	}
	if small, large := allocations(10), allocations(1000); large > 2*small {
		t.Errorf("a scope allocates %v times among 10 hosts, and %v times among 1,000", small, large)
	}
}
