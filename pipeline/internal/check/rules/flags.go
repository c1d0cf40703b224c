package rules

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

var (
	// Only a flag that opens a line counts: descriptions mention removed ones.
	helpFlag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[ \t]{0,8}(?:-(\w), )?--?(\w[\w.-]*)`) })
)

func unknownFlags(p *pass) {
	all := slices.Clone(p.View.Commands)
	for _, m := range p.manifests() {
		all = append(all, configuredGates(m.Manifest, m.objects)...)
	}
	p.eachProgram(all, (*pass).programFlags)
}

// eachProgram calls judge with the commands of each program.
func (p *pass) eachProgram(all []deploy.Command, judge func(*pass, []deploy.Command)) {
	var programs []string
	commands := map[string][]deploy.Command{}
	for _, c := range all {
		programs = append(programs, c.Program)
		commands[c.Program] = append(commands[c.Program], c)
	}
	programs = distinct(programs)
	// The programs are asked at once, so each has a report of its own.
	passes := make([]pass, len(programs))
	var wg sync.WaitGroup
	for i, program := range programs {
		passes[i] = pass{Subject: p.Subject, ctx: p.ctx, rule: p.rule}
		wg.Go(func() { judge(&passes[i], commands[program]) })
	}
	wg.Wait()
	for _, done := range passes {
		p.report.include(done.report)
	}
}

// programFlags judges the commands of one program.
func (p *pass) programFlags(commands []deploy.Command) {
	manuals := map[string]*manual{}
	for _, c := range commands {
		line := c.CommandLine()
		if line.Partial {
			p.skip(c.Pos, "some of %s's arguments are known only at deploy time", c.Program)
		}
		if len(line.Flags) == 0 {
			continue
		}
		m, asked := manuals[line.Subcommand]
		if !asked {
			var err error
			if m, err = readManual(p.ctx, p.Subject, c.Program, line.Subcommand); err != nil {
				p.skip(problem.Pos{}, "%s could not be asked for its flags: %v", strings.TrimSpace(c.Program+" "+line.Subcommand), err)
			}
			manuals[line.Subcommand] = m
		}
		if m == nil {
			continue
		}
		for _, f := range line.Flags {
			p.judgeFlag(m, c.Host, f)
			if f.Key == "feature-gates" {
				p.judgeGates(m, c.Host, line, f)
			}
		}
	}
}

func (p *pass) judgeFlag(m *manual, host string, f deploy.Flag) {
	if slices.Contains(m.flags, f.Name) || slices.Contains(m.flags, f.Key) {
		return
	}
	if v := m.tryFlag(p.ctx, f.Name); v.refused {
		p.add(f.Pos, []string{host}, m.finding("flag", "--", f.Name, m.flags))
	} else if v.err != nil {
		p.skip(f.Pos, "%s could not be asked about --%s: %v", m.program, f.Name, v.err)
	}
}

// manual is what a program says of itself. It caches answers, as every host asks the same.
type manual struct {
	subject      Subject
	program      string
	help         string
	subcommand   []string
	flags, gates []string
	tried        map[string]verdict
	triedGates   map[string]gateVerdict
}

type verdict struct {
	refused bool
	err     error
}

func readManual(ctx context.Context, s Subject, program, subcommand string) (*manual, error) {
	m := &manual{subject: s, program: program, subcommand: strings.Fields(subcommand), tried: map[string]verdict{}, triedGates: map[string]gateVerdict{}}
	var help string
	var err error
	switch {
	case subcommand == "" && s.Usage != nil:
		help, err = s.Usage(ctx, program)
	case subcommand == "" || s.Accepts == nil:
		err = errors.New("there is no binary to run")
	case program == "etcd" && (subcommand == "grpc-proxy start" || subcommand == "gateway start"):
		help, err = s.Accepts(ctx, program, slices.Concat(m.subcommand, []string{"--help"})...)
	default:
		// After other words, --help might be ignored and the command carried out.
		err = errors.New("its arguments do not start with a flag")
	}
	if err != nil {
		return nil, err
	}
	m.help = help
	// Line by line, because a search through all of the text is slow.
	for line := range strings.Lines(help) {
		if !strings.HasPrefix(strings.TrimLeft(line, " \t"), "-") {
			continue
		}
		if match := helpFlag().FindStringSubmatch(line[:min(len(line), 120)]); match != nil {
			m.flags = append(m.flags, match[1:]...)
		}
	}
	m.flags = distinct(m.flags)
	if len(m.flags) == 0 {
		return nil, errors.New("its --help lists none")
	}
	before := strings.Split(help, "=true|false")
	for _, text := range before[:len(before)-1] {
		m.gates = append(m.gates, text[strings.LastIndexAny(text, " \t\n:")+1:])
	}
	return m, nil
}

// tryFlag asks the program itself, since help hides deprecated flags.
func (m *manual) tryFlag(ctx context.Context, name string) verdict {
	v, ok := m.tried[name]
	if ok {
		return v
	}
	// Without a value of its own the flag could take --help as one, and the server would start.
	out, err := m.subject.Accepts(ctx, m.program, slices.Concat(m.subcommand, []string{"--" + name + "=1", "--help"})...)
	if err != nil {
		out += err.Error()
	}
	v.refused = strings.Contains(out, "unknown flag: --") || strings.Contains(out, "flag provided but not defined")
	// A complaint about the value shows that the flag exists.
	if !strings.Contains(out, "invalid argument") && !strings.Contains(out, "invalid value") && !helpFlag().MatchString(out) {
		v.err = err
	}
	m.tried[name] = v
	return v
}

func (m *manual) finding(kind, dashes, name string, known []string) Finding {
	f := Finding{
		Fix:         "remove it, or use what replaced it in this version",
		Message:     fmt.Sprintf("%s does not know the %s %s%s", m.program, kind, dashes, name),
		Consequence: m.program + " exits as it starts",
	}
	if near := problem.Nearest(name, known); near != "" {
		f.Fix = fmt.Sprintf("remove it, or did you mean %s%s?", dashes, near)
	}
	return f
}
