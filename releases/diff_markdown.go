package releases

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// plain keeps users' text from being read as Markdown or HTML.
var plain = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`, "|", `\|`, "#", `\#`, "&", `\&`, "\n", " ",
).Replace

// code returns a code span, fenced with more backticks than the text has in a row.
func code(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if text = strings.ReplaceAll(text, "\n", " "); len(fence) > 1 {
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
	var out strings.Builder
	fmt.Fprintf(&out, "# Changes from %s to %s\n\n", plain(d.From), plain(d.To))
	if len(d.Components) == 0 {
		out.WriteString("Nothing changed.\n")
		return out.String()
	}
	if len(d.Unsupported) > 0 {
		out.WriteString("## Unsupported upgrade\n\n")
		for _, f := range d.Unsupported {
			fmt.Fprintf(&out, "- %s: %s. Fix: %s.\n", plain(f.Message), plain(f.Consequence), plain(f.Fix))
		}
		out.WriteString("\n## Versions\n\n")
	}
	out.WriteString("| Component | Version |\n|---|---|\n")
	for _, c := range d.Components {
		fmt.Fprintf(&out, "| %s | %s |\n", plain(c.Name), c.markdown())
	}
	if len(d.Unchanged) > 0 {
		fmt.Fprintf(&out, "\nUnchanged: %s.\n", plain(strings.Join(d.Unchanged, ", ")))
	}
	list := func(title string, items []Delta) {
		if len(items) > 0 {
			fmt.Fprintf(&out, "\n### %s\n\n", title)
		}
		for _, item := range items {
			fmt.Fprintf(&out, "- %s: %s\n", code(item.Name), item.markdown())
		}
	}
	for _, c := range d.Components {
		if len(c.Changelog)+len(c.Images)+len(c.Defaults) > 0 {
			fmt.Fprintf(&out, "\n## %s\n", plain(c.Name))
		}
		if len(c.Changelog) > 0 {
			out.WriteString("\n### Changelog\n\n")
		}
		for _, entry := range c.Changelog {
			fmt.Fprintf(&out, "- %s, %s\n", plain(entry.Date), plain(entry.Author))
			for item := range strings.SplitSeq(strings.TrimPrefix(entry.Text, "- "), "\n- ") {
				fmt.Fprintf(&out, "  - %s\n", plain(item))
			}
		}
		list("Images", c.Images)
		for _, file := range slices.Sorted(maps.Keys(c.Defaults)) {
			list("Defaults in "+code(file), c.Defaults[file])
		}
	}
	return out.String()
}
