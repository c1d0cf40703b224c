// Package pin finds the places outside a spec that repeat its version.
package pin

import (
	"regexp"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// The placeholders of a pin's match.
const (
	Version = "{version}"
	Release = "{release}"
	Tag     = "{tag}"
)

// Span is where a pin matches: a placeholder's bytes in a file.
type Span struct {
	Pos         problem.Pos
	Placeholder string
	Start, End  int
	// Suffix is a -N that follows the version, outside the match.
	Suffix string
}

// Pin is a text with placeholders, to be found in the file at Path.
type Pin struct {
	// Pos is where the pin is declared.
	Pos         problem.Pos
	Path, Match string
}

// Subject is the component whose version is pinned.
type Subject struct{ Name, Version, Release, Tag string }

// Value returns what a placeholder stands for.
func (s Subject) Value(placeholder string) string {
	switch placeholder {
	case Version:
		return s.Version
	case Release:
		return s.Release
	}
	return s.Tag
}

// HoldsRelease reports whether every bump changes a match, and not only a new upstream version.
func HoldsRelease(match string) bool {
	return strings.Contains(match, Release) || strings.Contains(match, Tag)
}

// pattern has a group for each placeholder, which takes a drifted value too.
func (s Subject) pattern(match string) (pattern *regexp.Regexp, placeholders []string) {
	shapes := map[string]string{
		Version: `\d+(?:\.\d+)*(?:[-~](?:alpha|beta|rc|pre)(?:(?:\.?\d+)+|\b))?`,
		Release: `\d+(?:\.\d+)*`,
		Tag:     `\w(?:[\w.-]*\w)?`,
	}
	literal := regexp.MustCompile(`[ \t]+`).ReplaceAllString(regexp.QuoteMeta(match), `[ \t]+`)
	return regexp.MustCompile(regexp.MustCompile(`\\\{(version|release|tag)\\\}`).ReplaceAllStringFunc(literal, func(quoted string) string {
		placeholder := strings.ReplaceAll(quoted, `\`, "")
		placeholders = append(placeholders, placeholder)
		shape := shapes[placeholder]
		value := s.Value(placeholder)
		if !regexp.MustCompile("^" + shape + "$").MatchString(value) {
			shape = regexp.QuoteMeta(value) + "|" + regexp.QuoteMeta(rpmver.ToSemver(value)) + "|" + shape
		}
		return "(" + shape + ")"
	})), placeholders
}

// standsAlone reports whether text[start:end] is no part of a longer word, as
// app is of myapp and my-app. A version may follow any name: app-1.2, app_v1.2.
func standsAlone(match, text string, start, end int) bool {
	alnum := func(i int) bool {
		return 0 <= i && i < len(text) && (isDigit(text, i) || 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z')
	}
	switch {
	case alnum(end-1) && alnum(end):
		return false
	case start == 0 || !alnum(start):
		return true
	case strings.HasPrefix(match, "{"):
		return !isDigit(text, start-1) && (text[start-1] != '.' || !isDigit(text, start-2))
	case strings.HasPrefix(match, "v{"):
		return !alnum(start - 1)
	}
	return !alnum(start-1) && text[start-1] != '_' && (text[start-1] != '-' || !alnum(start-2))
}

func isDigit(text string, i int) bool { return i >= 0 && '0' <= text[i] && text[i] <= '9' }

// Find returns where a pin matches in data, the content of its file. It is
// an error if that is nowhere, or if a match has another version than the subject's.
func Find(pin Pin, s Subject, data []byte) ([]Span, error) {
	pattern, placeholders := s.pattern(pin.Match)
	if len(placeholders) == 0 {
		return nil, pin.Pos.Errorf("the pin's match has no {version}").Hint("write {version}, {release} or {tag} where it stands")
	}
	text := string(data)
	suffix := regexp.MustCompile(`^-\d+\b`)
	var found []Span
	for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if !standsAlone(pin.Match, text, m[0], m[1]) {
			continue
		}
		for i, placeholder := range placeholders {
			at := Span{Placeholder: placeholder, Start: m[2*i+2], End: m[2*i+3]}
			at.Pos = problem.Pos{File: pin.Path, Line: textfile.LineAt(text, at.Start)}
			value := s.Value(placeholder)
			got := text[at.Start:at.End]
			want := value
			what := strings.Trim(placeholder, "{}") + " "
			if placeholder == Version {
				want = rpmver.ToSemver(value)
				what = ""
			}
			if got != value && got != want {
				return nil, at.Pos.Errorf("pins %s at %s%s, but it is at %s", s.Name, what, got, want).
					Hint("write %s there; from then on `caasrel bump` keeps it in step", want)
			}
			if placeholder == Version && at.End == m[1] {
				at.Suffix = suffix.FindString(text[at.End:])
			}
			found = append(found, at)
		}
	}
	if len(found) == 0 {
		return nil, pin.Pos.Errorf("the pin %q matches nothing in %s", pin.Match, pin.Path).Hint("correct the match, which takes whole words only, or remove the pin")
	}
	return found, nil
}
