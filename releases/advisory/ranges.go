package advisory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/osv-scalibr/semantic"
	"github.com/package-url/packageurl-go"
)

// ordering compares versions, and keeps the first error.
type ordering struct {
	// kind is a type of package URL.
	kind string
	err  error
}

// orderedAs has an ecosystem whose versions are those of each type of package URL.
var orderedAs = map[string]string{
	packageurl.TypeGolang: goEcosystem, packageurl.TypeDebian: "Debian", packageurl.TypeApk: "Alpine", packageurl.TypeRPM: "Red Hat",
}

// compare puts "0" before all other versions, as the format says.
func (o *ordering) compare(a, b string) (order int) {
	switch {
	case a == b:
		return 0
	case a == "0":
		return -1
	case b == "0":
		return 1
	}
	version, err := semantic.Parse(a, orderedAs[o.kind])
	if err == nil {
		order, err = version.CompareStr(b)
	}
	// The library orders any text, also "unknown".
	if err != nil || !strings.ContainsAny(a, "0123456789") || !strings.ContainsAny(b, "0123456789") {
		o.err = cmp.Or(o.err, fmt.Errorf("the versions %q and %q cannot be compared", a, b))
	}
	return order
}

// later returns the later of two versions, either of which may be empty.
func (o *ordering) later(a, b string) string {
	if a == "" || b != "" && o.compare(b, a) > 0 {
		return b
	}
	return a
}

// includes reports whether a version is affected, and which version fixes it.
// An error says why that cannot be told.
func (a affected) includes(kind, version string) (hit bool, fixed string, err error) {
	if version == "" {
		return false, "", errors.New("its version is not known")
	}
	listed := slices.ContainsFunc(a.Versions, func(v string) bool { return bare(kind, v) == bare(kind, version) })
	onlyCommits := len(a.Ranges) > 0 && len(a.Versions) == 0
	for _, r := range a.Ranges {
		if r.Type == "GIT" {
			continue
		}
		onlyCommits = false
		order := &ordering{kind: kind}
		if r.Type == "SEMVER" {
			order.kind = packageurl.TypeGolang
		}
		within, fix := r.includes(order, version)
		if order.err != nil {
			err = order.err
		} else if within {
			hit, fixed = true, order.later(fixed, fix)
		}
	}
	switch {
	case hit:
		return true, fixed, nil
	case listed:
		return true, a.nextFix(&ordering{kind: kind}, version), nil
	case onlyCommits:
		return false, "", errors.New("the advisory names only commits")
	}
	return false, "", err
}

// bare returns a version without the parts that two writers may differ in.
func bare(kind, version string) string {
	if kind == packageurl.TypeGolang {
		return strings.TrimSuffix(strings.TrimPrefix(version, "v"), "+incompatible")
	}
	return strings.TrimPrefix(version, "0:")
}

// fixes returns every version that the ranges name as fixed.
func (a affected) fixes() (all []string) {
	for _, r := range a.Ranges {
		for _, e := range r.Events {
			if e.Fixed != "" && r.Type != "GIT" {
				all = append(all, e.Fixed)
			}
		}
	}
	return all
}

func (a affected) nextFix(order *ordering, version string) string {
	after := slices.DeleteFunc(a.fixes(), func(fixed string) bool { return order.compare(fixed, version) <= 0 })
	if len(after) == 0 {
		return ""
	}
	return slices.MinFunc(after, order.compare)
}

func (r versionRange) includes(order *ordering, version string) (hit bool, fixed string) {
	switch {
	case r.Type != "SEMVER" && r.Type != "ECOSYSTEM":
		order.err = fmt.Errorf("the advisory has a range of the type %q", r.Type)
	case !slices.ContainsFunc(r.Events, func(e event) bool { return e.Introduced != "" }):
		order.err = errors.New("the advisory has a range with no start")
	}
	if order.err != nil || !r.isBeforeLimits(order, version) {
		return false, ""
	}
	start := ""
	for _, e := range r.timeline(order) {
		// Where one span ends and the next starts, they are one.
		if start != "" && e.Introduced != "" {
			continue
		}
		if start = cmp.Or(start, e.Introduced); start == "" || e.Fixed == "" && e.LastAffected == "" {
			continue
		}
		beforeEnd := order.compare(version, e.version())
		if order.compare(version, start) >= 0 && (beforeEnd < 0 || beforeEnd == 0 && e.Fixed == "") {
			return true, e.Fixed
		}
		start = ""
	}
	return start != "" && order.compare(version, start) >= 0, ""
}

func (r versionRange) isBeforeLimits(order *ordering, version string) bool {
	limited := false
	for _, e := range r.Events {
		if e.Limit == "" {
			continue
		}
		if strings.Contains(e.Limit, "*") || order.compare(version, e.Limit) < 0 {
			return true
		}
		limited = true
	}
	return !limited
}

// timeline returns the events in order, and joins those of one version.
func (r versionRange) timeline(order *ordering) (joined []event) {
	var events []event
	for _, e := range r.Events {
		events = append(events, event{Introduced: e.Introduced}, event{Fixed: e.Fixed}, event{LastAffected: e.LastAffected})
	}
	events = slices.DeleteFunc(events, func(e event) bool { return e.version() == "" })
	slices.SortFunc(events, func(a, b event) int { return order.compare(a.version(), b.version()) })
	for _, e := range events {
		if len(joined) == 0 || order.compare(joined[len(joined)-1].version(), e.version()) != 0 {
			joined = append(joined, event{})
		}
		last := &joined[len(joined)-1]
		last.Introduced = cmp.Or(last.Introduced, e.Introduced)
		last.Fixed = cmp.Or(last.Fixed, e.Fixed)
		last.LastAffected = cmp.Or(last.LastAffected, e.LastAffected)
	}
	return joined
}

func (e event) version() string { return cmp.Or(e.Introduced, e.Fixed, e.LastAffected) }
