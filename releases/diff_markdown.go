package releases

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/releases/skew"
)

// plain keeps users' text from being read as Markdown or HTML.
var plain = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`, "|", `\|`, "#", `\#`, "&", `\&`,
	"~", `\~`, "$", `\$`, "\n", " ", "\r", " ",
).Replace

// listMarker matches what would start a list or a rule within a list's item.
var listMarker = regexp.MustCompile(`^(\d+[.)](\s|$)|[-+])`)

// item is plain for text that starts a list's item.
func item(text string) string {
	text = strings.TrimSpace(plain(text))
	if marker := strings.TrimSpace(listMarker.FindString(text)); marker != "" {
		return text[:len(marker)-1] + `\` + text[len(marker)-1:]
	}
	return text
}

// code returns a code span, fenced with more backticks than the text has in a row.
func code(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if text = strings.NewReplacer("\n", " ", "\r", " ").Replace(text); len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

func (d Delta) markdown() string {
	switch {
	case d.Old == "":
		return "added, " + code(d.New)
	case d.New == "":
		return "removed, was " + code(d.Old)
	case d.Old == d.New:
		return "still " + code(d.Old)
	}
	return code(d.Old) + " → " + code(d.New)
}

// Markdown returns the difference as release notes.
func (d Difference) Markdown() string {
	var out notes
	fmt.Fprintf(&out.Builder, "# Changes from %s to %s\n", plain(d.From), plain(d.To))
	if len(d.Components)+len(d.Fixed)+len(d.Unfixed) == 0 {
		out.WriteString("\nNothing changed.\n")
		return out.String()
	}
	out.list("## Unsupported upgrade", each(d.Unsupported, func(f skew.Fault) string {
		return fmt.Sprintf("%s: %s. Fix: %s.", item(f.Message), plain(f.Consequence), plain(f.Fix))
	}))
	out.list("## Advisories fixed", each(d.Fixed, Advisory.markdown))
	out.list("## Fixed in "+plain(d.From)+", but not marked as fixed in "+plain(d.To), each(d.Unfixed, Advisory.markdown))
	if len(d.Components) > 0 {
		if len(d.Unsupported)+len(d.Fixed)+len(d.Unfixed) > 0 {
			out.WriteString("\n## Versions\n")
		}
		out.WriteString("\n| Component | Version |\n|---|---|\n")
	}
	for _, c := range d.Components {
		fmt.Fprintf(&out.Builder, "| %s | %s |\n", plain(c.Name), strings.ReplaceAll(c.markdown(), "|", `\|`))
	}
	if len(d.Unchanged) > 0 {
		fmt.Fprintf(&out.Builder, "\nUnchanged: %s.\n", plain(strings.Join(d.Unchanged, ", ")))
	}
	for _, c := range d.Components {
		if body := c.details(); body != "" {
			fmt.Fprintf(&out.Builder, "\n## %s\n%s", plain(c.Name), body)
		}
	}
	out.list("## What these notes lack", each(d.Gaps, item))
	return out.String()
}

type notes struct{ strings.Builder }

// list writes a heading and its items, or nothing if there are none.
func (n *notes) list(heading string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(&n.Builder, "\n%s\n\n- %s\n", heading, strings.Join(items, "\n- "))
	}
}

func each[T any](values []T, format func(T) string) (lines []string) {
	for _, value := range values {
		lines = append(lines, format(value))
	}
	return lines
}

func (d Delta) named() string { return code(d.Name) + ": " + d.markdown() }

var wholeDigest = regexp.MustCompile(`(@sha256:[0-9a-f]{12})[0-9a-f]{52}`)

// briefly cuts the digests of images short.
func (d Delta) briefly() string { return wholeDigest.ReplaceAllString(d.named(), "${1}…") }

func (a Advisory) markdown() string {
	line := plain(a.ID) + ", in " + plain(strings.Join(a.Components, ", "))
	if a.Text != "" {
		line += ": " + plain(strings.ReplaceAll(strings.TrimSpace(a.Text), "\n", "; "))
	}
	return line
}

func (e Change) markdown() string {
	lines := []string{item(e.Date) + ", " + plain(e.Author)}
	for text := range strings.SplitSeq(strings.TrimPrefix(e.Text, "- "), "\n- ") {
		lines = append(lines, item(text))
	}
	return strings.Join(lines, "\n  - ")
}

func (c ComponentChange) details() string {
	var out notes
	out.list("### Changelog", each(c.Changelog, Change.markdown))
	out.list("### Commits", each(c.Commits, func(s CommitSubject) string { return fmt.Sprintf("%s (%.12s)", item(s.Subject), plain(s.ID)) }))
	out.list("### Images", each(c.Images, Delta.named))
	for _, file := range slices.Sorted(maps.Keys(c.Defaults)) {
		out.list("### Defaults in "+code(file), each(c.Defaults[file], Delta.briefly))
	}
	if c.New == "" {
		return out.String() // All that it held goes with it.
	}
	byHeading := map[string][]string{}
	for _, p := range c.Packages {
		heading := "### Packages in "
		if p.Type == sbom.Golang {
			heading = "### Go modules in "
		}
		heading += plain(strings.Join(p.Artifacts, ", "))
		byHeading[heading] = append(byHeading[heading], p.named())
	}
	for _, heading := range slices.Sorted(maps.Keys(byHeading)) {
		out.list(heading, byHeading[heading])
	}
	return out.String()
}
