package read

import (
	"context"
	"iter"
)

// HasEarlierForms reports whether an earlier caasrel may have summed the variant's inputs up otherwise.
func (g *Inputs) HasEarlierForms() bool {
	return len(g.siblings) > 0 || len(g.added) > 0 || g.Workspace.AsEarlierListed() != nil
}

// EarlierForms yields the inputs as earlier releases of caasrel summed them up: without
// the added entries, with what git ignores in submodules and behind links, and with the folder's other specs.
func (g *Inputs) EarlierForms(ctx context.Context) iter.Seq[*Inputs] {
	return func(yield func(*Inputs) bool) {
		earlier := *g
		earlier.added = nil
		forms := []*Inputs{&earlier}
		if w := g.Workspace.AsEarlierListed(); w != nil {
			if listed, err := g.hasher.Inputs(ctx, Variant{w, g.Component, g.Dist}); err == nil {
				withIgnored := earlier
				withIgnored.fixed = listed.fixed
				forms = append(forms, &withIgnored)
			}
		}
		for _, form := range forms {
			if !yield(form) {
				return
			}
			if len(form.siblings) == 0 {
				continue
			}
			for more := range form.withSiblings(ctx) {
				if !yield(more) {
					return
				}
			}
		}
	}
}
