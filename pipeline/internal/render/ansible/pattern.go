package ansible

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// MaxRange is the most hosts that one pattern, such as web[01:20], may stand for.
const MaxRange = 10_000

// maxHosts bounds what all the patterns of an inventory stand for together.
const maxHosts = 100_000

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

var (
	withPort  = regexp.MustCompile(`^((?:[^:\[\]]|\[[^\]]*\])+):([0-9]+)$`)
	bracketed = regexp.MustCompile(`^\[([^\[\]]+)\]:([0-9]+)$`)
)

// splitPort takes the port off a host. It is 0 if there is none.
func splitPort(pattern string) (string, int) {
	m := bracketed.FindStringSubmatch(pattern)
	if m != nil {
		if _, err := netip.ParseAddr(m[1]); err != nil && strings.Contains(m[1], ":") {
			m = nil // A range, not an IPv6 address.
		}
	}
	if m == nil {
		m = withPort.FindStringSubmatch(pattern)
	}
	if m != nil {
		if port, err := strconv.Atoi(m[2]); err == nil {
			return m[1], port
		}
	}
	return pattern, 0
}

// addHosts puts every host of a pattern in g, with vars.
func (i *Inventory) addHosts(g *group, pattern string, vars *Vars, at problem.Pos) error {
	pattern, port := splitPort(pattern)
	names, err := expand(pattern)
	if err != nil {
		return at.Errorf("host %q %w", pattern, err).Hint("write hosts as web-1, web-1:2222, web-[01:20] or db-[a:f]")
	}
	for _, name := range names {
		i.addHost(g, name, port, at).vars.merge(vars)
	}
	if len(i.hosts) > maxHosts {
		return at.Errorf("the inventory goes past the limit of %d hosts", maxHosts).Hint("give an inventory of this cluster alone")
	}
	return nil
}

func expand(pattern string) ([]string, error) {
	if pattern == "" {
		return nil, problem.New("has no name")
	}
	names := []string{""}
	for {
		head, rest, ranged := strings.Cut(pattern, "[")
		steps := []string{""}
		if ranged {
			bounds, tail, closed := strings.Cut(rest, "]")
			if !closed {
				return nil, problem.New("has a [ without a ]")
			}
			var err error
			if steps, err = sequence(bounds); err != nil {
				return nil, err
			}
			pattern = tail
		}
		if len(names)*len(steps) > MaxRange {
			return nil, tooMany()
		}
		var longer []string
		for _, name := range names {
			for _, step := range steps {
				longer = append(longer, name+head+step)
			}
		}
		names = longer
		if !ranged {
			return names, nil
		}
	}
}

func tooMany() error { return problem.New("stands for more than the limit of %d hosts", MaxRange) }

// sequence lists FIRST:LAST or FIRST:LAST:STEP, in numbers or in letters.
func sequence(bounds string) ([]string, error) {
	parts := strings.Split(bounds, ":")
	if len(parts) == 2 {
		parts = append(parts, "1")
	}
	if len(parts) != 3 {
		return nil, problem.New("has a range that is not FIRST:LAST or FIRST:LAST:STEP")
	}
	first := parts[0]
	last := parts[1]
	width := 0
	if first == "" {
		first = "0"
	}
	if len(first) > 1 && first[0] == '0' {
		width = len(first)
		if len(last) != width {
			return nil, problem.New("has a padded range whose ends differ in length")
		}
	}
	step, err := strconv.Atoi(parts[2])
	if err != nil || step < 1 {
		return nil, problem.New("has a step that is not a positive number")
	}
	from, to := strings.Index(letters, first), strings.Index(letters, last)
	alphabetic := len(first) == 1 && len(last) == 1 && from >= 0 && to >= 0
	if !alphabetic {
		var lastErr error
		from, err = strconv.Atoi(first)
		to, lastErr = strconv.Atoi(last)
		if err != nil || lastErr != nil || from < 0 {
			return nil, problem.New("has a range whose ends are not two numbers or two letters")
		}
	}
	switch {
	case from > to && alphabetic:
		return nil, problem.New("has a range that runs backwards")
	case from > to:
		return nil, nil
	case (to-from)/step >= MaxRange:
		return nil, tooMany()
	}
	var items []string
	for k := range (to-from)/step + 1 {
		n := from + k*step
		if alphabetic {
			items = append(items, letters[n:n+1])
		} else {
			items = append(items, fmt.Sprintf("%0*d", width, n))
		}
	}
	return items, nil
}
