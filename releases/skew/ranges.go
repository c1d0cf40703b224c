package skew

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/yamlfile"
)

// network is an address range that a cluster keeps for life.
type network struct {
	name, variable, flag, consequence string
	// mayGainFamily is set if a second range may follow the first, for dual stack.
	mayGainFamily bool
}

var networks = []network{
	{"service", "cluster_service_cidr", "--service-cluster-ip-range", "existing services keep their addresses in the old range", true},
	{"pod", "cluster_pod_cidr", "--cluster-cidr", "existing nodes keep their parts of the old range, which cannot be edited", false},
}

// setting is a network's ranges, joined by commas, and the defaults file that sets them.
type setting struct{ component, file, ranges string }

// settings finds the stock roles' variable, and the flag with a value or a variable of the same file.
func (n network) settings(components []Component) (found []setting) {
	for _, c := range components {
		for _, file := range slices.Sorted(maps.Keys(c.Defaults)) {
			root, _ := yamlfile.ParseOne(file, c.Defaults[file]) // A build refuses defaults that do not parse.
			for _, value := range append(n.flagValues(root), yamlfile.Text(root, n.variable)) {
				if name, ok := strings.CutPrefix(value, "{{"); ok {
					value = yamlfile.Text(root, strings.Split(strings.Trim(name, " }"), ".")...)
				}
				if ranges := canonical(value); ranges != "" {
					found = append(found, setting{c.Name, file, ranges})
				}
			}
		}
	}
	return found
}

func (n network) flagValues(node *yaml.Node) (values []string) {
	if node == nil {
		return nil
	}
	if _, rest, ok := strings.Cut(node.Value, n.flag); ok && strings.IndexAny(rest, "= ") == 0 {
		value, _, _ := strings.Cut(rest[1:], "--")
		values = append(values, strings.Trim(value, " \n\"'"))
	}
	for _, child := range node.Content {
		values = append(values, n.flagValues(child)...)
	}
	return values
}

// canonical gives equal ranges one spelling, and returns "" for what is no list of ranges.
func canonical(value string) string {
	var ranges []string
	for text := range strings.SplitSeq(value, ",") {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return ""
		}
		ranges = append(ranges, prefix.Masked().String())
	}
	return strings.Join(ranges, ",")
}

// changes reports each new value once, though several roles repeat it.
func (n network) changes(old, now []setting) (faults []Fault) {
	reported := map[string]bool{}
	for _, s := range now {
		kept := slices.ContainsFunc(old, func(o setting) bool {
			return o.ranges == s.ranges || n.mayGainFamily && strings.HasPrefix(s.ranges, o.ranges+",")
		})
		if kept || reported[s.ranges] {
			continue
		}
		reported[s.ranges] = true
		faults = append(faults, Fault{
			Component: s.component, File: s.file,
			Message:     fmt.Sprintf("the %s range changes from %s to %s", n.name, old[0].ranges, s.ranges),
			Consequence: n.consequence,
			Fix:         "keep " + old[0].ranges + ", or deploy this release as a new cluster",
		})
	}
	return faults
}
