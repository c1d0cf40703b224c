package pack

import (
	"context"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/spec/workspace"
)

// resolve fits a recipe to its base. Release 841032d ignored the base's links, modes and owners.
// An image that it published is made that way again, so that its version needs no bump.
func (p *Plan) resolve(ctx context.Context, declared *workspace.Image, recipe oci.Recipe) (oci.Recipe, error) {
	if p.request.Earlier == nil {
		return recipe.Resolve(ctx, p.request.Cache)
	}
	earlier, err := p.request.Earlier(ctx, declared.Name)
	if err != nil {
		return recipe, err
	}
	if earlier.IsKnown() {
		verbatim, err := oci.Assemble(ctx, p.request.Cache, recipe.Verbatim())
		if err == nil && earlier.Had(verbatim) {
			return recipe.Verbatim(), nil
		}
	}
	return recipe.Resolve(ctx, p.request.Cache)
}
