// Package braces expands the alternatives in a glob, such as {a,b}, within a limit.
// A matcher that meets them itself takes time that doubles with each pair.
package braces

import "github.com/caasrel/caasrel/internal/problem"

// The most patterns that one may stand for, and the longest one that may have braces.
const (
	maxPatterns = 10_000
	maxLength   = 64 << 10
	// maxWork bounds the bytes of all the patterns on the way.
	maxWork = 64 << 20
)

// Expand returns the patterns, free of alternatives, that pattern stands for, in order.
func Expand(pattern string) ([]string, error) {
	var done []string
	work := 0
	for stack := []string{pattern}; len(stack) > 0; {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		marks := firstGroup(next)
		if marks == nil {
			done = append(done, next)
			continue
		}
		head := next[:marks[0]]
		tail := next[marks[len(marks)-1]+1:]
		for i := len(marks) - 1; i > 0; i-- {
			stack = append(stack, head+next[marks[i-1]+1:marks[i]]+tail)
			work += len(stack[len(stack)-1])
			if len(done)+len(stack) > maxPatterns || work > maxWork || len(next) > maxLength {
				return nil, problem.New("the braces in %.60q go past the limit of %d patterns or %d KiB", pattern, maxPatterns, maxLength>>10).
					Hint("use a wildcard, or write several patterns")
			}
		}
	}
	return done, nil
}

// firstGroup returns where the first group opens, has its commas and closes, or nil.
func firstGroup(pattern string) (marks []int) {
	depth := 0
	inClass := false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[' || inClass:
			inClass = c != ']'
		case c == '{':
			depth++
			if depth == 1 {
				marks = append(marks, i)
			}
		case c == ',' && depth == 1:
			marks = append(marks, i)
		case c == '}' && depth == 1:
			return append(marks, i)
		case c == '}' && depth > 1:
			depth--
		}
	}
	return nil
}
