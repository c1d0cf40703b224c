package buildroot

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
)

// Change runs a command, and returns the root with what that wrote, and all of its output in order.
// The changes lie in the scratch folder, and so last only for this run.
func (r *Root) Change(ctx context.Context, command Command) (changed *Root, output []string, err error) {
	dir, err := os.MkdirTemp(r.scratch, "root")
	if err != nil {
		return nil, nil, safefile.Explain(r.scratch, err)
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, nil, err
	}
	var text strings.Builder
	command.Stdout = &text
	command.Args = append([]string{"sh", "-c", `"$@" 2>&1 || exit 1`, "sh"}, command.Args...)
	_, err = r.runIn(ctx, dir, command)
	next := *r
	next.key = store.KeyOf("changed root", r.key, dir)
	next.layers = append([]string{filepath.Join(dir, changesDir)}, r.layers...)
	return &next, strings.FieldsFunc(text.String(), func(c rune) bool { return c == '\n' }), err
}
