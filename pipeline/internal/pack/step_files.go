package pack

import (
	"context"
	"path"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec/workspace"
)

// files plans the content of items. The work returns a file for each of them,
// which is zero for a link or a folder.
func (p *Plan) files(items []read.Item) (graph.Work[[]store.File], error) {
	known, err := p.knownFiles(items)
	return func(ctx context.Context) ([]store.File, error) {
		files, err := known(ctx)
		if err != nil {
			return nil, err
		}
		if err := makeLocal(ctx, files); err != nil {
			return nil, err
		}
		for i, item := range items {
			if item.Sum == nil {
				continue
			}
			if err := item.Sum.Check(files[i]); err != nil {
				return nil, err
			}
		}
		return files, nil
	}, err
}

// makeLocal fetches the lazy files.
func makeLocal(ctx context.Context, files []store.File) (err error) {
	for i := 0; err == nil && i < len(files); i++ {
		files[i], err = files[i].Local(ctx)
	}
	return err
}

// knownFiles is like files, but a locked URL that the remote cache describes is not fetched.
func (p *Plan) knownFiles(items []read.Item) (graph.Work[[]store.File], error) {
	planned := map[int]func() store.File{}
	for i, item := range items {
		content, err := p.file(item)
		if err != nil {
			return nil, problem.Locate(err, item.Pos)
		}
		if content != nil {
			planned[i] = content
		}
	}
	return func(ctx context.Context) ([]store.File, error) {
		files := make([]store.File, len(items))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i := range items {
			item := &items[i]
			if planned[i] != nil {
				files[i] = planned[i]()
			} else if item.Mode.IsRegular() {
				group.Go(func() (err error) {
					files[i], err = p.request.Cache.Hash(ctx, item.Path)
					return problem.Locate(err, item.Pos)
				})
			}
		}
		return files, group.Wait()
	}, nil
}

// file plans an item that another step makes. It returns nil for a local one.
func (p *Plan) file(item read.Item) (func() store.File, error) {
	switch {
	case item.Template != nil:
		node, err := p.render(item.Template)
		return func() store.File { return node.Value().File }, err
	case item.URL != "":
		node, err := p.fetch(item)
		return func() store.File { return node.Value() }, err
	case item.Image != "":
		node, err := p.carried(item)
		if err != nil {
			return nil, err
		}
		p.archives = appendOnce(p.archives, node)
		return node.Value, nil
	}
	return nil, nil
}

func (p *Plan) fetch(item read.Item) (*graph.Node[store.File], error) {
	return graph.Add(&p.graph, "fetch "+item.PinName(p.workspace()), func() (graph.Work[store.File], error) {
		fetch := func(ctx context.Context) (file store.File, err error) {
			err = progress.Do(ctx, "fetch "+path.Base(redact.URLs(item.URL)), func(ctx context.Context) (err error) {
				file, err = item.Fetch(ctx, p.request.Sources)
				return err
			})
			return file, problem.Locate(err, item.Pos)
		}
		return func(ctx context.Context) (store.File, error) {
			digest := p.request.Sources.Pin(item.PinName(p.workspace()))
			if _, cached := p.request.Cache.Get(digest); cached || digest == "" {
				return fetch(ctx)
			}
			if lazy, ok := sbom.Described(ctx, p.request.Cache, digest, fetch); ok {
				return lazy, nil
			}
			return fetch(ctx)
		}, nil
	})
}

func (p *Plan) addTemplates(c *workspace.Component) error {
	templates, err := p.workspace().Templates(c)
	if err != nil {
		return err
	}
	for _, t := range templates {
		if _, err := p.render(t); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) render(t *workspace.Template) (*graph.Node[*Rendered], error) {
	node, err := graph.Add(&p.graph, "render "+render.Name(t.Component, t.Output), func() (graph.Work[*Rendered], error) {
		needed := map[string]*graph.Node[*Image]{}
		for _, name := range t.Images {
			image, err := p.image(name)
			if err != nil {
				return nil, problem.Locate(err, problem.Pos{File: t.Path})
			}
			needed[name] = image
		}
		return func(context.Context) (*Rendered, error) {
			digests := map[string]string{}
			for name, image := range needed {
				digests[name] = image.Value().Digest()
			}
			text, err := render.Template(p.workspace(), t, digests)
			if err != nil {
				return nil, err
			}
			file, err := p.request.Cache.PutBytes([]byte(text))
			return &Rendered{t, file}, err
		}, nil
	})
	if err != nil {
		return nil, err
	}
	p.rendered = appendOnce(p.rendered, node)
	return node, nil
}
