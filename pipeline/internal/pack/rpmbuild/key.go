package rpmbuild

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec"
)

// cachedBuild is a result as the cache has it.
type cachedBuild struct {
	Result
	// Late are the lines with macros in the files named with -f. Only a run shows them, so
	// they cannot be in the key. Expanded sums up what they came to.
	Late     []string `json:",omitempty"`
	Expanded store.Key
}

// isCacheable reports whether all that a run can read is known. The machine's libraries and headers
// are known only roughly, so a spec that compiles is left to its compiler's cache.
func (req Request) isCacheable() bool {
	return !req.Sandbox.Off && !req.Sandbox.Network && !read.Compiles(req.Spec)
}

// key sums up all that the sandbox lets a run read.
func (req Request) key(environment sbom.Environment) store.Key {
	macros := map[string]string{}
	for _, name := range read.PackingMacros() {
		if req.Spec.Defines(name) {
			macros[name] = req.Spec.Macro(name)
		} else if req.Spec.Undefines(name) {
			macros["%undefine "+name] = ""
		}
	}
	for _, kind := range fileKinds {
		macros["path of "+kind.name] = kind.pathPattern(req.Spec)
	}
	parsed := *req.Spec
	// Where the workspace lies shapes nothing.
	parsed.Path = ""
	parsed.Includes = nil
	req.Spec = &parsed
	return store.KeyOf("sandboxed run", sbom.SchemaVersion, req, macros, buildNeeds(req.Spec), req.distribution(),
		req.passed(), environment, req.Sandbox.MachineStamp())
}

// buildNeeds returns the lines that say what the machine must have. A spec's JSON leaves them out.
func buildNeeds(s *spec.Spec) (lines []string) {
	for _, l := range s.Lines {
		if l.Section == "generate_buildrequires" || l.Section == "package" && buildTag().MatchString(l.Text) {
			lines = append(lines, l.Text)
		}
	}
	return lines
}

// lateFiles returns the files that are named with -f.
func (b *build) lateFiles() (names []string) {
	for _, pkg := range b.Spec.Packages {
		if pkg.Files != nil {
			names = append(names, pkg.Files.Lists...)
		}
		for _, script := range pkg.Scriptlets {
			names = append(names, script.File)
		}
		for _, trigger := range pkg.Triggers {
			names = append(names, trigger.File)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// getCached returns an earlier run's entry, if that still holds.
func getCached(cache *store.Store, key store.Key, s *spec.Spec) (entry cachedBuild, ok bool) {
	ok = cache.GetResult(key, &entry) && entry.Expanded == expansionOf(s, entry.Late) && entry.intact(cache)
	return entry, ok
}

// fromCache returns the result of an earlier run, if one may stand for this run.
func (req Request) fromCache(cache *store.Store, key store.Key) (Result, bool) {
	if req.Rebuild {
		return Result{}, false
	}
	if req.isCacheable() {
		entry, ok := getCached(cache, key, req.Spec)
		return entry.Result, ok
	}
	return req.fromRelease(cache, key)
}

// toCache caches a result, or else readies it for KeepFor.
func (b *build) toCache(key store.Key, result Result) Result {
	entry := cachedBuild{Result: result}
	for _, name := range b.lateFiles() {
		path, err := b.confine(b.inBuildDir(name))
		if err != nil {
			return result
		}
		text, _ := textfile.Read(path) // A run that packs nothing needs none.
		for line := range strings.Lines(text) {
			if strings.Contains(line, "%") {
				entry.Late = append(entry.Late, strings.TrimSuffix(line, "\n"))
			}
		}
	}
	entry.Expanded = expansionOf(b.Spec, entry.Late)
	if !b.isCacheable() {
		return entry.uncachedResult(key)
	}
	b.cache.PutResult(key, entry)
	return result
}

func expansionOf(s *spec.Spec, lines []string) store.Key {
	var texts []string
	for _, line := range lines {
		expanded, err := s.Expand(line, problem.Pos{File: s.Path})
		texts = append(texts, fmt.Sprint(expanded.Text, err == nil))
	}
	return store.KeyOf("late macros", texts)
}
