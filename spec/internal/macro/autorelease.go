package macro

import "regexp"

// The built-in %autorelease is kept under a key that is no macro's name. So a
// spec that asks %{?autorelease} still gets the fallback that it brings.
const (
	autorelease    = "autorelease"
	autoreleaseKey = "built-in autorelease"
)

// countedRelease is the Lua that rpmautospec writes at the top of a spec once it has counted the commits.
var countedRelease = regexp.MustCompile(`^\s*release_number = (\d+);\s*base_release_number = tonumber\(rpm\.expand\("%\{\?-b\*\}%\{!\?-b:1\}"\)\);` +
	`\s*print\(release_number \+ base_release_number - 1\);\s*$`)

// Autorelease returns the built-in %autorelease as rpm's -D takes it.
func Autorelease() string {
	d := standard().Lookup(autoreleaseKey)
	return autorelease + "(" + d.options + ") " + d.Body
}
