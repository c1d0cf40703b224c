package workspace

import (
	"regexp"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/rpmver"
	"github.com/caasrel/caasrel/internal/textfile"
)

// The placeholders of a pin's match.
const (
	PinVersion = "{version}"
	PinRelease = "{release}"
	PinTag     = "{tag}"
)

// Pinned is one place where a pin matches: a placeholder's bytes in a file.
type Pinned struct {
	Pos         problem.Pos
	Placeholder string
	Start, End  int
	// Suffix is a -N that follows the version, outside the match.
	Suffix string
}

// HoldsRelease reports whether every bump changes the pin, and not only a new upstream version.
func (p Pin) HoldsRelease() bool {
	return strings.Contains(p.Match, PinRelease) || strings.Contains(p.Match, PinTag)
}

// PinValues returns what each placeholder stands for.
func (c *Component) PinValues() map[string]string {
	return map[string]string{PinVersion: c.Upstream.Text, PinRelease: c.Release.Text, PinTag: c.Tag}
}

// pinPattern has a group for each placeholder, which takes a drifted value too.
func (c *Component) pinPattern(match string) (pattern *regexp.Regexp, placeholders []string) {
	shapes := map[string]string{
		PinVersion: `\d+(?:\.\d+)*(?:[-~](?:alpha|beta|rc|pre)(?:(?:\.?\d+)+|\b))?`,
		PinRelease: `\d+(?:\.\d+)*`,
		PinTag:     `\w(?:[\w.-]*\w)?`,
	}
	literal := regexp.MustCompile(`[ \t]+`).ReplaceAllString(regexp.QuoteMeta(match), `[ \t]+`)
	return regexp.MustCompile(regexp.MustCompile(`\\\{(version|release|tag)\\\}`).ReplaceAllStringFunc(literal, func(quoted string) string {
		placeholder := strings.ReplaceAll(quoted, `\`, "")
		placeholders = append(placeholders, placeholder)
		shape, value := shapes[placeholder], c.PinValues()[placeholder]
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

// FindPin returns where a pin matches in data, the content of its file. It is
// an error if that is nowhere, or if a match has another version than c's.
func (c *Component) FindPin(pin Pin, data []byte) ([]Pinned, error) {
	pattern, placeholders := c.pinPattern(pin.Match)
	if len(placeholders) == 0 {
		return nil, pin.Pos.Errorf("the pin's match has no {version}").Hint("write {version}, {release} or {tag} where it stands")
	}
	path, text, suffix := c.Path(pin.File), string(data), regexp.MustCompile(`^-\d+\b`)
	var found []Pinned
	for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if !standsAlone(pin.Match, text, m[0], m[1]) {
			continue
		}
		for i, placeholder := range placeholders {
			at := Pinned{Placeholder: placeholder, Start: m[2*i+2], End: m[2*i+3]}
			at.Pos = problem.Pos{File: path, Line: textfile.LineAt(text, at.Start)}
			value := c.PinValues()[placeholder]
			got, want, what := text[at.Start:at.End], value, strings.Trim(placeholder, "{}")+" "
			if placeholder == PinVersion {
				want, what = c.Semver(), ""
			}
			if got != value && got != want {
				return nil, at.Pos.Errorf("pins %s at %s%s, but it is at %s", c.Name, what, got, want).
					Hint("write %s there; from then on `caasrel bump` keeps it in step", want)
			}
			if placeholder == PinVersion && at.End == m[1] {
				at.Suffix = suffix.FindString(text[at.End:])
			}
			found = append(found, at)
		}
	}
	if len(found) == 0 {
		return nil, pin.Pos.Errorf("the pin %q matches nothing in %s", pin.Match, path).Hint("correct the match, which takes whole words only, or remove the pin")
	}
	return found, nil
}

// CheckPins returns an error for each pin of c that is lost or has drifted.
func (w *Workspace) CheckPins(c *Component) []error {
	var errs []error
	for _, pin := range c.Manifest.Pins {
		data, err := w.Options.Spec.ReadFile(c.Path(pin.File))
		if err != nil {
			err = pin.Pos.Errorf("the pinned file %s", err.Error()).Hint("correct the path, or remove the pin")
		} else {
			_, err = c.FindPin(pin, data)
		}
		if err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}
