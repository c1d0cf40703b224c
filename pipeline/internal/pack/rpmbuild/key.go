package rpmbuild

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/sbom"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/read"
)

// shapingMacros change the result without showing in the expanded spec.
var shapingMacros = []string{
	"_binary_payload", "buildroot", "_buildshell", "buildsubdir", "_docdir", "_licensedir", "_docdir_fmt", "_isa", "_fixperms",
	"_default_patch_fuzz", "_unpackaged_files_terminate_build", "_missing_doc_files_terminate_build",
	"__requires_exclude", "__provides_exclude", "__requires_exclude_from", "__provides_exclude_from",
	"_binaries_in_noarch_packages_terminate_build",
}

// systemDirs are named by scripts all the time, as text or to run programs.
var systemDirs = []string{"bin", "dev", "etc", "lib", "lib64", "proc", "run", "sbin", "sys", "usr"}

// cacheKey covers the expanded spec, its sources, the toolchain, and the
// variables that its scripts name. A spec whose scripts reach for other files on this
// machine, or for the network, is built every time.
func cacheKey(req Request) (key store.Key, cacheable bool) {
	text := read.ScriptText(req.Spec)
	if regexp.MustCompile(`(?m)^[^#]*?\b(curl|wget|docker|podman|buildah|skopeo|git (clone|fetch))\s|\$\{?HOME\b|\s~/`).MatchString(text) {
		return "", false
	}
	for _, m := range regexp.MustCompile(`(?:^|[\s"'=<:])(/[\w.+@-]+(?:/[\w.+@-]*)*)`).FindAllStringSubmatch(text, -1) {
		top, _, _ := strings.Cut(m[1][1:], "/")
		if _, err := os.Lstat(m[1]); err == nil && !slices.Contains(systemDirs, top) && strings.Count(m[1], "/") > 1 {
			return "", false
		}
	}
	settings := map[string]string{}
	for _, m := range regexp.MustCompile(`\$\{?(\w+)`).FindAllStringSubmatch(text, -1) {
		settings["$"+m[1]] = process.Getenv(req.Env, m[1])
	}
	addToolchain(settings, text, req.Env)
	for _, name := range shapingMacros {
		settings[name] = req.Spec.Macro(name)
	}
	parsed := *req.Spec
	// Where the workspace lies shapes nothing.
	parsed.Path = ""
	parsed.Includes = nil
	req.Spec = &parsed
	return store.KeyOf("rpmbuild", sbom.Edition, req, settings, req.Spec.ExternalMacros(), compressesManuals(req.Spec), generatorsOff(req.Spec)), true
}

// addToolchain enters what a compiler reads unasked: its own file, its usual
// variables, and those that passEnv lets through.
func addToolchain(settings map[string]string, text string, env []string) {
	if !regexp.MustCompile(`\b(make|cmake|ninja|go|gcc|cc|g\+\+|clang|cargo|configure)\b`).MatchString(text) {
		return
	}
	for _, name := range []string{"go", "cc", "gcc", "g++", "clang", "ld", "rustc"} {
		program, _ := exec.LookPath(name)
		if info, err := os.Stat(program); err == nil {
			settings[name] = fmt.Sprint(info.Size(), info.ModTime().Unix())
		}
	}
	usual := regexp.MustCompile(`^(GO[A-Z0-9]+|CGO_\w+|CC|CXX|\w*FLAGS)$`)
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); usual.MatchString(name) && name != "MAKEFLAGS" && name != "MFLAGS" || process.IsSecretName(name) {
			settings["$"+name] = value
		}
	}
}
