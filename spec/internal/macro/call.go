package macro

import (
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/spec/rpm/getopt"
)

// quoteMark surrounds the result of %{quote:}, so that it stays one argument.
const quoteMark = "\x1f"

func (e *expansion) arguments(r reference) ([]string, error) {
	text, err := e.expand(r.colon + r.words)
	if r.hasColon {
		return []string{strings.ReplaceAll(text, quoteMark, "")}, err
	}
	quoted := false
	words := strings.FieldsFunc(text, func(c rune) bool {
		quoted = quoted != (c == rune(quoteMark[0]))
		return !quoted && (c == ' ' || c == '\t')
	})
	for i, w := range words {
		words[i] = strings.ReplaceAll(w, quoteMark, "")
	}
	return words, err
}

// call expands a parametric macro.
func (e *expansion) call(d *Def, r reference) (string, error) {
	args, err := e.arguments(r)
	if err != nil {
		return "", err
	}
	var options []getopt.Option
	operands := args
	if d.options != "-" {
		options, operands, err = getopt.Parse(d.Name, d.options, args)
		if err != nil {
			return "", err
		}
	}
	if err := e.spend((len(args) + 4) * (callCost + e.level)); err != nil {
		return "", err
	}
	e.level++
	defer e.leave()
	bind := func(name, value string) {
		e.push(&Def{Name: name, Body: value, literal: true, automatic: true, level: e.level})
	}
	bind("0", d.Name)
	bind("**", strings.Join(args, " "))
	bind("*", strings.Join(operands, " "))
	bind("#", strconv.Itoa(len(operands)))
	for i, operand := range operands {
		bind(strconv.Itoa(i+1), operand)
	}
	for _, o := range options {
		flag := "-" + string(o.Letter)
		if o.HasValue {
			bind(flag+"*", o.Value)
			bind(flag, flag+" "+o.Value)
		} else {
			bind(flag, flag)
		}
	}
	return e.body(d)
}
