package pkgdb

import "strings"

// stanzas splits a text at its empty lines. Each stanza ends with a line break.
func stanzas(text string) (all []string) {
	for stanza := range strings.SplitSeq(strings.ReplaceAll(text, "\r\n", "\n"), "\n\n") {
		if stanza = strings.Trim(stanza, "\n"); stanza != "" {
			all = append(all, stanza+"\n")
		}
	}
	return all
}

// field returns a value of one of dpkg's stanzas, with the indented lines that continue it.
func field(stanza, name string) string {
	var value strings.Builder
	inside := false
	for line := range strings.Lines(stanza) {
		if line[0] != ' ' && line[0] != '\t' {
			var key string
			key, line, _ = strings.Cut(line, ":")
			inside = strings.EqualFold(key, name)
		}
		if inside {
			value.WriteString(line)
		}
	}
	return strings.TrimSpace(value.String())
}
