package rpmbuild

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// optionalGenerators are off in a source RPM, unless they gave its packages a dependency.
var optionalGenerators = []string{"cmake", "desktop", "font", "metainfo", "ocaml", "perl", "perllib", "pkgconfig", "python", "pythondist", "rpm_macro", "sysusers"}

// shapingMacros change the result without showing in the expanded spec.
var shapingMacros = []string{
	"_binary_payload", "buildroot", "_buildshell", "buildsubdir", "_docdir", "_licensedir", "_docdir_fmt", "_isa", "_fixperms",
	"_default_patch_fuzz", "_unpackaged_files_terminate_build", "_missing_doc_files_terminate_build",
	"__requires_exclude", "__provides_exclude", "__requires_exclude_from", "__provides_exclude_from",
	"_binaries_in_noarch_packages_terminate_build",
}

// changedMacros are like shapingMacros, but are written only if they were changed, since rpm has its own.
var changedMacros = append([]string{
	"_buildhost", "_changelog_trimtime", "_changelog_trimage", "_source_payload", "__docdir_path", "__patch", "_default_patch_flags",
	"__check_files", "_duplicate_files_terminate_build", "_empty_manifest_terminate_build", "___build_shell", "___build_args",
}, spec.TagMacros()...)

// hostMacros are the build host's to set, or are tags.
var hostMacros = []string{"buildroot", "buildsubdir", "_isa", "name", "version", "release", "license"}

// settings returns the definitions that make rpmbuild pack as caasrel does, on any distribution.
func (req SourceRequest) settings(s *spec.Spec) ([]string, error) {
	values := map[string]string{
		"debug_package": "", "_build_id_links": "none", "__spec_install_post": req.installPost(s), "_buildshell": "/bin/bash",
		"_unpackaged_files_terminate_build": "0", "_missing_doc_files_terminate_build": "0",
	}
	req.setGenerators(s, values)
	late, err := req.lateMacros(s)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(shapingMacros, generatorsOff(s), late, []string{"optflags", "_use_internal_dependency_generator"}) {
		if s.Defines(name) && !slices.Contains(hostMacros, name) {
			values[name] = redact.WithoutSecrets(s.Macro(name))
		}
	}
	for _, name := range changedMacros {
		if s.Redefines(name) {
			values[name] = redact.WithoutSecrets(s.Macro(name))
		}
	}
	if slices.ContainsFunc([]string{"_prefix", "_datadir", "_mandir", "_infodir", "_javadocdir"}, s.Redefines) {
		values["__docdir_path"] = s.Macro("__docdir_path")
	}
	lines := []string{"%undefine _auto_set_build_flags"}
	quote := strings.NewReplacer("%", "%%", `\`, `\\`, "\n", "\\\n")
	for _, name := range slices.Sorted(maps.Keys(values)) {
		body := cmp.Or(quote.Replace(values[name]), "%{nil}")
		if name == "__spec_install_post" {
			body = hostFolders(s).Replace(body)
		}
		lines = append(lines, "%define "+name+" "+body)
	}
	for _, step := range read.StepNames {
		frame, err := frameOf(s, step)
		if err != nil {
			return nil, err
		}
		if frame.before != "" {
			lines = append(lines, "%define __spec_"+step+"_pre %{___build_pre}\\\n"+hostFolders(s).Replace(quote.Replace(frame.before)))
		}
		if frame.after != "" {
			lines = append(lines, "%define __spec_"+step+"_post "+hostFolders(s).Replace(quote.Replace(frame.after)))
		}
	}
	return lines, nil
}

// installPost returns the commands that follow %install.
func (req SourceRequest) installPost(s *spec.Spec) string {
	var commands []string
	if compressesManuals(s) {
		commands = append(commands, "bash /usr/lib/rpm/brp-compress")
	}
	if slices.Contains(req.AfterInstall, libtoolStep) {
		commands = append(commands, libtoolCommand)
	}
	if slices.Contains(req.AfterInstall, ownStep) {
		commands = append(commands, redact.WithoutSecrets(ownCommands(s)))
	}
	return strings.Join(commands, "\n")
}

// setGenerators leaves on only those that caasrel's packages show, for the files that caasrel gave them.
func (req SourceRequest) setGenerators(s *spec.Spec, values map[string]string) {
	for _, name := range optionalGenerators {
		for _, word := range relationWords {
			if macro := "__" + name + "_" + word; !slices.Contains(req.AfterInstall, name) || isOff(s, macro) {
				values[macro] = ""
			}
		}
	}
	for _, kind := range fileKinds {
		if slices.Contains(req.AfterInstall, kind.name) {
			excluded := "__" + kind.name + "_exclude_path"
			values["__"+kind.name+"_path"] = kind.pathPattern(s)
			values[excluded] = s.Macro(excluded)
		}
	}
}

var macroUse = regexp.MustCompile(`%\{[!?]*(\w+)[}:]|%(_\w+)`)

// largestList bounds the files in which lateMacros looks.
const largestList = 64 << 10

// lateMacros returns the macros that a file named with -f may use. rpm expands
// that file after the build, so they are sought in all that it may come from.
func (req SourceRequest) lateMacros(s *spec.Spec) (names []string, err error) {
	readsFile := func(l spec.SectionLine) bool { return l.Heading && strings.Contains(l.Text, " -f") }
	if !slices.ContainsFunc(s.Lines, readsFile) {
		return nil, nil
	}
	texts := []string{read.ScriptText(s)}
	for _, in := range slices.Concat(req.Sources, req.Folder) {
		if !in.Mode.IsRegular() || in.File.Size > largestList || strings.HasSuffix(in.Name, ".spec") {
			continue
		}
		data, err := in.File.Bytes()
		if err != nil {
			return nil, err
		}
		texts = append(texts, string(data))
	}
	for _, m := range macroUse.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		name := m[1] + m[2]
		if value := s.Macro(name); value != "" && !strings.Contains(value, rpmscript.TopDir) {
			names = append(names, name)
		}
	}
	return names, nil
}
