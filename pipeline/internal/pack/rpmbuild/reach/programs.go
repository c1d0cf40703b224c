package reach

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// textCommands read no file, whatever their arguments.
var textCommands = strings.Fields(": true false echo printf exit break continue umask pwd popd basename dirname tr seq sleep")

// fileCommands read only the files that their arguments name, unless they get one of
// the options listed here. With those they start a program, or take names from a file.
var fileCommands = map[string]string{
	"cat": "", "chmod": "", "cmp": "", "cp": "", "cut": "", "diff": "", "grep": "", "head": "", "mkdir": "", "mv": "",
	"rm": "", "rmdir": "", "tail": "", "tee": "", "touch": "", "truncate": "", "uniq": "", "base64": "", "paste": "",
	"gzip": "", "gunzip": "", "zcat": "", "bzip2": "", "lzip": "", "xz": "--files", "zstd": "--filelist", "unzip": "-:",
	"test": "", "[": "", "cd": "", "pushd": "", "ls": "-l -g -n -o -i -t", "patch": "-g --get -e --ed", "ln": "", "sed": "",
	"install": "-s --strip", "sort": "-R --random --files0 --compress", "wc": "--files0",
	"md5sum": "-c --check", "sha1sum": "-c --check", "sha256sum": "-c --check", "sha512sum": "-c --check",
	"tar":  "-T -I -P -F --files-from --use --to-command --absolute --checkpoint --info-script --new-volume --rsh --rmt",
	"find": "",
}

// Steers reports whether a variable changes what the shell or a known program does, although no script names it.
func Steers(name string) bool {
	for _, prefix := range []string{"BASH", "LD_", "DYLD_", "XZ_", "ZSTD_", "PATCH_", "GREP_", "UNZIP", "TAR_"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return slices.Contains([]string{
		"SHELLOPTS", "GLOBIGNORE", "POSIXLY_CORRECT", "GZIP", "BZIP", "BZIP2", "TAPE", "QUOTING_STYLE", "VERSION_CONTROL", "SIMPLE_BACKUP_SUFFIX",
	}, name)
}

func (w *walker) run(args []string) {
	if len(args) == 0 {
		return
	}
	name := args[0]
	if dir, file := path.Split(name); dir == "/bin/" || dir == "/usr/bin/" {
		name = file
	}
	refused, readsFiles := fileCommands[name]
	switch {
	case name == "set" && len(args) > 1 && !slices.ContainsFunc(args[1:], isNoPlainSetting):
	case name == "printf" && (slices.Contains(args, "-v") || strings.Contains(strings.Join(args, " "), "%(")):
		w.doubt("printf sets a variable, or tells the time")
	case slices.Contains(textCommands, name):
	case !readsFiles:
		w.doubt("the scripts run %s", shown(name))
	case hasOption(name, args[1:], strings.Fields(refused)):
		w.doubt("%s has an option with which it may read any file", name)
	default:
		w.Programs[args[0]] = true
		w.fileCommand(name, args[1:])
	}
}

func isNoPlainSetting(arg string) bool {
	return arg != "pipefail" && (len(arg) < 2 || strings.Trim(arg[:1], "+-") != "" || strings.Trim(arg[1:], "euvxo") != "")
}

// hasOption finds a letter in a group, and a long option by any abbreviation.
func hasOption(program string, args, options []string) bool {
	for i, arg := range args {
		if program == "tar" && i == 0 && !strings.HasPrefix(arg, "-") {
			arg = "-" + arg
		}
		name, _, _ := strings.Cut(arg, "=")
		for _, option := range options {
			switch {
			case strings.HasPrefix(option, "--"):
				if strings.HasPrefix(name, option) || len(name) > 2 && strings.HasPrefix(option, name) {
					return true
				}
			case strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, option[1:]):
				return true
			}
		}
	}
	return false
}

func (w *walker) fileCommand(name string, args []string) {
	switch name {
	case "sed":
		w.sed(args)
	case "find":
		w.find(args)
	case "ln":
		w.link(args)
	case "mkdir", "rm", "rmdir", "chmod", "touch":
		w.names(args...)
	case "cp", "install":
		w.copy(name, args)
	case "cd", "pushd":
		if !slices.ContainsFunc(args, func(arg string) bool { return arg == "-" || !isOption(arg) }) {
			w.doubt("%s names no folder", name)
		}
		w.reads(args...)
	case "test", "[":
		w.test(args)
	default:
		extracts := name == "tar" && hasOption(name, args, []string{"-x", "--extract", "--get"})
		w.Unpacks = w.Unpacks || extracts || name == "unzip" || name == "patch"
		w.reads(args...)
	}
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

// pathIn returns the part of an argument that may be a path, as in -t/usr or --file=/usr.
func pathIn(arg string) string {
	if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "--") {
		return value
	}
	if i := strings.IndexAny(arg, "/.~\x00"); i >= 0 && isOption(arg) {
		return arg[i:]
	}
	return arg
}

// names takes arguments that may be paths.
func (w *walker) names(args ...string) {
	for _, arg := range args {
		name := pathIn(arg)
		if !Inside(name) && !slices.Contains([]string{"/dev/null", "/dev/zero", "/dev/stdin", "/dev/stdout", "/dev/stderr"}, name) {
			w.doubt("the scripts name %s", shown(name))
		}
	}
}

// reads takes arguments that may be files whose content is read.
func (w *walker) reads(args ...string) {
	w.names(args...)
	if w.Strays && len(args) > 0 {
		w.doubt("the scripts read a file after making a link that may lead out of the build's folder")
	}
	if !slices.ContainsFunc(args, func(arg string) bool { return w.mayBeInRoot(pathIn(arg)) }) {
		return
	}
	w.ReadsRoot = true
	if w.Links {
		w.doubt("the scripts read the build root, where a link may lead out of it")
	}
}

func (w *walker) mayBeInRoot(name string) bool {
	name = path.Clean(name) + "/"
	return strings.HasPrefix(name, w.root+"/") || path.IsAbs(name) && strings.HasPrefix(w.root, name)
}

func (w *walker) copy(program string, args []string) {
	w.names(args...)
	target := len(args) - 1
	if i := slices.Index(args, "-t"); i >= 0 {
		target = i + 1
	} else if hasOption(program, args, []string{"-t", "--target-directory"}) {
		target = -1
	}
	if program == "install" && slices.Contains(args, "-d") {
		return
	}
	for i, arg := range args {
		if i != target {
			w.reads(arg)
		}
	}
}

// link lets a symbolic link have any target, which is meant for the installed system, until something may read through it.
func (w *walker) link(args []string) {
	operands := slices.DeleteFunc(slices.Clone(args), isOption)
	plain := hasOption("ln", args, []string{"-s", "--symbolic"}) && !hasOption("ln", args, []string{"-t", "--target-directory"})
	if !plain || len(operands) != 2 {
		w.reads(args...)
		return
	}
	w.names(operands[1])
	if !Inside(operands[0]) {
		w.Links = true
		w.Strays = w.Strays || !strings.HasPrefix(operands[1], w.root+"/")
	}
}

// test lets any two texts be compared.
func (w *walker) test(args []string) {
	if slices.Contains(args, "-v") || slices.Contains(args, "-R") {
		w.doubt("test asks for a variable by its name")
	}
	ofText := []string{"-n", "-z", "-a", "-o", "-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
	if slices.ContainsFunc(args, func(arg string) bool { return isOption(arg) && !slices.Contains(ofText, arg) }) {
		w.reads(args...)
	}
}

var findsByMachine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^-([acm](time|min)|[ac]?newer.*|used|user|group|[ug]id|no(user|group)|files0-from|f?ls|ok.*|inum|fstype)$`)
})

func (w *walker) find(args []string) {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if findsByMachine().MatchString(arg) {
			w.doubt("find has %s", arg)
		}
		if arg != "-exec" && arg != "-execdir" {
			w.reads(arg)
			continue
		}
		end := slices.IndexFunc(args, func(arg string) bool { return arg == ";" || arg == "+" })
		if end < 0 {
			end = len(args)
		}
		w.run(args[:end])
		args = args[end:]
	}
}

func (w *walker) sed(args []string) {
	var scripts, files []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-e" && i+1 < len(args):
			i++
			scripts = append(scripts, args[i])
		case !isOption(arg):
			files = append(files, arg)
		case strings.Trim(arg, "-nErsz") != "" && !strings.HasPrefix(strings.TrimLeft(arg, "-nErsz"), "i"):
			w.doubt("sed has the option %s", shown(arg))
		}
	}
	if len(scripts) == 0 && len(files) > 0 {
		scripts = files[:1]
		files = files[1:]
	}
	for _, script := range scripts {
		if !onlyEdits(script) {
			w.doubt("a sed script may read a file or run a command")
		}
	}
	w.reads(files...)
}

// sedEdit matches one command that only changes, adds or drops lines.
var sedEdit = sync.OnceValue(func() *regexp.Regexp {
	const address = `(?:\d+|\$|/(?:[^/\\\n]|\\.)*/)`
	commands := []string{`[dpq]`, `[aic][^\n]*`}
	for _, mark := range "/|#,@!:;%+~=" {
		field := `(?:[^` + string(mark) + `\\\n]|\\.)*[` + string(mark) + `]`
		commands = append(commands, `[sy][`+string(mark)+`]`+field+field+`[gpIi\d]*`)
	}
	return regexp.MustCompile(`^\s*(?:` + address + `(?:,` + address + `)?\s*!?\s*)?(?:` + strings.Join(commands, "|") + `) *(?:[;\n]|$)`)
})

func onlyEdits(script string) bool {
	for strings.TrimSpace(script) != "" {
		command := sedEdit().FindString(script)
		if command == "" || strings.Contains(command, computed) {
			return false
		}
		script = script[len(command):]
	}
	return true
}
