package advisory

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Scanner is given packages, then reads data, and then has a Result.
type Scanner struct {
	now     time.Time
	targets map[Package]*target
	byName  map[string][]*target
	// systems has the key TYPE/DISTRO.
	systems map[string]*system

	mu      sync.Mutex
	matches []match
	// newest has the last change of each record, since the data may hold several copies of one.
	newest    map[recordKey]time.Time
	withdrawn map[string]time.Time
}

// recordKey has the ecosystem, because two databases may each use a CVE's id for a record of their own.
type recordKey struct{ id, ecosystem string }

// match is a record that concerns some of the packages.
type match struct {
	Advisory
	modified time.Time
	verdicts map[*target]verdict
}

// NewScanner returns a scanner for which advisories are withdrawn as of now.
func NewScanner(now time.Time) *Scanner {
	return &Scanner{
		now: now, targets: map[Package]*target{}, byName: map[string][]*target{}, systems: map[string]*system{},
		newest: map[recordKey]time.Time{}, withdrawn: map[string]time.Time{},
	}
}

// Add adds a package, unless it has been added.
func (s *Scanner) Add(p Package) {
	if s.targets[p] != nil {
		return
	}
	t, distro := newTarget(p)
	key := t.kind + "/" + distro
	if s.systems[key] == nil {
		s.systems[key] = newSystem(t.kind, distro)
	}
	t.system = s.systems[key]
	s.targets[p] = t
	if t.system.ecosystem == "" {
		return
	}
	for _, name := range t.names() {
		s.byName[name] = append(s.byName[name], t)
	}
}

// Ecosystems returns those of the packages, as OSV's export names its folders.
func (s *Scanner) Ecosystems() []string {
	names := map[string]bool{}
	for _, system := range s.systems {
		names[system.ecosystem] = true
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

// readRecord takes one file of the data. export is the ecosystem whose export it is from, if that is known.
func (s *Scanner) readRecord(data []byte, export string) error {
	var h header
	if err := json.Unmarshal(data, &h); err != nil {
		return err
	}
	if h.ID == "" {
		return errors.New("it has no id")
	}
	if !h.Withdrawn.IsZero() && !h.Withdrawn.After(s.now) {
		s.noteWithdrawn(h)
		return nil
	}
	named := map[*target]bool{}
	for _, a := range h.Affected {
		for _, t := range s.byName[a.Package.Name] {
			if t.system.isWithin(a.Package.Ecosystem) {
				named[t] = true
			}
		}
	}
	m := match{modified: h.Modified.Time}
	if len(named) > 0 {
		var r record
		if err := json.Unmarshal(data, &r); err != nil {
			return err
		}
		m.Advisory, m.verdicts = r.advisory(), map[*target]verdict{}
		for t := range named {
			if v, concerned := r.judge(t); concerned {
				m.verdicts[t] = v
			}
		}
	}
	s.note(h, m, export)
	return nil
}

func (s *Scanner) noteWithdrawn(h header) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.withdrawn[h.ID] = latest(s.withdrawn[h.ID], h.Modified.Time)
}

func (s *Scanner) note(h header, m match, export string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(m.verdicts) > 0 {
		s.matches = append(s.matches, m)
	}
	for _, a := range h.Affected {
		ecosystem := a.Package.family()
		// A record for several ecosystems is in the export of each, and does not make it data for the others.
		if cmp.Or(export, ecosystem) != ecosystem {
			continue
		}
		for _, system := range s.systems {
			if system.ecosystem == ecosystem {
				key := recordKey{h.ID, system.ecosystem}
				s.newest[key] = latest(s.newest[key], m.modified)
				system.note(a.Package.Ecosystem, h.Published.Time)
			}
		}
	}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// isCurrent reports whether no later copy of the record overrules what it says of a package.
func (s *Scanner) isCurrent(m match, t *target) bool {
	if withdrawn, ok := s.withdrawn[m.ID]; ok && !withdrawn.Before(m.modified) {
		return false
	}
	return !s.newest[recordKey{m.ID, t.system.ecosystem}].After(m.modified)
}

// maxSummary is in characters.
const maxSummary = 160

func (r *record) advisory() Advisory {
	// Debian's records have only details.
	summary := []rune(oneLine(cmp.Or(r.Summary, r.Details)))
	if len(summary) > maxSummary {
		summary = append(summary[:maxSummary-3], []rune("...")...)
	}
	return Advisory{ID: r.ID, Aliases: r.Aliases, Upstream: r.Upstream, Related: r.Related, Summary: string(summary)}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
