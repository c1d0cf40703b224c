// Package rpmver orders versions as rpm does.
package rpmver

import (
	"cmp"
	"strings"
)

// EVR is an epoch, a version and a release. The first and last may be empty.
type EVR struct{ Epoch, Version, Release string }

// Parse splits [EPOCH:]VERSION[-RELEASE].
func Parse(s string) EVR {
	var v EVR
	if epoch, rest, ok := strings.Cut(s, ":"); ok && strings.Trim(epoch, "0123456789") == "" {
		v.Epoch = epoch
		s = rest
	}
	if i := strings.LastIndexByte(s, '-'); i >= 0 {
		v.Release = s[i+1:]
		s = s[:i]
	}
	v.Version = s
	return v
}

// String returns [EPOCH:]VERSION[-RELEASE].
func (v EVR) String() string {
	s := v.Version
	if v.Epoch != "" {
		s = v.Epoch + ":" + s
	}
	if v.Release != "" {
		s += "-" + v.Release
	}
	return s
}

// Compare returns -1, 0 or 1 as v is older than, equal to or newer than w.
func (v EVR) Compare(w EVR) int {
	return cmp.Or(
		Compare(cmp.Or(v.Epoch, "0"), cmp.Or(w.Epoch, "0")),
		Compare(v.Version, w.Version),
		Compare(v.Release, w.Release))
}

// Compare orders two versions, or two releases.
func Compare(a, b string) int {
	for {
		var ka, kb kind
		var sa, sb string
		ka, sa, a = segment(a)
		kb, sb, b = segment(b)
		order := cmp.Compare(ka, kb)
		if order == 0 && ka == digits {
			sa = strings.TrimLeft(sa, "0")
			sb = strings.TrimLeft(sb, "0")
			order = cmp.Compare(len(sa), len(sb))
		}
		order = cmp.Or(order, strings.Compare(sa, sb))
		if order != 0 || ka == end {
			return order
		}
	}
}

// kind is a class of segment. The classes sort in this order.
type kind int

const (
	tilde kind = iota
	end
	caret
	letters
	digits
	separator
)

func classify(c byte) kind {
	switch {
	case c == '~':
		return tilde
	case c == '^':
		return caret
	case '0' <= c && c <= '9':
		return digits
	case 'a' <= c|0x20 && c|0x20 <= 'z':
		return letters
	}
	return separator
}

func segment(s string) (k kind, text, rest string) {
	for s != "" && classify(s[0]) == separator {
		s = s[1:]
	}
	if s == "" {
		return end, "", ""
	}
	k = classify(s[0])
	n := 1
	for k >= letters && n < len(s) && classify(s[n]) == k {
		n++
	}
	return k, s[:n], s[n:]
}
