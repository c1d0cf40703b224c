package rpmbuild

import (
	"strconv"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec"
)

// refuseUnobeyed stops at what rpmbuild would obey, and this package cannot.
func refuseUnobeyed(s *spec.Spec) error {
	const hint = "remove it, or build the spec in a build root"
	for _, name := range read.RefusedMacros() {
		if value := strings.TrimSpace(s.Macro(name)); value != "" && value != "0" {
			return definedAt(s, name).Errorf("only rpmbuild obeys %%%s", name).Hint(hint)
		}
	}
	for _, pkg := range s.Packages {
		if icon, ok := pkg.Tags["icon"]; ok {
			return icon.Pos.Errorf("only rpmbuild obeys the Icon tag").Hint(hint)
		}
	}
	return nil
}

// isOn reads a switch as rpm does: one that is undefined, empty or 0 is off.
func isOn(s *spec.Spec, name string) bool {
	value := strings.ToLower(strings.TrimSpace(s.Macro(name)))
	return strings.HasPrefix(value, "y") || number(s, name) != 0
}

func number(s *spec.Spec, name string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(s.Macro(name)), 0, 64) // To rpm, other text is 0.
	return n
}

// keptChangelog returns the entries that %_changelog_trimtime and %_changelog_trimage leave.
func keptChangelog(s *spec.Spec) []spec.ChangelogEntry {
	entries := s.Changelog.Entries
	oldest := number(s, "_changelog_trimtime")
	if age := number(s, "_changelog_trimage"); age != 0 && len(entries) > 0 {
		oldest = max(oldest, entries[0].Time.Unix()-age)
	}
	for i, entry := range entries {
		if oldest != 0 && entry.Time.Before(time.Unix(oldest, 0)) {
			return entries[:i]
		}
	}
	return entries
}

// frame is what macros put around a step's own lines.
type frame struct {
	// command runs the script, whose file is its last argument.
	command       []string
	before, after string
}

// frameOf reads %__spec_STEP_cmd and its kin. Any other script, such as the one for %doc, has the common ones.
func frameOf(s *spec.Spec, step string) (f frame, err error) {
	stem := "__spec_" + step
	if !s.Defines(stem + "_cmd") {
		stem = "___build"
	}
	command := ""
	for suffix, into := range map[string]*string{"_cmd": &command, "_template": &f.before, "_post": &f.after} {
		if stem+suffix == "__spec_install_post" {
			continue // See finishInstall.
		}
		tag, err := s.Expand("%{?"+stem+suffix+"}", problem.Pos{File: s.Path})
		if err != nil {
			return f, err
		}
		for _, written := range tag.Undefined {
			if meantAsMacro(tag.Text, written) {
				return f, spec.UndefinedError(definedAt(s, stem+suffix), written)
			}
		}
		*into = strings.TrimSpace(tag.Text)
	}
	f.command = strings.Fields(command)
	if len(f.command) == 0 {
		return f, definedAt(s, stem+"_cmd").Errorf("%%%s_cmd names no shell", stem).Hint("remove its definition")
	}
	return f, nil
}
