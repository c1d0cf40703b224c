package rpmbuild

import (
	"context"
	"os"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/unpack"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// keepBuilt keeps what is wanted of %build's folder.
func (b *build) keepBuilt(ctx context.Context, result *Result) error {
	for _, want := range b.Keep {
		path, err := b.confine(b.inBuildDir(want.Text))
		if err != nil {
			return problem.Locate(err, want.Pos)
		}
		made, err := store.HashOnce(ctx, path)
		if err != nil {
			return want.Pos.Errorf("%%build made no file %s", want.Text).Hint("give its path from the folder that %%build runs in")
		}
		if _, err := b.cache.Put(made.CopyTo); err != nil {
			return err
		}
		result.Kept[want.Text] = made.Blob
	}
	for _, want := range b.KeepTrees {
		if strings.HasPrefix(want.Text, rpmscript.BuildRootMacro) {
			continue
		}
		missing := want.Pos.Errorf("%%build made no file or folder %s", want.Text).
			Hint("give its path from the folder that %%build runs in, or start it with %%{buildroot}")
		if err := b.keepTree(ctx, result, want, b.inBuildDir(want.Text), missing); err != nil {
			return err
		}
	}
	return nil
}

// keepInstalled keeps what is wanted of the build root.
func (b *build) keepInstalled(ctx context.Context, result *Result) error {
	for _, want := range b.KeepTrees {
		below, ok := strings.CutPrefix(want.Text, rpmscript.BuildRootMacro)
		if !ok {
			continue
		}
		missing := want.Pos.Errorf("%%install made no file or folder %s", want.Text).Hint("have %%install put it there, or correct the path")
		if err := b.keepTree(ctx, result, want, b.root()+below, missing); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) keepTree(ctx context.Context, result *Result, want spec.Line, path string, missing error) error {
	resolved := b.follow(path)
	_, err := os.Lstat(resolved)
	if err != nil {
		return missing
	}
	// A link that is meant for the installed system would fetch this machine's file.
	if !strings.HasPrefix(resolved, b.top+"/") {
		return want.Pos.Errorf("%s leads out of the build's folder", want.Text).Hint("name the file itself; `link` makes a link in the image")
	}
	result.Trees[want.Text], err = unpack.Path(ctx, b.cache, resolved)
	return problem.Locate(err, want.Pos)
}
