package pipeline

import (
	"context"
	"path"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

// files plans the content of items. The work returns a file for each of them,
// which is zero for a link or a folder.
func (p *Plan) files(items []read.Item) (graph.Work[[]store.File], error) {
	planned := map[int]func() store.File{}
	for i, item := range items {
		var node *graph.Node[store.File]
		var err error
		switch {
		case item.Template != nil:
			var rendered *graph.Node[*Rendered]
			rendered, err = p.render(item.Template)
			planned[i] = func() store.File { return rendered.Value().File }
		case item.URL != "":
			node, err = p.fetch(item)
		case item.Image != "":
			node, err = p.carried(item)
		}
		if err != nil {
			return nil, problem.Locate(err, item.Pos)
		} else if node != nil {
			planned[i] = node.Value
		}
	}
	return func(ctx context.Context) ([]store.File, error) {
		files := make([]store.File, len(items))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i := range items {
			if item := &items[i]; planned[i] != nil {
				files[i] = planned[i]()
			} else if item.Mode.IsRegular() {
				group.Go(func() (err error) {
					files[i], err = p.Cache.Hash(ctx, item.Path)
					return problem.Locate(err, item.Pos)
				})
			}
		}
		return files, group.Wait()
	}, nil
}

func (p *Plan) fetch(item read.Item) (*graph.Node[store.File], error) {
	return graph.Add(&p.graph, "fetch "+redact.WithoutSecrets(item.URL), func() (graph.Work[store.File], error) {
		return func(ctx context.Context) (file store.File, err error) {
			err = progress.Do(ctx, "fetch "+path.Base(redact.URLs(item.URL)), func(ctx context.Context) (err error) {
				file, err = p.Sources.File(ctx, item.URL)
				return err
			})
			return file, problem.Locate(err, item.Pos)
		}, nil
	})
}

func (p *Plan) addTemplates(c *workspace.Component) error {
	templates, err := p.Workspace().Templates(c)
	for i := 0; i < len(templates) && err == nil; i++ {
		_, err = p.render(templates[i])
	}
	return err
}

// RenderedName returns COMPONENT/PATH, the name of a template's output in a release.
func RenderedName(t *workspace.Template) string {
	name, _ := filepath.Rel(t.Component.Dir, t.Output)
	return path.Join(t.Component.Name, filepath.ToSlash(name))
}

func (p *Plan) render(t *workspace.Template) (*graph.Node[*Rendered], error) {
	node, err := graph.Add(&p.graph, "render "+RenderedName(t), func() (graph.Work[*Rendered], error) {
		needed := map[string]*graph.Node[*Image]{}
		for _, name := range t.Images {
			var err error
			if needed[name], err = p.image(name); err != nil {
				return nil, problem.Locate(err, problem.Pos{File: t.Path})
			}
		}
		return func(context.Context) (*Rendered, error) {
			digests := map[string]string{}
			for name, image := range needed {
				digests[name] = image.Value().Digest
			}
			text, err := p.Workspace().Render(t, digests)
			if err != nil {
				return nil, err
			}
			file, err := p.Cache.PutBytes([]byte(text))
			return &Rendered{t, file}, err
		}, nil
	})
	return remember(&p.rendered, node, err)
}
