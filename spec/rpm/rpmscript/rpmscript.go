// Package rpmscript holds what the parser and the builder must agree on about a
// spec's build scripts: their folders, and how %prep unpacks sources.
package rpmscript

import "strings"

// TopDir stands for the build's folder in expanded text, so that a parsed spec
// is the same wherever it will be built.
const (
	TopDir    = "/caasrel-topdir"
	SourceDir = TopDir + "/SOURCES"
	BuildDir  = TopDir + "/BUILD"
	BuildRoot = TopDir + "/BUILDROOT"
)

// PrepOptions are the options of the commands that only %prep knows.
var PrepOptions = map[string]string{
	"setup": "a:b:cDn:Tq", "autosetup": "a:b:cDn:TvNS:p:", "autopatch": "vqp:m:M:", "patch": "P:p:REb:z:F:d:o:Z",
}

// Decompressor returns the command that prints a file's plain content.
func Decompressor(file string) string {
	switch file[strings.LastIndexByte(file, '.')+1:] {
	case "gz", "tgz", "Z":
		return "gzip -dc"
	case "bz2", "tbz", "tbz2":
		return "bzip2 -dc"
	case "xz", "txz", "lzma":
		return "xz -dc"
	case "zst", "tzst":
		return "zstd -dc"
	case "lz":
		return "lzip -dc"
	}
	return "cat"
}

// TextOf starts a scriptlet's line that stands for the text of a source, whose
// path follows. The builder fills it in, once the source is fetched or rendered.
const TextOf = "@caasrel-text-of "

// BuildRootMacro starts a path below the build root, wherever a spec has that.
const BuildRootMacro = "%{buildroot}"
