package spec

import (
	"runtime"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// Arch is a processor architecture under its three names: Go's (amd64), rpm's
// (x86_64), and the one in %{_isa} (x86-64).
type Arch struct{ Go, RPM, ISA string }

// Arches are the architectures that can be built for.
var Arches = []Arch{
	{"amd64", "x86_64", "x86-64"},
	{"arm64", "aarch64", "aarch-64"},
	{"ppc64le", "ppc64le", "ppc-64"},
	{"s390x", "s390x", "s390-64"},
	{"riscv64", "riscv64", "riscv-64"},
}

// ParseArch takes Go's name or rpm's.
func ParseArch(name string) (Arch, error) {
	var known []string
	for _, a := range Arches {
		if strings.EqualFold(name, a.Go) || strings.EqualFold(name, a.RPM) {
			return a, nil
		}
		known = append(known, a.Go)
	}
	return Arch{}, problem.Usage("unknown architecture %q", name).Hint("%s", problem.Suggest(name, known))
}

// HostArch returns this machine's architecture.
func HostArch() Arch {
	if a, err := ParseArch(runtime.GOARCH); err == nil {
		return a
	}
	return Arches[0]
}

// BuildsFor reports whether the spec's tags allow Linux on a.
func (s *Spec) BuildsFor(a Arch) bool {
	has := func(tag, name string) bool { return slices.Contains(splitList(s.Main().Tag(tag)), name) }
	for _, tag := range []string{"exclusivearch", "buildarch"} {
		if s.Main().Tag(tag) != "" && !has(tag, a.RPM) && !has(tag, "noarch") {
			return false
		}
	}
	hasLinux := func(tag string) bool {
		return slices.ContainsFunc(splitList(s.Main().Tag(tag)), func(os string) bool { return strings.EqualFold(os, "linux") })
	}
	if s.Main().Tag("exclusiveos") != "" && !hasLinux("exclusiveos") {
		return false
	}
	return !has("excludearch", a.RPM) && !hasLinux("excludeos")
}

func splitList(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
}
