package pipeline

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/pipeline/internal/check"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/ansible"
	"github.com/caasrel/caasrel/spec/workspace"
)

// VariablesName is the entry of Render's result that has resolved variables, as JSON.
const VariablesName = render.VariablesName

// RenderOptions say what to show: a File, or the components as they ship or as a Host gets them.
type RenderOptions struct {
	Options
	Site
	Host, Role, File string
	// Whole adds the roles' other files.
	Whole bool
	// Placeholders stand in for digests, so that no image is built.
	Placeholders bool
}

// Render returns a map from path to content. It builds only the images whose digests show.
func Render(ctx context.Context, opts RenderOptions) (map[string]string, error) {
	site, err := opts.load(ctx, opts.Env)
	if err != nil {
		return nil, err
	}
	if site.Inventory == nil { // Not the example masters: a missing inventory must show.
		site.Inventory, _ = ansible.LoadInventory(ctx, nil, nil, site.Vault)
	}
	files, err := renderSelection(ctx, opts, render.Selection{Site: site, Host: opts.Host, Role: opts.Role, File: opts.File, Whole: opts.Whole})
	return files, site.Vault.MaskError(err)
}

func renderSelection(ctx context.Context, opts RenderOptions, what render.Selection) (map[string]string, error) {
	if opts.Workspace == nil {
		return render.Show(nil, what)
	}
	in, err := readInputs(ctx, opts.Options)
	if err != nil {
		return nil, err
	}
	defer in.close()
	if opts.File == "" {
		what.Components = in.components
		if err := check.Descriptions(ctx, in.Workspace(), in.components); err != nil {
			return nil, err
		}
	}
	files, err := show(in.Workspace(), nil, what)
	if err != nil || opts.Placeholders {
		return files, err
	}
	req := in.packRequest(pack.Wanted{})
	req.ExtraImages = imagesShownIn(in.Workspace(), files)
	if len(req.ExtraImages) == 0 {
		return files, nil
	}
	artifacts, err := in.packUnpublished(ctx, req)
	if err != nil {
		return nil, err
	}
	return show(in.Workspace(), artifacts.Digests(), what)
}

func show(w *workspace.Workspace, digests map[string]string, what render.Selection) (map[string]string, error) {
	text, err := render.Workspace(w, digests)
	if err != nil {
		return nil, err
	}
	return render.Show(text, what)
}

func imagesShownIn(w *workspace.Workspace, files map[string]string) (names []string) {
	all := strings.Join(slices.Collect(maps.Values(files)), "\n")
	for _, c := range w.Components {
		for _, image := range c.Manifest.Images {
			if strings.Contains(all, render.Placeholder(image.Name)) {
				names = append(names, image.Name)
			}
		}
	}
	return names
}
