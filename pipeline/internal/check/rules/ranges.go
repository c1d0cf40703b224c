package rules

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

const (
	serviceRangeFlag = "service-cluster-ip-range"
	podRangeFlag     = "cluster-cidr"
)

// addressRange is a range, and the flag that gives it.
type addressRange struct {
	netip.Prefix
	at problem.Pos
}

func addressRanges(p *pass) {
	services := map[string][]addressRange{}
	pods := map[string][]addressRange{}
	var hosts []string
	for _, c := range p.View.Commands {
		hosts = append(hosts, c.Host)
		serviceRanges := p.readRanges(c, serviceRangeFlag)
		podRanges := p.readRanges(c, podRangeFlag)
		switch c.Program {
		case "kube-apiserver":
			services[c.Host] = append(services[c.Host], serviceRanges...)
			p.judgeServiceSize(c, serviceRanges)
		case "kube-controller-manager":
			p.judgePodSize(c, podRanges)
		}
		pods[c.Host] = append(pods[c.Host], podRanges...)
	}
	for _, host := range distinct(hosts) {
		p.judgeOverlap(host, pods[host], services[host])
	}
	p.judgeServiceAddresses(services)
}

// readRanges reads a flag's ranges: one, or one of each family. It returns none if they have a fault.
func (p *pass) readRanges(c deploy.Command, name string) (ranges []addressRange) {
	f, _ := lineOf(c).Get(name)
	value := strings.Trim(f.Value, ` "'`)
	if value == "" {
		return nil
	}
	if unexpanded(value) {
		p.skip(f.Pos, "--%s is known only at deploy time", name)
		return nil
	}
	refuse := func(fault string) {
		p.add(f.Pos, []string{c.Host}, Finding{
			Message: fmt.Sprintf("%s's --%s is %q, which %s", c.Program, name, value, fault), Consequence: c.Program + " cannot use it",
			Fix: "write one range, such as 10.96.0.0/16, or an IPv4 and an IPv6 range with a comma between them",
		})
	}
	for text := range strings.SplitSeq(value, ",") {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			refuse("is no address range")
			return nil
		}
		if slices.ContainsFunc(ranges, func(r addressRange) bool { return r.Addr().Is4() == prefix.Addr().Is4() }) {
			refuse("has two ranges of one family")
			return nil
		}
		ranges = append(ranges, addressRange{prefix.Masked(), f.Pos})
	}
	return ranges
}

func (p *pass) judgeServiceSize(c deploy.Command, ranges []addressRange) {
	minor, known := minorOf(p.Kubernetes)
	// The allocator that takes larger ranges is on by default from 1.33.
	limited := known && minor < 33 && !strings.Contains(lineOf(c).Value("feature-gates"), "MultiCIDRServiceAllocator")
	for i, r := range ranges {
		width := r.Addr().BitLen()
		f := Finding{Consequence: "kube-apiserver exits as it starts"}
		switch {
		case i == 0 && width-r.Bits() < 3:
			f.Message = fmt.Sprintf("the service range %s has fewer than 8 addresses", r)
			f.Fix = fmt.Sprintf("use a /%d or a larger range", width-3)
		case limited && width-r.Bits() > 20:
			f.Message = fmt.Sprintf("the service range %s is too large for Kubernetes 1.%d", r, minor)
			f.Fix = fmt.Sprintf("use a /%d or a smaller range", width-20)
		default:
			continue
		}
		p.add(r.at, []string{c.Host}, f)
	}
}

// nodeMask returns the size of the part of r that each node gets.
func nodeMask(line commandLine, r addressRange) (int, error) {
	if r.Addr().Is4() {
		return strconv.Atoi(cmp.Or(line.Value("node-cidr-mask-size-ipv4"), line.Value("node-cidr-mask-size"), "24"))
	}
	return strconv.Atoi(cmp.Or(line.Value("node-cidr-mask-size-ipv6"), line.Value("node-cidr-mask-size"), "64"))
}

func (p *pass) judgePodSize(c deploy.Command, ranges []addressRange) {
	line := lineOf(c)
	allocate, set := line.Get("allocate-node-cidrs")
	if on, _ := strconv.ParseBool(cmp.Or(allocate.Value, "true")); !set || !on {
		return
	}
	for _, r := range ranges {
		mask, err := nodeMask(line, r)
		if err != nil || line.Partial {
			p.skip(r.at, "the size of a node's pod range is known only at deploy time")
			continue
		}
		f := Finding{Consequence: "kube-controller-manager exits as it starts", Fix: "use a larger range, or raise --node-cidr-mask-size"}
		switch spare := mask - r.Bits(); {
		case spare < 0:
			f.Message = fmt.Sprintf("the pod range %s is smaller than one node's /%d", r, mask)
		case spare > 16 && r.Addr().Is6():
			f.Message = fmt.Sprintf("the pod range %s is more than 16 bits larger than a node's /%d", r, mask)
			f.Fix = fmt.Sprintf("use a /%d or a smaller range", mask-16)
		case spare < 16 && 1<<spare < len(p.View.Masters):
			f.Severity = warningUnless(!p.View.Example)
			f.Message = fmt.Sprintf("the pod range %s has a /%d for only %d of the %d masters", r, mask, 1<<spare, len(p.View.Masters))
			f.Consequence = "the other nodes get no addresses for their pods"
		default:
			continue
		}
		p.add(r.at, []string{c.Host}, f)
	}
}

func (p *pass) judgeOverlap(host string, pods, services []addressRange) {
	for _, service := range services {
		i := slices.IndexFunc(pods, func(pod addressRange) bool { return pod.Overlaps(service.Prefix) })
		if i >= 0 {
			p.add(service.at, []string{host}, Finding{
				Message:     fmt.Sprintf("the service range %s overlaps the pod range %s", service, pods[i]),
				Consequence: "a pod and a service may get the same address", Fix: "move one of the two ranges",
			})
		}
	}
}
