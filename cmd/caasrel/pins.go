package main

import (
	"cmp"
	"slices"
	"strings"
)

// pinRow is a pin, with two of its versions or digests.
type pinRow struct{ kind, name, in, old, latest string }

// pinTable has the components of each row, so that a shared pin is shown once.
type pinTable map[pinRow][]string

func (t pinTable) add(row pinRow, components ...string) { t[row] = append(t[row], components...) }

func (t pinTable) rows(oldTitle, latestTitle string) [][]string {
	var rows [][]string
	for row, components := range t {
		name := row.name
		if row.in != "" {
			name += " (" + row.in + ")"
		}
		users := strings.Join(slices.Compact(slices.Sorted(slices.Values(components))), ", ")
		rows = append(rows, []string{row.kind, name, shortPin(row.old), shortPin(row.latest), cmp.Or(users, "-")})
	}
	slices.SortFunc(rows, slices.Compare)
	return slices.Insert(rows, 0, []string{"KIND", "PIN", oldTitle, latestTitle, "USED BY"})
}

// shortPin shortens a digest, and leaves a version as it is.
func shortPin(value string) string {
	const digits = 12
	hex, isDigest := strings.CutPrefix(strings.ToLower(value), "sha256:")
	if !isDigest || len(hex) < digits {
		return value
	}
	return hex[:digits] + strings.TrimLeft(hex[digits:], "0123456789abcdef")
}
