package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// minorOf returns the 34 of v1.34.3.
func minorOf(version string) (int, bool) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(version, "v"), "1.")
	if end := strings.IndexAny(rest, ".-+~"); end >= 0 {
		rest = rest[:end]
	}
	minor, err := strconv.Atoi(rest)
	return minor, ok && err == nil
}

// allowedSkew returns how many minor versions a program may be behind and ahead
// of the API server. ok is false if the policy does not cover the program.
func allowedSkew(program string, minor int) (behind, ahead int, ok bool) {
	switch program {
	case "kube-apiserver", "kubectl":
		return 1, 1, true
	case "kube-controller-manager", "kube-scheduler", "cloud-controller-manager":
		return 1, 0, true
	case "kubelet", "kube-proxy":
		if minor < 25 {
			return 2, 0, true
		}
		return 3, 0, true
	}
	return 0, 0, false
}

func versionSkew(p *pass) {
	p.addErrors(p.Unmet, "these versions do not work together")
	servers := slices.DeleteFunc(slices.Clone(p.Versions), func(v Version) bool {
		_, known := minorOf(v.Version)
		return v.Program != "kube-apiserver" || !known
	})
	for _, v := range p.Versions {
		minor, known := minorOf(v.Version)
		behind, ahead, covered := allowedSkew(v.Program, minor)
		switch {
		case !covered:
			continue
		case !known:
			p.skip(v.Pos, "%s has the version %q, which is not Kubernetes 1.x", v.Program, v.Version)
			continue
		case len(servers) == 0:
			p.skip(v.Pos, "there is no kube-apiserver to compare %s with", v.Program)
		}
		for _, server := range servers {
			base, _ := minorOf(server.Version)
			if minor >= base-behind && minor <= base+ahead {
				continue
			}
			side := "old"
			if minor > base {
				side = "new"
			}
			p.add(v.Pos, nil, Finding{
				Message:     fmt.Sprintf("%s %s is too %s for kube-apiserver %s", v.Program, v.Version, side, server.Version),
				Consequence: "Kubernetes does not support the pair, and they may not work together",
				Fix:         fmt.Sprintf("ship %s 1.%d, or move the API server", v.Program, base),
			})
		}
	}
}
