package jinja

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/problem"
)

// These never give a boolean, whatever they are given.
var (
	numberFilters = strings.Fields("length count int float")
	otherFilters  = strings.Fields(`string trim lower upper replace regex_replace regex_search regex_findall join split list
		select reject selectattr rejectattr map intersect difference union unique sort flatten dict2items basename dirname`)
	otherMethods   = strings.Fields("find rfind count split splitlines strip lower upper keys values items")
	otherOperators = strings.Fields("~ + - * / // % **")
	commandResults = strings.Fields("rc stdout stderr stdout_lines stderr_lines")
	textLookups    = strings.Fields("env file pipe")
)

// maxCondition bounds what is judged, since each `and` evaluates all before it again.
const maxCondition = 8 << 10

var quotedText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)'(\\.|[^'\\])*'|"(\\.|[^"\\])*"`) })

// ConditionChange says how the text of a `when` or the like changes, and whether it may
// hold. If reached is false, an earlier condition is known to end the task, and may be
// what guards this one's variables. Their values then do not count. e must be lenient.
func (e *Env) ConditionChange(text string, reached bool) (change Change, mayHold bool) {
	if len(text) > maxCondition {
		return Unchanged, true
	}
	text = strings.TrimSpace(clean(text))
	// 2.19 still renders a template within quotes.
	if IsTemplate(quotedText().ReplaceAllString(text, "")) {
		return templatedCondition(text), true
	}
	body, err := parse(problem.Pos{}, "{{ "+text+" }}", dialect{})
	if err != nil || len(body) != 1 {
		return Unchanged, true
	}
	c := condition{e, IsTemplate(text)}
	if c.givesOther(body[0].value, reached, func(any) bool { return true }) {
		change = NotBoolean
	}
	v, known := c.value(body[0].value)
	return change, !known || truth(v)
}

// templatedCondition judges a condition that has tags. 2.19 takes one that is a
// single tag, if that gives a boolean or a variable that holds an expression.
func templatedCondition(text string) Change {
	body, err := parse(problem.Pos{}, text, dialect{rawStrings: true})
	switch {
	case err != nil:
		return Unchanged
	case len(body) == 1 && body[0].tag == "print" && body[0].value.isFilter(numberFilters):
		return NotBoolean
	case slices.ContainsFunc(body, func(s statement) bool { return s.tag == "text" && strings.TrimSpace(s.text) != "" }):
		return EmbeddedTemplate
	}
	return Unchanged
}

func (e *expr) isFilter(names []string) bool {
	return e.kind == filterExpr && slices.Contains(names, e.name)
}

type condition struct {
	env *Env
	// opaque is set if its strings hold templates, so that no value is known.
	opaque bool
}

func (c condition) value(e *expr) (v any, known bool) {
	r := c.env.newRun(problem.Pos{}, dialect{})
	err := try(func() { v = r.value(e) })
	return v, err == nil && !c.opaque && !r.vague(v) && v != Omit
}

// givesOther reports whether e can make the condition's result something other than
// a boolean. isResult says whether a value of e would be that result.
func (c condition) givesOther(e *expr, reached bool, isResult func(any) bool) bool {
	switch e.kind {
	case logicExpr:
		ends := func(v any) bool { return truth(v) == (e.name == "or") }
		left, known := c.value(e.of)
		return c.givesOther(e.of, reached, func(v any) bool { return ends(v) && isResult(v) }) ||
			c.givesOther(e.args[0], reached && (!known || !ends(left)), isResult)
	case choiceExpr:
		test, known := c.value(e.of)
		return c.givesOther(e.args[0], reached && (!known || truth(test)), isResult) ||
			c.givesOther(e.args[1], reached && (!known || !truth(test)), isResult)
	case missingExpr:
		return false
	}
	if v, known := c.value(e); known {
		return !is[bool](v) && isResult(v) && (reached || e.neverBoolean())
	}
	// Only an operand that can end the condition counts: in `a and b or c`, a false a never does.
	return e.neverBoolean() && (isResult(true) || isResult(false))
}

func (e *expr) neverBoolean() bool {
	switch e.kind {
	case listExpr, tupleExpr, dictExpr, sliceExpr:
		return true
	case constExpr:
		return !is[bool](e.value) && !IsTemplate(str(e.value))
	case binaryExpr:
		return slices.Contains(otherOperators, e.name)
	case attrExpr:
		return slices.Contains(commandResults, e.name)
	case callExpr:
		if e.calls("lookup") && len(e.args) > 0 && e.args[0].kind == constExpr {
			return slices.Contains(textLookups, strings.TrimPrefix(str(e.args[0].value), "ansible.builtin."))
		}
		return e.of.kind == attrExpr && slices.Contains(otherMethods, e.of.name)
	}
	return e.isFilter(numberFilters) || e.isFilter(otherFilters)
}
