package deploy

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/internal/yamlfile"
)

var (
	shells = []string{"sh", "bash", "ash", "dash"}
	// wrappers run the command that follows their own flags.
	wrappers = []string{"exec", "env", "nohup", "go-runner", "kube-log-runner", "tini", "dumb-init", "then", "else"}
)

// launch is one start of a known program, before its words have positions.
type launch struct {
	path      string
	args, env []string
	// hiddenEnv is set if the program may get variables that env lacks.
	hiddenEnv bool
}

// launches looks through shells and wrappers for the programs that words start.
func launches(words []string) []launch {
	var env []string
	for i, word := range words {
		name := path.Base(word)
		rest := words[i+1:]
		switch {
		case strings.HasPrefix(word, "-") && i > 0:
		case strings.Contains(word, "="):
			env = append(env, word)
		case slices.Contains(wrappers, name):
		case slices.Contains(Programs(), name):
			return []launch{{path: word, args: rest, env: env}}
		case name == "hyperkube" && len(rest) > 0:
			if program := "kube-" + rest[0]; slices.Contains(Programs(), program) {
				return []launch{{path: program, args: rest[1:]}}
			}
		case slices.Contains(shells, name):
			return scriptLaunches(rest, len(env) > 0)
		default:
			return nil
		}
	}
	return nil
}

// scriptLaunches takes a shell's arguments, and reads the script after -c.
func scriptLaunches(args []string, hiddenEnv bool) (found []launch) {
	i := slices.IndexFunc(args, func(a string) bool {
		return strings.HasPrefix(a, "-") && !strings.HasPrefix(a, "--") && strings.Contains(a, "c")
	})
	if i < 0 || i+1 == len(args) {
		return nil
	}
	for n, words := range shellCommands(args[i+1]) {
		for _, l := range launches(words) {
			// An earlier command may have exported something.
			l.hiddenEnv = l.hiddenEnv || hiddenEnv || n > 0
			found = append(found, l)
		}
	}
	return found
}

// placeOf returns the line of f that names word, or else no line.
func (f *File) placeOf(word string) problem.Pos {
	at := problem.Pos{File: f.Path}
	name, _, _ := strings.Cut(word, "=")
	if i := strings.Index(f.Source, name); i >= 0 {
		at.Line = textfile.LineAt(f.Source, i)
	}
	return at
}

// command gives each word its position in f.
func (l launch) command(host string, f *File) Command {
	placed := func(words []string) (args []Arg) {
		for _, word := range words {
			args = append(args, Arg{word, f.placeOf(word)})
		}
		return args
	}
	c := Command{Program: path.Base(l.path), Host: host, Pos: f.placeOf(l.path), Path: l.path, Args: placed(l.args)}
	if c.Program == "etcd" {
		c.Env = placed(l.env)
		c.Partial = l.hiddenEnv
	}
	return c
}

func (o *observer) container(host string, f *File, container *yaml.Node) {
	var words, env []string
	for _, key := range []string{"command", "args"} {
		for _, item := range yamlfile.Items(yamlfile.Get(container, key)) {
			words = append(words, item.Value)
		}
	}
	image := yamlfile.Text(container, "image")
	if len(words) > 0 && strings.HasPrefix(words[0], "-") {
		// The entry point is not in the manifest, but images are named after it.
		name, _, _ := strings.Cut(image, "@")
		name, _, _ = strings.Cut(path.Base(name), ":")
		words = slices.Insert(words, 0, strings.TrimSuffix(strings.TrimSuffix(name, "-amd64"), "-arm64"))
	}
	for _, item := range yamlfile.Items(yamlfile.Get(container, "env")) {
		value := yamlfile.Text(item, "value")
		if yamlfile.Get(item, "valueFrom") != nil {
			value = jinja.Unknown
		}
		env = append(env, yamlfile.Text(item, "name")+"="+value)
	}
	for _, l := range launches(words) {
		l.env = slices.Concat(env, l.env)
		l.hiddenEnv = l.hiddenEnv || yamlfile.Get(container, "envFrom") != nil
		c := l.command(host, f)
		c.Image = image
		o.view.Commands = append(o.view.Commands, c)
	}
}

// isUnit reports whether f is a systemd unit or drop-in that may start a known program.
func (f *File) isUnit() bool {
	return strings.Contains(f.Text, "ExecStart=") && strings.Contains(f.Text, "[Service]") && !f.HoldsVariables() && !f.isManifest() &&
		f.Part != "tasks" && (strings.Contains(f.Text, "kube") || strings.Contains(f.Text, "etcd"))
}

func (o *observer) unit(host string, f *File, text string) {
	if jinja.IsTemplate(text) {
		return // It did not render, and its tags would cut the command short.
	}
	var joined strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		// systemd passes over a comment even inside a continued line.
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		if start, continued := strings.CutSuffix(line, `\`); continued {
			joined.WriteString(start + " ")
		} else {
			joined.WriteString(line + "\n")
		}
	}
	var env, start []string
	for line := range strings.Lines(strings.NewReplacer("%H", jinja.Unknown, "%i", jinja.Unknown).Replace(joined.String())) {
		switch key, value, _ := strings.Cut(line, "="); key {
		case "Environment":
			env = append(env, slices.Concat(shellCommands(value)...)...)
		case "ExecStart":
			start = slices.Concat(shellCommands(strings.TrimLeft(value, " -+!"))...)
		}
	}
	for _, l := range launches(start) {
		l.env = slices.Concat(env, l.env)
		l.hiddenEnv = l.hiddenEnv || strings.Contains(text, "EnvironmentFile")
		// A unit that only passes on $ARGS adds nothing to the variable behind them.
		if c := l.command(host, f); len(c.Env) > 0 || slices.ContainsFunc(l.args, isFlag) {
			o.units = append(o.units, c)
		}
	}
}

func isFlag(word string) bool { return strings.HasPrefix(word, "--") }
