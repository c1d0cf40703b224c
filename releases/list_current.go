package releases

import (
	"context"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
)

// splitAddress splits HOST/PATH:NAME. The name is empty if there is none. A colon
// before the path is that of a port, and so is the only one of a HOST:NUMBER.
func splitAddress(address string) (registry, name string, named bool) {
	colon := strings.LastIndexByte(address, ':')
	if colon < 0 || strings.ContainsAny(address[colon:], "/]") {
		return address, "", false
	}
	registry, name = address[:colon], address[colon+1:]
	isBareHost := !strings.Contains(registry, "/") && (!strings.Contains(registry, ":") || strings.HasSuffix(registry, "]"))
	if isBareHost && name != "" && strings.Trim(name, "0123456789") == "" {
		return address, "", false
	}
	return registry, name, true
}

// IsRegistry reports whether path is oci://HOST/PATH with no name, which stands for all its current releases.
func IsRegistry(path string) bool {
	address, ok := strings.CutPrefix(path, Scheme)
	_, _, named := splitAddress(address)
	return ok && !named
}

// OpenCurrent opens every release at oci://HOST/PATH that is neither withdrawn nor pruned,
// oldest first. It fails if there is none. It checks no record's signature.
func OpenCurrent(ctx context.Context, path string, trust Trust, network images.Network) ([]*Release, error) {
	registry, err := images.Registry(strings.TrimPrefix(path, Scheme), network)
	if err != nil {
		return nil, err
	}
	all, err := List(ctx, registry)
	if err != nil {
		return nil, err
	}
	current, err := currentOf(ctx, all, trust)
	switch {
	case err != nil || len(current) > 0:
		return current, err
	case len(all) > 0:
		return nil, problem.New("every release at %s is withdrawn or pruned", registry.Address()).Hint("`caasrel releases --registry %s` lists them", registry.Address())
	}
	return nil, problem.New("%s has no named release", registry.Address()).Hint("check the address; only `build --name` makes a release that is listed")
}

func currentOf(ctx context.Context, all []*Release, trust Trust) (current []*Release, err error) {
	var pruned []string
	for _, r := range all {
		if r.Pruned {
			pruned = append(pruned, r.Name)
			continue
		}
		w, err := r.Withdrawal(ctx, trust)
		if err != nil {
			return nil, err
		}
		if w != nil {
			progress.Notef(ctx, "left out: %v", w.refusal(r.Record))
			continue
		}
		current = append(current, r)
	}
	if len(pruned) > 0 {
		progress.Notef(ctx, "left out, as pruned: %s", strings.Join(pruned, ", "))
	}
	return current, nil
}
