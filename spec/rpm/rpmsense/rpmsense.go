// Package rpmsense names the bits that rpm calls RPMSENSE: how a dependency
// compares versions, and when it is needed.
package rpmsense

// The bits of a dependency's flags, as they stand in an RPM header.
const (
	Less    uint32 = 1 << 1
	Greater uint32 = 1 << 2
	Equal   uint32 = 1 << 3
	Interp  uint32 = 1 << 8
)

// ScriptFlags are the bits that tie a dependency to a scriptlet.
var ScriptFlags = map[string]uint32{
	"posttrans": 1 << 5, "prereq": 1 << 6, "pretrans": 1 << 7, "interp": Interp, "pre": 1 << 9, "post": 1 << 10,
	"preun": 1 << 11, "postun": 1 << 12, "verify": 1 << 13, "verifyscript": 1 << 13, "rpmlib": 1 << 24, "meta": 1 << 29,
}
