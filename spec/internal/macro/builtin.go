package macro

import (
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

type builtin struct {
	run func(e *expansion, arg string) (string, error)
	// raw takes its argument unexpanded, and bare takes none.
	raw, bare bool
}

func pure(f func(string) string) *builtin {
	return &builtin{run: func(_ *expansion, arg string) (string, error) { return f(arg), nil }}
}

func constant(value string) *builtin {
	b := pure(func(string) string { return value })
	b.bare = true
	return b
}

func definer(global bool) *builtin {
	return &builtin{raw: true, run: func(e *expansion, arg string) (string, error) {
		_, err := e.define(arg, global)
		return "", err
	}}
}

func numbered(prefix string) *builtin {
	return &builtin{run: func(e *expansion, arg string) (string, error) { return e.expand("%" + prefix + arg) }}
}

// builtinNamed returns the built-in macro of that name, or nil.
func builtinNamed(name string) *builtin {
	switch name {
	case "define", "global":
		return definer(name == "global")
	case "undefine":
		return &builtin{run: func(e *expansion, arg string) (string, error) {
			e.undefine(strings.TrimSpace(arg))
			return "", nil
		}}
	case "expand":
		return &builtin{run: (*expansion).expand}
	case "expr":
		return &builtin{run: func(e *expansion, arg string) (string, error) {
			v, err := evaluate(arg, nil)
			return v.text(), e.unlessUnsupported(err)
		}}
	case "lua":
		return &builtin{raw: true, run: (*expansion).lua}
	case "S":
		return numbered("SOURCE")
	case "P":
		return numbered("PATCH")
	case "load", "exists", "getenv", "__text_of":
		return &builtin{run: func(e *expansion, arg string) (string, error) { return e.outside(name, arg) }}
	case "error":
		return &builtin{run: func(_ *expansion, arg string) (string, error) {
			return "", problem.New("the spec stops with: %s", arg).Hint("meet its condition, for example with a macro, or with `build --with`")
		}}
	case "macrobody":
		return &builtin{run: func(e *expansion, arg string) (string, error) {
			if d := e.Lookup(arg); d != nil {
				e.trace.absorb(d.made)
				return d.Body, nil
			}
			return "", problem.New("there is no macro %%%s", arg).Hint("define it first")
		}}
	case "getncpus":
		return constant(strconv.Itoa(runtime.NumCPU()))
	case "getconfdir":
		return constant("/usr/lib/rpm")
	case "verbose":
		return constant("0")
	case "dump", "trace":
		return constant("")
	}
	if f := textFunction(name); f != nil {
		return pure(f)
	}
	return nil
}

func textFunction(name string) func(string) string {
	switch name {
	case "dnl", "echo", "warn":
		return func(string) string { return "" }
	case "basename":
		return func(s string) string { return s[strings.LastIndexByte(s, '/')+1:] }
	case "dirname":
		return func(s string) string {
			if i := strings.LastIndexByte(s, '/'); i >= 0 {
				return s[:i]
			}
			return s
		}
	case "suffix":
		return func(s string) string {
			if i := strings.LastIndexByte(s, '.'); i >= 0 {
				return s[i+1:]
			}
			return ""
		}
	case "url2path", "u2p":
		return func(s string) string { return regexp.MustCompile(`^(https?|ftp|file)://[^/]*`).ReplaceAllString(s, "") }
	case "shrink":
		return func(s string) string { return strings.Join(strings.Fields(s), " ") }
	case "quote":
		return func(s string) string { return quoteMark + s + quoteMark }
	case "shescape":
		return process.Quote
	case "uncompress":
		return func(s string) string { return rpmscript.Decompressor(s) + " " + s }
	}
	return nil
}

func (e *expansion) callBuiltin(b *builtin, r reference) (string, error) {
	if b.raw || b.bare {
		return b.run(e, r.colon+r.words)
	}
	args, err := e.arguments(r)
	if err != nil {
		return "", err
	}
	if len(args) != 1 {
		return "", problem.New("%%%s takes one argument", r.name).Hint("write %%{%s:TEXT}", r.name)
	}
	return b.run(e, args[0])
}

// Lua starts Trace.Unsupported if that is the construct.
const Lua = "Lua"

// lua cannot be run. Code that only prints taints its result, which may never
// be needed; code that can define macros could change anything.
func (e *expansion) lua(code string) (string, error) {
	if m := countedRelease.FindStringSubmatch(code); m != nil {
		return e.expand("%[" + m[1] + " + %{-b*}%{!-b:1} - 1]")
	}
	if regexp.MustCompile(`define|global|rpm\.load|require|dofile|macros\s*(\.\w+|\[.*\])\s*=[^=]`).MatchString(code) {
		return "", problem.New("Lua that can define macros is not supported").
			Hint("write it with %%global, %%[ ] or %%( )")
	}
	e.unsupported(Lua)
	return "", nil
}

func (e *expansion) outside(name, arg string) (string, error) {
	switch {
	case name == "getenv" && e.host.Getenv != nil:
		value := e.host.Getenv(arg)
		e.took("$"+arg, value)
		return value, nil
	case name == "__text_of" && e.host.Embed != nil:
		return e.host.Embed(arg)
	case name == "exists" && e.host.Exists != nil:
		value := boolean(e.host.Exists(arg)).text()
		e.took("%{exists:"+arg+"}", value)
		return value, nil
	case name == "load" && e.host.Read != nil:
		text, err := e.host.Read(arg)
		if err != nil {
			return "", err
		}
		return "", e.load(arg, text, false)
	}
	e.unsupported("%{" + name + ":}")
	return "", nil
}
