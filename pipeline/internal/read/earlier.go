package read

import (
	"context"
	"iter"
)

// HasEarlierForms reports whether an earlier caasrel may have summed the variant's inputs up otherwise.
func (g *Given) HasEarlierForms() bool {
	return len(g.siblings) > 0 || len(g.added) > 0 || g.Workspace.AsEarlierListed() != nil
}

// EarlierForms yields the inputs as earlier releases of caasrel summed them up: without
// the added entries, with what git ignores in submodules and behind links, and with the folder's other specs.
func (g *Given) EarlierForms(ctx context.Context) iter.Seq[*Given] {
	return func(yield func(*Given) bool) {
		earlier := *g
		earlier.added = nil
		forms := []*Given{&earlier}
		if w := g.Workspace.AsEarlierListed(); w != nil {
			if listed, err := g.hasher.Given(ctx, Variant{w, g.Component, g.Dist}); err == nil {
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
