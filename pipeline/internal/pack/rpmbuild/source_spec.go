package rpmbuild

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// A source RPM's spec is written out as it was read. So it needs no macro, option,
// included file or command's output that only the workspace has.

// restNumber is the Source tag of the archive with the rest of %{_sourcedir}.
const restNumber = "9999"

// specText returns one spec for all readings. restName is that archive, if there is one.
func (req SourceRequest) specText(restName string) (string, error) {
	var all [][]string
	var arches []string
	for _, reading := range req.Readings {
		lines, err := req.specLines(reading.Spec, restName)
		if err != nil {
			return "", err
		}
		all = append(all, lines)
		arches = append(arches, reading.Arch.RPM)
	}
	lines := all[0]
	differ := slices.ContainsFunc(all, func(other []string) bool { return !slices.Equal(other, lines) })
	if differ {
		lines = joinReadings(all, arches)
	}
	if differ || req.OneArch {
		lines = slices.DeleteFunc(lines, exclusiveArch.MatchString)
		lines = slices.Insert(lines, 0, "ExclusiveArch: "+strings.Join(arches, " "))
	}
	title := "# caasrel wrote this from " + escape(filepath.Base(req.Spec.Path)) + ", with its macros expanded.\n"
	return title + strings.Join(lines, "\n") + "\n", nil
}

var exclusiveArch = regexp.MustCompile(`(?i)^\s*ExclusiveArch\s*:`)

// joinReadings puts the lines in which architectures differ under %ifarch.
func joinReadings(all [][]string, arches []string) (joined []string) {
	shortest := len(slices.MinFunc(all, func(a, b []string) int { return len(a) - len(b) }))
	longest := len(slices.MaxFunc(all, func(a, b []string) int { return len(a) - len(b) }))
	for i := range shortest {
		// Lines pair up one by one, unless a reading has more: then all from the first difference is one block.
		same := !slices.ContainsFunc(all, func(lines []string) bool { return lines[i] != all[0][i] })
		switch {
		case same:
			joined = append(joined, all[0][i])
		case shortest == longest:
			joined = append(joined, branches(all, arches, func(lines []string) []string { return lines[i : i+1] })...)
		default:
			return append(joined, branches(all, arches, func(lines []string) []string { return lines[i:] })...)
		}
	}
	return append(joined, branches(all, arches, func(lines []string) []string { return lines[shortest:] })...)
}

// branches returns a part of each reading under %ifarch, once for all architectures that share it.
func branches(all [][]string, arches []string, part func([]string) []string) (lines []string) {
	var texts []string
	sharing := map[string][]string{}
	for i, reading := range all {
		if len(part(reading)) == 0 {
			continue
		}
		text := strings.Join(part(reading), "\n")
		if sharing[text] == nil {
			texts = append(texts, text)
		}
		sharing[text] = append(sharing[text], arches[i])
	}
	for _, text := range texts {
		lines = append(lines, "%ifarch "+strings.Join(sharing[text], " "))
		lines = append(lines, strings.Split(text, "\n")...)
		lines = append(lines, "%endif")
	}
	return lines
}

func (req SourceRequest) specLines(s *spec.Spec, restName string) ([]string, error) {
	lines, err := req.settings(s)
	if err != nil {
		return nil, err
	}
	unpackRest := "tar -xopf %{SOURCE" + restNumber + "} -C %{_sourcedir}"
	folders := hostFolders(s)
	sourcesAt := map[spec.Pos][]spec.Source{}
	for _, source := range slices.Concat(s.Sources, s.Patches) {
		sourcesAt[source.Pos] = append(sourcesAt[source.Pos], source)
	}
	restDeclared := restName == ""
	for _, l := range s.Lines {
		if l.Heading && !restDeclared {
			lines = append(lines, "Source"+restNumber+": "+restName)
			if s.Steps["prep"] == nil {
				lines = append(lines, "%prep", unpackRest)
			}
			restDeclared = true
		}
		if isIgnored(l) {
			continue
		}
		filled, err := withSourceTexts([]spec.Line{l.Line}, req.Sources)
		if err != nil {
			return nil, err
		}
		l.Text = withoutURLSecrets(sourcesAt[l.Pos], filled[0].Text)
		lines = append(lines, folders.Replace(escapeLine(l)))
		if l.Heading && s.Steps[l.Section] != nil {
			lines = append(lines, fmt.Sprintf("export SOURCE_DATE_EPOCH=%d TZ=UTC RPM_BUILD_NCPUS=\"${RPM_BUILD_NCPUS:-1}\"", req.Time.Unix()))
		}
		if l.Heading && l.Section == "prep" && restName != "" {
			lines = append(lines, unpackRest)
		}
	}
	return lines, nil
}

// hostFolders puts the build host's macros in the place of the build's folders.
func hostFolders(s *spec.Spec) *strings.Replacer {
	return strings.NewReplacer(s.Macro("buildroot"), "%{buildroot}", rpmscript.SourceDir, "%{_sourcedir}",
		rpmscript.BuildDir, "%{_builddir}", rpmscript.TopDir, "%{_topdir}")
}

// isIgnored is true of what caasrel passes over, and rpmbuild would not.
func isIgnored(l spec.SectionLine) bool {
	switch l.Section {
	case "clean", "generate_buildrequires":
		return true
	case "changelog":
		return strings.Trim(l.Text, "%{?} \t") == "autochangelog"
	}
	return false
}

// withoutURLSecrets returns a line's text, less the password or token of a source that it declares.
func withoutURLSecrets(declared []spec.Source, text string) string {
	for _, source := range declared {
		safe := source
		safe.Text = redact.WithoutSecrets(source.Text)
		if safe.FileName() != source.FileName() {
			safe.Text = source.FileName()
		}
		text = strings.Replace(text, source.Text, safe.Text, 1)
	}
	return text
}

func escape(text string) string { return strings.ReplaceAll(text, "%", "%%") }

var (
	escapedWord   = regexp.MustCompile(`(^|[\s)])%%\w+`)
	buildRequires = regexp.MustCompile(`(?i)^\s*BuildRequires\s*:`)
)

// escapeLine keeps rpm from expanding a line again, but for the words that are rpm's to read.
func escapeLine(l spec.SectionLine) string {
	text := escape(l.Text)
	words := strings.Fields(l.Text)
	switch {
	case l.Heading, l.Section == "prep" && len(words) > 0 && words[0][0] == '%' && prepCommand(words[0][1:]) != "":
		return strings.Replace(text, "%%", "%", 1)
	case l.Section == "package" && buildRequires.MatchString(l.Text):
		return l.Text // A macro that is left here is one that only the build host has.
	case l.Section == "files":
		return escapedWord.ReplaceAllStringFunc(text, func(word string) string {
			before, name, _ := strings.Cut(word, "%%")
			if isDirective(name) {
				return before + "%" + name
			}
			return word
		})
	}
	return text
}
