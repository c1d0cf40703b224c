package rpmbuild

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild/reach"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// shapingMacros change the result without showing in the expanded spec.
var shapingMacros = []string{
	"_binary_payload", "buildroot", "_buildshell", "buildsubdir", "_docdir", "_licensedir", "_docdir_fmt", "_isa", "_fixperms",
	"_default_patch_fuzz", "_unpackaged_files_terminate_build", "_missing_doc_files_terminate_build",
	"__requires_exclude", "__provides_exclude", "__requires_exclude_from", "__provides_exclude_from",
	"_binaries_in_noarch_packages_terminate_build",
}

// cachedBuild is a result as the cache has it.
type cachedBuild struct {
	Result
	// Late are the lines with macros in the files named with -f. Only a run shows them, so
	// they cannot be in the key. Expanded sums up what they came to.
	Late     []string `json:",omitempty"`
	Expanded store.Key
}

// knownInputs are all that a spec's run reads.
type knownInputs struct {
	reach.Reach
	key store.Key
}

// inputsOf returns nil unless a run is sure to read only its sources, its macros and
// some variables. Any other spec is built every time.
func inputsOf(req Request) *knownInputs {
	b := &build{Request: req, top: rpmscript.TopDir}
	scripts, err := b.scripts()
	if err != nil || !b.givenOnlyItsOwn() {
		return nil
	}
	env := b.environment()
	known := &knownInputs{Reach: reach.Of(scripts, env, b.root())}
	if known.Doubt != "" || known.Strays && takesDocuments(req.Spec) {
		return nil
	}
	settings := map[string]string{}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); reach.Steers(name) {
			settings["$"+name] = value
		}
	}
	known.Programs["gzip"] = true // It compresses manual pages.
	for program := range known.Programs {
		settings["program "+program] = stampOf(program, process.Getenv(env, "PATH"))
	}
	for _, name := range shapingMacros {
		settings[name] = req.Spec.Macro(name)
	}
	parsed := *req.Spec
	// Where the workspace lies shapes nothing.
	parsed.Path = ""
	parsed.Includes = nil
	req.Spec = &parsed
	known.key = store.KeyOf("spec run", sbom.SchemaVersion, req, settings, known.Variables, compressesManuals(req.Spec), generatorsOff(req.Spec))
	return known
}

// takesDocuments reports whether %files may copy from the folder that the scripts ran in.
func takesDocuments(s *spec.Spec) bool {
	return slices.ContainsFunc(s.Lines, func(l spec.SectionLine) bool {
		return l.Section == "files" && (strings.Contains(l.Text, "%doc") || strings.Contains(l.Text, "%license") || l.Heading && strings.Contains(l.Text, "-f"))
	})
}

// scripts returns the steps as the shell gets them.
func (b *build) scripts() (scripts []string, err error) {
	for _, name := range read.StepNames {
		step := b.Spec.Steps[name]
		if step == nil {
			continue
		}
		body := step.Body()
		if name == "prep" {
			body, err = b.prepScript(step)
			if err != nil {
				return nil, err
			}
		}
		scripts = append(scripts, body)
	}
	return scripts, nil
}

// givenOnlyItsOwn is false if something besides a script leads out of the build's folder.
func (b *build) givenOnlyItsOwn() bool {
	if !slices.Contains([]string{"", "/bin/sh", "/bin/bash", "/usr/bin/sh", "/usr/bin/bash"}, b.Spec.Macro("_buildshell")) {
		return false
	}
	for _, inputs := range [][]Input{b.Sources, b.Folder} {
		if slices.ContainsFunc(inputs, func(in Input) bool { return in.Link != "" && leadsOut(in.Name, in.Link) }) {
			return false
		}
	}
	return !slices.ContainsFunc(append(b.readAfterwards(), b.Spec.Macro("buildsubdir")), func(name string) bool { return !reach.Inside(name) })
}

// leadsOut reports whether the link at a relative path leaves the folder that the path starts from.
func leadsOut(name, target string) bool {
	return filepath.IsAbs(target) || !filepath.IsLocal(filepath.Join(filepath.Dir(name), target))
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

// readAfterwards returns the files that are read by name, once the scripts have run.
func (b *build) readAfterwards() []string {
	names := b.lateFiles()
	for _, want := range b.Keep {
		names = append(names, want.Text)
	}
	return names
}

// stampOf tells one installed program from another.
func stampOf(program, searchPath string) string {
	dirs := filepath.SplitList(searchPath)
	if filepath.IsAbs(program) {
		dirs = []string{"/"}
	}
	for _, dir := range dirs {
		if info, err := os.Stat(filepath.Join(dir, program)); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
	}
	return ""
}

// getCached returns an earlier run's result, if that still holds.
func (known *knownInputs) getCached(cache *store.Store, s *spec.Spec) (Result, bool) {
	var entry cachedBuild
	ok := cache.GetResult(known.key, &entry) && entry.Expanded == expansionOf(s, entry.Late) && entry.intact(cache)
	return entry.Result, ok
}

// putCached keeps a result, unless the run has shown a way out of the build's folder.
func (b *build) putCached(result Result) {
	if b.known == nil || slices.ContainsFunc(b.readAfterwards(), func(name string) bool { return b.leaves(b.inBuildDir(name)) }) {
		return
	}
	entry := cachedBuild{Result: result}
	for _, name := range b.lateFiles() {
		text, _ := textfile.Read(b.inBuildDir(name)) // A run that packs nothing needs none.
		for line := range strings.Lines(text) {
			if strings.Contains(line, "%") {
				entry.Late = append(entry.Late, strings.TrimSuffix(line, "\n"))
			}
		}
	}
	entry.Expanded = expansionOf(b.Spec, entry.Late)
	b.cache.PutResult(b.known.key, entry)
}

func expansionOf(s *spec.Spec, lines []string) store.Key {
	var texts []string
	for _, line := range lines {
		expanded, err := s.Expand(line, problem.Pos{File: s.Path})
		texts = append(texts, fmt.Sprint(expanded.Text, err == nil))
	}
	return store.KeyOf("late macros", texts)
}
