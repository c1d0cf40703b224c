package macro

import "slices"

// Outside is a value that an expansion took from outside the spec and its macros.
type Outside struct {
	// Name is %(COMMAND) as it is written, $VARIABLE or %{exists:PATH}.
	Name, Value string
	// Macros are those in whose body it stands, the outermost first.
	Macros []string
}

func (e *expansion) took(name, value string) {
	e.trace.outside = withOutside(e.trace.outside, Outside{Name: name, Value: value, Macros: slices.Clone(e.within)})
}

// withOutside adds the values that a list lacks.
func withOutside(list []Outside, values ...Outside) []Outside {
	for _, value := range values {
		same := func(other Outside) bool {
			return other.Name == value.Name && other.Value == value.Value && slices.Equal(other.Macros, value.Macros)
		}
		if !slices.ContainsFunc(list, same) {
			list = append(slices.Clip(list), value)
		}
	}
	return list
}

// Keep records that the result of an expansion is part of the spec. The body of a
// %global is not, until the macro is used.
func (t *Table) Keep(trace Trace) { t.taken = withOutside(t.taken, trace.outside...) }

// expandBody expands a macro's body, and keeps track of whose it is.
func (e *expansion) expandBody(d *Def) (string, error) {
	e.within = append(e.within, d.Name)
	defer func() { e.within = e.within[:len(e.within)-1] }()
	return e.expand(d.Body)
}

// Outside returns what the kept expansions have taken from outside so far, in order.
func (t *Table) Outside() []Outside { return slices.Clip(t.taken) }

// Use records what a macro takes from outside, and changes no definition.
func (t *Table) Use(name string, site Site) {
	trial := t.Clone()
	_, trace, _ := trial.Expand("%{"+name+"}", site) // What was used before an error counts.
	t.external = trial.external
	t.Keep(trace)
}
