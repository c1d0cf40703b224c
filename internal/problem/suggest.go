package problem

import (
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
)

// Nearest returns the known word that word most likely misspells, or "".
func Nearest(word string, known []string) string {
	best, limit := "", min(3, len(word)/4+1)+1
	for _, k := range known {
		// A word that is far longer cannot be near, and would take long to compare.
		if len(word) > len(k)+limit {
			continue
		}
		if d := edlib.OSADamerauLevenshteinDistance(strings.ToLower(word), strings.ToLower(k)); d < limit {
			best, limit = k, d
		}
	}
	return best
}

// Suggest words a hint for a word that is not among the known ones.
func Suggest(word string, known []string) string {
	known = slices.Sorted(slices.Values(known))
	if near := Nearest(word, known); near != "" {
		return "did you mean `" + near + "`?"
	}
	if len(known) == 0 {
		return "there are none to choose from"
	}
	return "choose from: " + strings.Join(known, ", ")
}
