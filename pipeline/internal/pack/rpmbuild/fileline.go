package rpmbuild

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/filecaps"
	"github.com/caasrel/caasrel/spec/rpm/getopt"
)

// ownership is a %attr or %defattr. An empty field leaves the choice open.
type ownership struct{ mode, user, group, dirMode string }

// fileLine is one line of %files, with the defaults in force at it.
type fileLine struct {
	pos            problem.Pos
	paths          []string
	attr, defaults ownership
	flags          uint32
	// verify is set only by the line's own %verify.
	verify               *uint32
	defaultVerify        uint32
	caps, lang           string
	dir, exclude, docDir bool
}

var (
	flagDirectives = map[string]uint32{
		"config": rpmfile.Config, "doc": rpmfile.Doc, "ghost": rpmfile.Ghost, "license": rpmfile.License,
		"licence": rpmfile.License, "readme": rpmfile.Readme, "missingok": rpmfile.MissingOK, "artifact": rpmfile.Artifact,
	}
	otherDirectives = []string{"attr", "defattr", "verify", "defverify", "caps", "lang", "dir", "docdir", "exclude", "dev"}
	verifyBits      = map[string]uint32{
		"md5": 1, "filedigest": 1, "size": 2, "link": 4, "user": 8, "owner": 8, "group": 16, "mtime": 32, "mode": 64, "rdev": 128, "caps": 256,
	}
	directivePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)%(\w+)(?:\s*\(([^)]*)\))?`) })
)

// ghostUnverified are the digest, size, link and time, which a ghost does not have.
const ghostUnverified = 1 | 2 | 4 | 32

func isDirective(name string) bool {
	return flagDirectives[name] != 0 || slices.Contains(otherDirectives, name)
}

// parseFileLine reads a line. previous carries the defaults.
func parseFileLine(l spec.Line, previous fileLine) (fileLine, error) {
	line := fileLine{pos: l.Pos, defaults: previous.defaults, defaultVerify: previous.defaultVerify}
	text := l.Text
	var rest strings.Builder // The line less its directives.
	for strings.Contains(text, "%") {
		m := directivePattern().FindStringSubmatchIndex(text)
		if m == nil {
			break
		}
		name := text[m[2]:m[3]]
		argument := text[max(0, m[4]):max(0, m[5])]
		if !isDirective(name) {
			return line, spec.UndefinedError(l.Pos, "%"+name)
		}
		if err := line.direct(name, argument); err != nil {
			return line, problem.Locate(err, l.Pos)
		}
		rest.WriteString(text[:m[0]] + " ")
		text = text[m[1]:]
	}
	text = rest.String() + text
	const space = "\x00" // An escaped space, while the line is split.
	for _, word := range getopt.SplitWords(strings.NewReplacer(`\ `, space, "'", "\x01").Replace(text)) {
		line.paths = append(line.paths, strings.NewReplacer(space, " ", "\x01", "'").Replace(word))
	}
	return line, nil
}

func (line *fileLine) direct(name, argument string) (err error) {
	words := strings.FieldsFunc(argument, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
	line.flags |= flagDirectives[name]
	switch name {
	case "attr":
		line.attr, err = parseOwnership(name, words, 3)
	case "defattr":
		line.defaults, err = parseOwnership(name, words, 4)
	case "verify":
		line.verify = new(uint32)
		*line.verify, err = parseVerify(words)
	case "defverify":
		line.defaultVerify, err = parseVerify(words)
	case "config":
		for _, word := range words {
			switch word {
			case "noreplace":
				line.flags |= rpmfile.NoReplace
			case "missingok":
				line.flags |= rpmfile.MissingOK
			default:
				return problem.New("%%config has no option %q", word).Hint("use noreplace or missingok")
			}
		}
	case "caps":
		line.caps = strings.TrimSpace(argument)
		if !regexp.MustCompile(`(?i)^(((cap_\w+|all),?)*([=+-][eip]*)+\s*)+$`).MatchString(line.caps) {
			return problem.New("%q is no set of capabilities", argument).Hint("write it as cap_net_bind_service=ep")
		}
		for _, name := range regexp.MustCompile(`cap_\w+`).FindAllString(strings.ToLower(argument), -1) {
			if _, err := filecaps.Number(name); err != nil {
				return err
			}
		}
	case "lang":
		line.lang = strings.Join(slices.Sorted(slices.Values(words)), "|")
	case "dev":
		return problem.New("%%dev is not supported").Hint("let udev or systemd-tmpfiles create the device")
	case "dir":
		line.dir = true
	case "exclude":
		line.exclude = true
	case "docdir":
		line.docDir = true
	}
	return err
}

func parseOwnership(name string, words []string, most int) (ownership, error) {
	if len(words) < 3 || len(words) > most {
		return ownership{}, problem.New("%%%s needs a mode, a user and a group", name).Hint("write it as %%%s(0644,root,root), with - for no change", name)
	}
	words = append(words, "-")
	for i, word := range words {
		if word == "-" {
			words[i] = ""
		} else if _, err := strconv.ParseUint(word, 8, 12); err != nil && i%3 == 0 {
			return ownership{}, problem.New("the mode %q is not octal", word).Hint("write it as 0644")
		}
	}
	return ownership{words[0], words[1], words[2], words[3]}, nil
}

func parseVerify(words []string) (bits uint32, err error) {
	negated := false
	for _, word := range words {
		if word == "not" {
			negated = !negated
			continue
		}
		if verifyBits[word] == 0 {
			return 0, problem.New("%%verify does not know %q", word).Hint("use not, md5, size, link, user, group, mtime, mode, rdev or caps")
		}
		bits |= verifyBits[word]
	}
	if negated {
		bits = ^bits
	}
	return bits, nil
}

// apply sets a file's attributes. A file may be listed twice; then flags add
// up, and what a line says outright wins over a later line's defaults.
func (line *fileLine) apply(f *listed) {
	f.Flags |= line.flags
	f.excluded = f.excluded || line.exclude
	f.Caps = cmp.Or(line.caps, f.Caps)
	f.Lang = cmp.Or(line.lang, f.Lang)
	f.attr = ownership{mode: cmp.Or(line.attr.mode, f.attr.mode), user: cmp.Or(line.attr.user, f.attr.user), group: cmp.Or(line.attr.group, f.attr.group)}
	f.User = cmp.Or(f.attr.user, line.defaults.user, "root")
	f.Group = cmp.Or(f.attr.group, line.defaults.group, "root")
	f.verify = cmp.Or(line.verify, f.verify)
	if f.verify != nil {
		f.Verify = *f.verify
	} else {
		f.Verify = line.defaultVerify
	}
	defaultMode := line.defaults.mode
	if f.Is(rpmfile.TypeDir) {
		defaultMode = line.defaults.dirMode
	}
	if mode, err := strconv.ParseUint(cmp.Or(f.attr.mode, defaultMode), 8, 12); err == nil && !f.Is(rpmfile.TypeLink) {
		f.Mode = f.Mode&rpmfile.TypeMask | uint16(mode)
	}
}
