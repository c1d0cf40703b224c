package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
)

// The edit is a line of blanks, which changes the meaning of hardly any format. Each script prints the paths that it means.
const (
	theEdit    = `edit=$(printf '%37s' ''); `
	editScript = theEdit + `for f; do if [ -f "$f" ] && [ ! -L "$f" ]; then printf '\n%s\n' "$edit" >>"$f" && echo "$f" || exit; fi; done`
	lostScript = theEdit + `for f; do grep -qsxF "$edit" "$f" || echo "$f"; done`
)

// pathsOf returns those of the packages' files that have all of some flags.
func pathsOf(packages []rpm, flags int) (paths []string, err error) {
	for _, p := range packages {
		files, err := p.header.GetFiles()
		if err != nil {
			return nil, fmt.Errorf("the files of %s cannot be listed: %w", p.fullName(), err)
		}
		for _, f := range files {
			if f.Flags()&flags == flags {
				paths = append(paths, f.Name())
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths))), nil
}

func overPaths(ctx context.Context, root *buildroot.Root, script string, paths []string) (*buildroot.Root, []string, error) {
	changed, output, err := root.Change(ctx, buildroot.Command{Args: append([]string{"sh", "-c", script, "sh"}, paths...)})
	if err != nil {
		return nil, nil, fmt.Errorf("the files of settings cannot be reached: %w%s", err, excerpt(output))
	}
	return changed, output, nil
}

// editSettings edits each %config(noreplace) file of the packages, as an operator would, and returns their paths.
func editSettings(ctx context.Context, root *buildroot.Root, packages []rpm) (edited *buildroot.Root, paths []string, err error) {
	if paths, err = pathsOf(packages, rpmutils.RPMFILE_CONFIG|rpmutils.RPMFILE_NOREPLACE); err != nil {
		return nil, nil, err
	}
	return overPaths(ctx, root, editScript, paths)
}

// checkSettings fails for each edit that the upgrade to some packages has lost. A file that they no longer have
// may be retired on purpose, and rpm saves it.
func checkSettings(ctx context.Context, root *buildroot.Root, edited []string, packages []rpm) error {
	_, lost, err := overPaths(ctx, root, lostScript, edited)
	if err != nil {
		return err
	}
	shipped, err := pathsOf(packages, 0)
	if err != nil {
		return err
	}
	var errs []error
	for _, path := range lost {
		if !slices.Contains(shipped, path) {
			progress.Notef(ctx, "warning: this release no longer has %s, so an operator's edits to it stop counting", path)
			continue
		}
		errs = append(errs, problem.New("an operator's edit to %s is lost", path).Hint("keep the file %%config(noreplace), and have no scriptlet replace it"))
	}
	return errors.Join(errs...)
}
