package bump

import "testing"

// With a count that is given, no commit raises the release.
func TestAutoreleaseWithAGivenCount(t *testing.T) {
	text := func(version, release string) string {
		return "Name: a\nVersion: " + version + "\nRelease: " + release + "\n"
	}
	for release, next := range map[string]string{
		"%autorelease":           "%autorelease.1",
		"%autorelease.1":         "%autorelease.2",
		"%autorelease -p":        "%{autorelease -p}.1",
		"%{autorelease -p}.1":    "%{autorelease -p}.2",
		"%autorelease -b 3":      "%autorelease -b 4",
		"%autorelease -n -e 5":   "%{autorelease -n -e 5}.1",
		"%autorelease -p -e rc1": "%{autorelease -p -e rc1}.1",
	} {
		for upstream, want := range map[string]string{"": text("1.0", next), "1.1": text("1.1", release)} {
			got, err := run(t, files{"a.spec": text("1.0", release), "caasrel.yaml": "macroFiles: count\n", "count": "%_rpmautospec_release_number 1\n"}, upstream, Request{})
			if got["a.spec"] != want {
				t.Errorf("%s, upstream %q: got %q, %v", release, upstream, got, err)
			}
		}
	}
}
