package rpmbuild

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/getopt"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// prepCommand returns the command that a word such as patch3 stands for, or "".
func prepCommand(word string) string {
	if strings.TrimRight(word, "0123456789") == "patch" {
		return "patch"
	}
	if rpmscript.PrepOptions[word] != "" {
		return word
	}
	return ""
}

type options []getopt.Option

func (o options) has(letter byte) bool { return len(o.all(letter)) > 0 }

func (o options) all(letter byte) (values []string) {
	for _, option := range o {
		if option.Letter == letter {
			values = append(values, option.Value)
		}
	}
	return values
}

func (o options) last(letter byte) string {
	values := o.all(letter)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// prepScript turns %setup, %patch and their automatic forms into shell.
func (b *build) prepScript(step *spec.Script) (string, error) {
	var script []string
	for _, l := range step.Lines {
		words := getopt.SplitWords(l.Text)
		if len(words) == 0 || !strings.HasPrefix(words[0], "%") || prepCommand(words[0][1:]) == "" {
			script = append(script, l.Text)
			continue
		}
		command := prepCommand(words[0][1:])
		opts, operands, err := getopt.Parse(command, rpmscript.PrepOptions[command], words[1:])
		if number := words[0][1+len(command):]; number != "" {
			operands = append(operands, number)
		}
		var lines []string
		if err == nil {
			lines, err = b.translate(command, opts, operands)
		}
		if err != nil {
			return "", problem.Locate(err, l.Pos)
		}
		script = append(script, lines...)
	}
	return strings.Join(script, "\n"), nil
}

func (b *build) translate(command string, opts options, numbers []string) ([]string, error) {
	switch command {
	case "setup":
		return b.setup(opts)
	case "patch":
		numbers = append(opts.all('P'), numbers...)
		if len(numbers) == 0 {
			numbers = []string{"0"}
		}
		return b.patch(opts, numbers)
	}
	var lines []string
	if command == "autosetup" {
		var err error
		lines, err = b.setup(opts)
		if err != nil || opts.has('N') {
			return lines, err
		}
		strip := opts.last('p')
		if strings.HasPrefix(opts.last('S'), "git") {
			strip = cmp.Or(strip, "1")
		}
		opts = options{{Letter: 'p', Value: strip}}
	}
	if len(numbers) == 0 {
		low, _ := strconv.Atoi(opts.last('m'))
		high, err := strconv.Atoi(opts.last('M'))
		bounded := err == nil
		for _, p := range b.Spec.Patches {
			if p.Number >= low && (!bounded || p.Number <= high) {
				numbers = append(numbers, strconv.Itoa(p.Number))
			}
		}
	}
	// Unlike %patch, these leave -p to the patch program's default.
	patches, err := b.patch(options{{Letter: 'p', Value: opts.last('p')}}, numbers)
	return append(lines, patches...), err
}

func numbered(kind string, list []spec.Source, number string) (string, error) {
	n, err := strconv.Atoi(number)
	i := slices.IndexFunc(list, func(s spec.Source) bool { return s.Number == n })
	if err != nil || i < 0 {
		return "", problem.New("there is no %s%s", kind, number).Hint("add the tag, or correct the number")
	}
	return list[i].FileName(), nil
}

// piped feeds a source to a command, and fails if either side does.
func piped(name, command string) []string {
	file := process.Quote(rpmscript.SourceDir + "/" + name)
	if tool := rpmscript.Decompressor(name); tool != "cat" {
		return []string{fmt.Sprintf("{ %s %s || : >%s/failed; } | %s", tool, file, rpmscript.TopDir, command), "test ! -e " + rpmscript.TopDir + "/failed"}
	}
	return []string{command + " <" + file}
}

// What %prep's own commands say when they fail. Each has its hint.
const (
	noSuchFolder = "the sources unpack to:"
	patchFailed  = "this patch does not apply:"
)

func orSay(cause, words string) string {
	return " || { set +x; echo " + process.Quote(cause) + " " + words + "; exit 1; }"
}

func (b *build) sourceStarts(name, magic string) bool {
	return slices.ContainsFunc(b.Sources, func(in Input) bool { return in.Name == name && string(in.File.Head(len(magic))) == magic })
}

func (b *build) setup(opts options) ([]string, error) {
	standard := b.Spec.Main().Name + "-" + b.Spec.Main().Tag("version")
	dir := process.Quote(cmp.Or(opts.last('n'), standard))
	lines := []string{"cd " + rpmscript.BuildDir}
	if !opts.has('D') {
		lines = append(lines, "rm -rf "+dir)
	}
	before := opts.all('b')
	after := opts.all('a')
	if !opts.has('T') {
		before = append([]string{"0"}, before...)
	}
	folderTarget := dir
	if opts.has('c') {
		lines = append(lines, "mkdir -p "+dir, "cd "+dir)
		folderTarget = process.Quote(standard)
	}
	for i, numbers := range [][]string{before, after} {
		if i == 1 && !opts.has('c') {
			lines = append(lines, "cd "+dir+orSay(noSuchFolder, `"$(ls | head | paste -sd ' ' -)"`))
			folderTarget = process.Quote(standard)
		}
		for _, number := range numbers {
			name, err := numbered("Source", b.Spec.Sources, number)
			if err != nil {
				return nil, err
			}
			switch {
			case name == b.FolderSource:
				lines = append(lines, "mkdir -p "+folderTarget, "cp -RPpl "+folderDir+"/. "+folderTarget)
			case b.sourceStarts(name, "PK\x03\x04"):
				lines = append(lines, "unzip -qq -o "+process.Quote(rpmscript.SourceDir+"/"+name))
			case rpmscript.Decompressor(name) == "cat": // Given a file, tar tells its compression by content.
				lines = append(lines, "tar -xopf "+process.Quote(rpmscript.SourceDir+"/"+name))
			default:
				// Without -p, root keeps an archive's modes and other users do not.
				lines = append(lines, piped(name, "tar -xopf -")...)
			}
		}
	}
	return append(lines, cmp.Or(b.Spec.Macro("_fixperms"), ":")+" ."), nil
}

// patchFlags are the patch program's flags for the options of %patch that take a value.
var patchFlags = map[byte]string{'p': "-p", 'b': "-b --suffix ", 'z': "-b --suffix ", 'd': "-d ", 'o': "-o "}

func (b *build) patch(opts options, numbers []string) ([]string, error) {
	command := cmp.Or(b.Spec.Macro("__patch"), "patch") + " -s " + b.Spec.Macro("_default_patch_flags") + " --fuzz=" + process.Quote(cmp.Or(opts.last('F'), b.Spec.Macro("_default_patch_fuzz"), "0"))
	if !opts.has('p') {
		command += " -p0"
	}
	for _, o := range opts {
		flag := patchFlags[o.Letter]
		if flag != "" && o.Value != "" {
			command += " " + flag + process.Quote(o.Value)
		} else if strings.IndexByte("REZ", o.Letter) >= 0 {
			command += " -" + string(o.Letter)
		}
	}
	var lines []string
	for _, number := range numbers {
		name, err := numbered("Patch", b.Spec.Patches, number)
		if err != nil {
			return nil, err
		}
		for _, line := range piped(name, command) {
			lines = append(lines, line+orSay(patchFailed, process.Quote(name)))
		}
	}
	return lines, nil
}
