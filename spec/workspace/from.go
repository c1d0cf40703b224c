package workspace

import (
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// Lineage returns an image and then those that `from` leads to, in that order.
func (w *Workspace) Lineage(image *Image) ([]*Image, error) {
	lineage := []*Image{image}
	names := []string{image.Name}
	for image.From != "" {
		_, base, err := w.FindImage(image.From)
		if err != nil {
			return nil, w.noBase(image, err)
		}
		isCircle := slices.Contains(names, base.Name)
		names = append(names, base.Name)
		if isCircle {
			return nil, image.Pos.Errorf("`from` leads in a circle: %s", strings.Join(names, " -> ")).Hint("give one of them a `base`, or none")
		}
		lineage = append(lineage, base)
		image = base
	}
	return lineage, nil
}

// noBase explains why `from` names no image of the release.
func (w *Workspace) noBase(image *Image, notFound error) error {
	err := image.Pos.Errorf("image %s is built from %s, which is no image of this release", image.Name, image.From)
	for _, c := range w.Disabled {
		if slices.ContainsFunc(c.Manifest.Images, func(other Image) bool { return other.Name == image.From }) {
			return err.Hint("%s is left out while `%s` is false: change the value, or give this component the same `when`", c.Name, c.Manifest.When)
		}
	}
	if len(w.broken) > 0 {
		return w.broken[0].Err // It may have the image.
	}
	if strings.ContainsAny(image.From, ":@") || strings.EqualFold(image.From, "scratch") {
		return err.Hint("`from` takes a name with no tag; for any other image, write `base`")
	}
	return err.Hint("%s", problem.HintOf(notFound))
}

// checkBases refuses a `from` or an `install` that cannot be built.
func (w *Workspace) checkBases() error {
	for _, c := range w.Components {
		for i := range c.Manifest.Images {
			lineage, err := w.Lineage(&c.Manifest.Images[i])
			if err != nil {
				return err
			}
			if err := w.checkInstall(lineage); err != nil {
				return err
			}
		}
	}
	return nil
}
