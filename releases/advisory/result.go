package advisory

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Advisory is one vulnerability, or one update of a distribution. Records that are aliases of each other make one.
type Advisory struct {
	ID      string   `json:"id"`
	Aliases []string `json:"aliases"`
	// Upstream are the vulnerabilities that a distribution's advisory is about.
	Upstream []string `json:"upstream,omitempty"`
	Related  []string `json:"related,omitempty"`
	Summary  string   `json:"summary,omitempty"`
	// Severity is the rating of Score, or the database's own word, or "unknown".
	Severity string `json:"severity"`
	// Score is the CVSS base score, if the data has a vector.
	Score float64 `json:"score,omitempty"`
}

// Hit is an advisory that affects a package, or may.
type Hit struct {
	*Advisory
	// Fixed is empty if there is no fix.
	Fixed string
	// Doubt says why it cannot be told whether the package is affected. It is empty if it is.
	Doubt string
}

// Data describes what was read for an ecosystem.
type Data struct {
	Ecosystem  string `json:"ecosystem"`
	Advisories int    `json:"advisories"`
	// Date is the last change to any of them.
	Date time.Time `json:"date,omitzero"`
}

// Result is what the data says of the packages.
type Result struct {
	// Advisories has the worst first.
	Advisories []*Advisory
	Hits       map[Package][]Hit
	// Gaps says why a package has no data to be judged by.
	Gaps map[Package]string
	Data []Data
}

// Result judges the packages by all that has been read.
func (s *Scanner) Result() Result {
	result := Result{Hits: map[Package][]Hit{}, Gaps: map[Package]string{}, Data: s.data()}
	var current []match
	for _, m := range s.matches {
		maps.DeleteFunc(m.verdicts, func(t *target, _ verdict) bool { return !s.isCurrent(m, t) })
		if len(m.verdicts) > 0 {
			current = append(current, m)
		}
	}
	hits := map[*target][]Hit{}
	for _, group := range groupByAlias(current) {
		advisory, verdicts := merge(group)
		result.Advisories = append(result.Advisories, advisory)
		for t, v := range verdicts {
			hits[t] = append(hits[t], Hit{advisory, v.fixed, v.doubt})
		}
	}
	slices.SortFunc(result.Advisories, func(a, b *Advisory) int {
		return cmp.Or(cmp.Compare(ranks[b.Severity], ranks[a.Severity]), cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID))
	})
	for p, t := range s.targets {
		if len(hits[t]) > 0 {
			result.Hits[p] = hits[t]
		}
		if gap := t.system.gap(); gap != "" {
			result.Gaps[p] = gap
		}
	}
	return result
}

func (s *Scanner) data() []Data {
	all := []Data{}
	for _, ecosystem := range s.Ecosystems() {
		d := Data{Ecosystem: ecosystem}
		for key, modified := range s.newest {
			if key.ecosystem == ecosystem {
				d.Advisories++
				d.Date = latest(d.Date, modified).UTC()
			}
		}
		all = append(all, d)
	}
	return all
}

// groupByAlias takes aliases as symmetric and transitive. The first of each group gives it its id.
func groupByAlias(matches []match) (groups [][]match) {
	// GitHub's records repeat those of an ecosystem's own database, whose ids its other tools show.
	rank := func(m match) string {
		if strings.HasPrefix(m.ID, "GHSA-") {
			return "1" + m.ID
		}
		return "0" + m.ID
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Summary, b.Summary)) })
	byID := map[string][]int{}
	for i, m := range matches {
		for _, id := range m.IDs() {
			byID[id] = append(byID[id], i)
		}
	}
	taken := make([]bool, len(matches))
	for first := range matches {
		var group []match
		for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
			if i := queue[0]; !taken[i] {
				taken[i] = true
				group = append(group, matches[i])
				for _, id := range matches[i].IDs() {
					queue = append(queue, byID[id]...)
				}
			}
		}
		if len(group) > 0 {
			groups = append(groups, group)
		}
	}
	return groups
}

// IDs returns the advisory's id and its aliases.
func (a *Advisory) IDs() []string { return append([]string{a.ID}, a.Aliases...) }

// merge takes the worst severity, and for each package the fix that satisfies every record.
func merge(group []match) (*Advisory, map[*target]verdict) {
	a := &Advisory{ID: group[0].ID}
	verdicts := map[*target]verdict{}
	var worst severity
	for _, m := range group {
		a.Aliases = append(a.Aliases, m.IDs()...)
		a.Upstream = append(a.Upstream, m.Upstream...)
		a.Related = append(a.Related, m.Related...)
		a.Summary = cmp.Or(a.Summary, m.Summary)
		for t, v := range m.verdicts {
			worst = worse(worst, v.severity)
			if known, ok := verdicts[t]; ok && known.doubt == "" {
				v = verdict{fixed: (&ordering{kind: t.kind}).later(known.fixed, v.fixed)}
			}
			verdicts[t] = v
		}
	}
	a.Aliases = without(a.Aliases, []string{a.ID})
	a.Upstream = without(a.Upstream, a.IDs())
	a.Related = without(a.Related, slices.Concat(a.IDs(), a.Upstream))
	a.Severity, a.Score = cmp.Or(worst.word, "unknown"), worst.score
	return a, verdicts
}

// without returns ids in order, each once.
func without(ids, known []string) []string {
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return slices.Contains(known, id) })
}
