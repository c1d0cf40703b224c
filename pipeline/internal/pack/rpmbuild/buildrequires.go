package rpmbuild

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

var buildTag = lazily(`(?i)^\s*Build(Requires|Prereq|Conflicts)\s*(?:\([^)]*\))?\s*:(.*)`)

// checkBuildRequires stops at what the spec needs and this machine lacks, since a configure
// script would leave the feature out and go on.
func (b *build) checkBuildRequires(ctx context.Context) error {
	if b.NoDeps {
		return nil
	}
	var requires, conflicts []spec.Line
	for _, l := range b.Spec.Lines {
		if l.Section != "package" {
			continue
		}
		m := buildTag().FindStringSubmatch(l.Text)
		switch {
		case m == nil:
		case strings.EqualFold(m[1], "Conflicts"):
			conflicts = append(conflicts, spec.Line{Pos: l.Pos, Text: m[2]})
		default:
			requires = append(requires, spec.Line{Pos: l.Pos, Text: m[2]})
		}
	}
	return errors.Join(b.refuseUnmet(ctx, requires), b.refuseConflicts(ctx, conflicts))
}

// checkGeneratedRequires runs %generate_buildrequires, and checks what that prints.
func (b *build) checkGeneratedRequires(ctx context.Context) error {
	const name = "generate_buildrequires"
	var step spec.Script
	for _, l := range b.Spec.Lines {
		if l.Section == name && l.Heading {
			step.Pos = l.Pos
		} else if l.Section == name {
			step.Lines = append(step.Lines, l.Line)
		}
	}
	if b.NoDeps || step.Body() == "" {
		return nil
	}
	for _, l := range step.Lines {
		if i := slices.IndexFunc(l.Undefined, func(written string) bool { return meantAsMacro(l.Text, written) }); i >= 0 {
			return l.Pos.Errorf("%%%s needs the macro %s, which is not defined", name, l.Undefined[i]).Hint("%s; or pass --nodeps", rootHint)
		}
	}
	output := b.real(rpmscript.TopDir + "/" + name)
	if err := b.shell(ctx, name, &step, b.inBuildDir("."), "exec >"+process.Quote(output)+"\n"+step.Body()); err != nil {
		return err
	}
	var printed []spec.Line
	for line := range strings.Lines(b.textOf(output)) {
		printed = append(printed, spec.Line{Pos: step.Pos, Text: strings.TrimSpace(line)})
	}
	return b.refuseUnmet(ctx, printed)
}

// refuseUnmet names all that is missing in one error, at the first such line.
func (b *build) refuseUnmet(ctx context.Context, lines []spec.Line) error {
	m := &machine{build: b}
	var missing, unchecked []string
	var at spec.Pos
	for _, l := range lines {
		list, err := spec.ParseDependencies(spec.Requires, l.Text)
		if err != nil {
			unchecked = append(unchecked, strings.TrimSpace(l.Text))
		}
		for _, d := range list {
			switch v := m.judge(ctx, d); v.state {
			case unknown:
				unchecked = append(unchecked, d.String())
			case unmet:
				if missing == nil {
					at = l.Pos
				}
				missing = append(missing, d.String()+": "+v.reason)
			}
		}
	}
	if m.err != nil {
		return m.err
	}
	if missing != nil {
		return at.Errorf("this machine does not meet the spec's BuildRequires:%s", process.Excerpt(missing)).
			Hint("install what is missing; or %s; or pass --nodeps, if you know that the machine has it", rootHint)
	}
	if unchecked != nil {
		b.warnings = append(b.warnings, fmt.Sprintf("this machine cannot tell whether it has the BuildRequires %s", strings.Join(unchecked, ", ")))
	}
	return nil
}

func (b *build) refuseConflicts(ctx context.Context, lines []spec.Line) error {
	m := &machine{build: b}
	for _, l := range lines {
		list, _ := spec.ParseDependencies(spec.Conflicts, l.Text) // What cannot be read is not known to be here.
		for _, d := range list {
			if m.judge(ctx, d).state == met {
				return l.Pos.Errorf("this machine has %s, which BuildConflicts rules out", d).Hint("remove it; or %s; or pass --nodeps", rootHint)
			}
		}
	}
	return m.err
}
