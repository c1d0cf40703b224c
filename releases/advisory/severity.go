package advisory

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	cvss20 "github.com/pandatix/go-cvss/20"
	cvss30 "github.com/pandatix/go-cvss/30"
	cvss31 "github.com/pandatix/go-cvss/31"
	cvss40 "github.com/pandatix/go-cvss/40"
)

// severity is a word, and a CVSS score if the data has a vector.
type severity struct {
	word  string
	score float64
}

// ranks orders the words that the databases use.
var ranks = map[string]int{
	"none": 1, "unimportant": 1, "negligible": 1, "low": 2, "medium": 3, "moderate": 3, "high": 4, "important": 4, "critical": 5,
}

func (s severity) compare(other severity) int {
	return cmp.Or(cmp.Compare(ranks[s.word], ranks[other.word]), cmp.Compare(s.score, other.score), cmp.Compare(s.word, other.word))
}

func worse(a, b severity) severity { return slices.MaxFunc([]severity{a, b}, severity.compare) }

// severityOf prefers the worst CVSS vector to the database's own word.
func (r *record) severityOf(a affected) (s severity) {
	var words []string
	for _, given := range slices.Concat(a.Severity, r.Severity) {
		s = worse(s, ofVector(given.Score))
		words = append(words, given.Score)
	}
	if s.word != "" {
		return s
	}
	for _, specific := range []json.RawMessage{a.EcosystemSpecific, r.DatabaseSpecific} {
		var own struct{ Severity, Urgency string }
		_ = json.Unmarshal(specific, &own) // Each database gives these fields a shape of its own.
		words = append(words, own.Severity, own.Urgency)
	}
	// As in "Important: openssl security update".
	prefix, _, _ := strings.Cut(r.Summary, ":")
	for _, word := range append(words, prefix) {
		if word = strings.ToLower(strings.TrimRight(word, "*")); ranks[word] > 0 {
			return severity{word: word}
		}
	}
	return s
}

// ofVector returns nothing for text that is no CVSS vector.
func ofVector(vector string) severity {
	var base float64
	if v, err := cvss40.ParseVector(vector); err == nil {
		base = v.Score()
	} else if v, err := cvss31.ParseVector(vector); err == nil {
		base = v.BaseScore()
	} else if v, err := cvss30.ParseVector(vector); err == nil {
		base = v.BaseScore()
	} else if v, err := cvss20.ParseVector(vector); err == nil {
		base = v.BaseScore()
	} else {
		return severity{}
	}
	word, _ := cvss31.Rating(base) // It fails only for a score that no vector has.
	return severity{strings.ToLower(word), base}
}
