package rpmbuild

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// state says whether a machine has something, from the best answer to the worst.
type state int

const (
	met state = iota
	// assumed is good enough to build with, but no proof that a package is there.
	assumed
	unknown
	unmet
)

type verdict struct {
	state state
	// reason is set for what is unmet.
	reason string
}

// machine answers what BuildRequires ask. It looks from within the sandbox, and so finds what the scripts will.
type machine struct {
	*build
	// err is the first failure of the sandbox itself.
	err error
}

// programOf has the packages that stand for one program, on whichever distribution.
var programOf = map[string]string{
	"gcc": "gcc", "gcc-c++": "g++", "gcc-gfortran": "gfortran", "clang": "clang", "binutils": "ld", "golang": "go", "golang-bin": "go", "go": "go",
	"go-toolset": "go", "compiler(go-compiler)": "go", "rust": "rustc", "cargo": "cargo", "nodejs": "node", "npm": "npm", "python3": "python3",
	"perl": "perl", "perl-interpreter": "perl", "ruby": "ruby", "make": "make", "cmake": "cmake", "meson": "meson", "ninja-build": "ninja",
	"autoconf": "autoconf", "automake": "automake", "libtool": "libtoolize", "bison": "bison", "flex": "flex", "m4": "m4", "gettext": "msgfmt",
	"pkgconfig": "pkg-config", "pkgconf-pkg-config": "pkg-config", "git": "git", "git-core": "git", "bash": "bash", "coreutils": "install",
	"findutils": "find", "diffutils": "diff", "gawk": "awk", "grep": "grep", "sed": "sed", "patch": "patch", "tar": "tar", "cpio": "cpio",
	"gzip": "gzip", "bzip2": "bzip2", "xz": "xz", "zstd": "zstd", "zip": "zip", "unzip": "unzip", "curl": "curl", "wget": "wget", "rsync": "rsync",
	"jq": "jq", "docker-ce-cli": "docker", "go-md2man": "go-md2man", "checkpolicy": "checkmodule", "doxygen": "doxygen",
}

// partOfCompiler has the packages that come with any C compiler, each with a test of it.
var partOfCompiler = map[string]string{
	"glibc-devel":     `echo '#include <gnu/libc-version.h>' | cc -E -`,
	"glibc-headers":   `echo '#include <gnu/libc-version.h>' | cc -E -`,
	"glibc-static":    `test -f "$(cc -print-file-name=libc.a)"`,
	"kernel-headers":  `echo '#include <linux/types.h>' | cc -E -`,
	"libstdc++-devel": `echo '#include <cstddef>' | c++ -xc++ -E -`,
}

var (
	// onlyMacros are asked for their macros, or for their part in rpmbuild. Vet stops at a macro that is not built in.
	onlyMacros = lazily(`^(systemd|systemd-units|udev|systemd-udev|sysuser-tools|rpm|rpm-build|redhat-rpm-config|.*-macros|rpm_macro\(.*\))$`)
	// development packages hold what a compiler reads. Nothing but their own name tells that they are there.
	development  = lazily(`-(devel|static|headers)(\(.*\))?$|^(cmake|crate|golang)\(`)
	isaSuffix    = lazily(`\(\w+-(32|64)\)$`)
	inBrackets   = lazily(`\([^)]*\)`)
	dottedNumber = lazily(`\d+(\.\d+)+`)
)

// ask runs a shell command with arguments, and returns what it printed and whether it succeeded.
func (m *machine) ask(ctx context.Context, command string, args ...string) (string, bool) {
	var output strings.Builder
	_, err := sandbox.Run(ctx, m.box.Policy, sandbox.Command{
		Path: process.Shell(), Args: append([]string{"sh", "-c", command, "sh"}, args...),
		Env: m.environment(), Dir: m.seenTop, Stdout: &output, Stderr: io.Discard,
	})
	if _, failed := errors.AsType[*sandbox.ExitError](err); !failed {
		m.err = cmp.Or(m.err, err)
	}
	m.err = cmp.Or(m.err, context.Cause(ctx))
	return strings.TrimSpace(output.String()), err == nil
}

func (m *machine) succeeds(ctx context.Context, command string, args ...string) bool {
	_, ok := m.ask(ctx, command, args...)
	return ok
}

func (m *machine) judge(ctx context.Context, d spec.Dependency) verdict {
	d.Name = isaSuffix().ReplaceAllString(d.Name, "")
	kind, module, _ := strings.Cut(strings.TrimSuffix(d.Name, ")"), "(")
	switch {
	case d.Name[0] == '(':
		return m.judgeRich(ctx, d)
	case onlyMacros().MatchString(d.Name), d.Name == "pkgconfig(systemd)", d.Name == "pkgconfig(udev)":
		return verdict{state: assumed}
	case path.IsAbs(d.Name):
		return m.judgeFile(ctx, d.Name)
	case kind == "pkgconfig" && module != "":
		return m.judgeVersion(ctx, d, "pkg-config does not find it", `pkg-config --modversion -- "$1"`, module)
	case kind == "python3dist" && !strings.Contains(module, "["):
		return m.judgeVersion(ctx, d, "python3 does not find it", `python3 -c 'import importlib.metadata as m, sys; print(m.version(sys.argv[1]))' "$1"`, module)
	case kind == "perl" && module != "":
		// Perl's versions are decimals, which rpm orders in another way.
		return m.judgeVersion(ctx, spec.Dependency{}, "perl does not find it", `perl -e 'require $ARGV[0]' -- "$1"`, strings.ReplaceAll(module, "::", "/")+".pm")
	case programOf[d.Name] != "":
		return m.judgeProgram(ctx, d, programOf[d.Name])
	case partOfCompiler[d.Name] != "" && m.succeeds(ctx, partOfCompiler[d.Name]):
		return verdict{state: assumed}
	}
	return m.judgePackage(ctx, d)
}

func (m *machine) judgeRich(ctx context.Context, d spec.Dependency) verdict {
	operator, operands := d.Operands()
	var verdicts []verdict
	for _, operand := range operands {
		verdicts = append(verdicts, m.judge(ctx, operand))
	}
	byState := func(a, b verdict) int { return cmp.Compare(a.state, b.state) }
	switch {
	case len(verdicts) == 0:
		return verdict{state: unknown}
	case operator == "or":
		return slices.MinFunc(verdicts, byState)
	case operator == "" || operator == "and" || operator == "with":
		return slices.MaxFunc(verdicts, byState)
	case operator == "if" && verdicts[1].state == met:
		return verdicts[0]
	}
	return verdict{state: unknown}
}

func (m *machine) judgeFile(ctx context.Context, name string) verdict {
	if m.succeeds(ctx, `test -e "$1"`, name) {
		return verdict{state: met}
	}
	// A toolchain works wherever it is installed.
	if strings.HasSuffix(path.Dir(name), "bin") && m.succeeds(ctx, `command -v -- "$1"`, path.Base(name)) {
		return verdict{state: assumed}
	}
	return verdict{unmet, "the scripts would not find this file"}
}

// judgeVersion runs a command that prints a version, and fails if the thing is missing.
func (m *machine) judgeVersion(ctx context.Context, d spec.Dependency, missing, command, argument string) verdict {
	version, found := m.ask(ctx, command, argument)
	if !found {
		return verdict{unmet, missing}
	}
	return judgeUpstream(d, version)
}

// judgeUpstream goes by the upstream version alone, since an epoch and a release belong to a package.
func judgeUpstream(d spec.Dependency, version string) verdict {
	d.Version = rpmver.Parse(d.Version).Version
	switch {
	case d.Version != "" && version == "":
		return verdict{state: assumed}
	case d.Accepts(rpmver.EVR{Version: version}):
		return verdict{state: met}
	}
	return verdict{unmet, "it has version " + version}
}

func (m *machine) judgeProgram(ctx context.Context, d spec.Dependency, program string) verdict {
	if !m.succeeds(ctx, `command -v -- "$1"`, program) {
		return verdict{unmet, program + " is not on PATH"}
	}
	// The version of these says nothing of the package's.
	if d.Version == "" || program == "perl" || program == "awk" || program == "pkg-config" {
		return judgeUpstream(d, "")
	}
	option := "--version"
	if program == "go" {
		option = "version"
	}
	output, _ := m.ask(ctx, `"$1" "$2"`, program, option)
	line, _, _ := strings.Cut(output, "\n")
	return judgeUpstream(d, dottedNumber().FindString(inBrackets().ReplaceAllString(line, "")))
}

// judgePackage asks the machine's RPM database, if that is what the machine was installed with.
func (m *machine) judgePackage(ctx context.Context, d spec.Dependency) verdict {
	isDevelopment := development().MatchString(d.Name)
	provided, _ := m.ask(ctx, `rpm -q --qf '[%{=RELEASE} %{PROVIDENAME} %{PROVIDEVERSION}\n]' --whatprovides -- "$1"`, d.Name)
	refusal := ""
	for line := range strings.Lines(provided) {
		words := append(strings.Fields(line), "", "", "")
		release, name, version := words[0], words[1], words[2]
		installedFor, wanted := distributionIn(release).Name, m.distribution().Name
		switch {
		case name != d.Name:
		case version != "" && !d.Accepts(rpmver.Parse(version)):
			refusal = "it has version " + version
		case isDevelopment && installedFor != "" && wanted != "" && installedFor != wanted:
			refusal = "it has that of " + installedFor + ", and the package is for " + wanted
		default:
			return verdict{state: met}
		}
	}
	switch {
	case refusal != "":
		return verdict{unmet, refusal}
	case isDevelopment:
		return verdict{unmet, "no installed RPM provides it, so nothing vouches for its headers and libraries"}
	case m.succeeds(ctx, `command -v -- "$1"`, d.Name):
		return verdict{state: assumed}
	case !strings.Contains(d.Name, "%") && m.succeeds(ctx, "rpm -q rpm"):
		return verdict{unmet, "no installed RPM provides it"}
	}
	return verdict{state: unknown}
}
