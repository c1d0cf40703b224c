package advisory

import (
	"regexp"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"
)

// verdict is what one record says of one package that it may affect.
type verdict struct {
	fixed    string
	severity severity
	// doubt says why it cannot be told whether the package is affected. It is empty if it is.
	doubt string
}

// judge returns false if the record does not affect the package.
func (r *record) judge(t *target) (v verdict, concerned bool) {
	name, entries := r.entriesFor(t)
	order := &ordering{kind: t.kind}
	hit := false
	for _, a := range entries {
		version := t.versionAs(name)
		if t.kind == packageurl.TypeRPM {
			if r.isForOtherStream(a, t) {
				continue
			}
			if name != t.Name {
				version = withSourceEpoch(version, a.fixes())
			}
		}
		included, fixed, err := a.includes(t.kind, version)
		if err != nil && !hit {
			v.doubt = err.Error()
		}
		if included {
			hit, v.doubt = true, ""
			v.fixed = order.later(v.fixed, fixed)
		}
		if included || err != nil {
			v.severity = worse(v.severity, r.severityOf(a))
		}
	}
	return v, hit || v.doubt != ""
}

// entriesFor returns the entries under the most exact of a package's names that the record has.
func (r *record) entriesFor(t *target) (name string, entries []affected) {
	for _, name := range t.names() {
		for _, a := range r.Affected {
			if a.Package.Name == name && t.system.isWithin(a.Package.Ecosystem) {
				entries = append(entries, a)
			}
		}
		if len(entries) > 0 {
			return name, entries
		}
	}
	return "", nil
}

var modularRelease = regexp.MustCompile(`\.module[+_]`)

// isForOtherStream keeps a fix for nodejs:20 from counting against nodejs:18, or against the nodejs of no module.
// The format has no field for the stream, so the distributions name it in the summary.
func (r *record) isForOtherStream(a affected, t *target) bool {
	fixes := a.fixes()
	if len(fixes) > 0 && slices.ContainsFunc(fixes, modularRelease.MatchString) != modularRelease.MatchString(t.Version) {
		return true
	}
	module, rest, _ := strings.Cut(t.module, ":")
	stream, _, _ := strings.Cut(rest, ":")
	other := false
	for _, word := range strings.Fields(r.Summary) {
		if named, found := strings.CutPrefix(strings.Trim(word, ",.()"), module+":"); found && module != "" && named != "" {
			if named == stream {
				return false
			}
			other = true
		}
	}
	return other
}

// withSourceEpoch corrects a source RPM's epoch, which an SBOM can only take from the binary RPM: perl-Errno has
// none, and perl has 4. No epoch is raised between two releases of one upstream version, so such a fix has the right one.
func withSourceEpoch(version string, fixes []string) string {
	_, rest := cutEpoch(version)
	upstream, _, _ := strings.Cut(rest, "-")
	for _, fixed := range fixes {
		if epoch, fixedRest := cutEpoch(fixed); strings.HasPrefix(fixedRest, upstream+"-") {
			return epoch + ":" + rest
		}
	}
	return version
}

func cutEpoch(version string) (epoch, rest string) {
	if epoch, rest, found := strings.Cut(version, ":"); found {
		return epoch, rest
	}
	return "0", version
}
