package read

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/script"
	"github.com/caasrel/caasrel/spec/workspace"
)

// ScriptSandbox returns a component's sandbox, with all that is withheld below the paths that it may read.
func ScriptSandbox(w *workspace.Workspace, c *workspace.Component) script.Sandbox {
	box := w.Sandbox(c)
	for _, given := range box.Read {
		if !paths.Within(w.Root, given) && !paths.Within(given, w.Root) {
			continue
		}
		// git's own files and the list of clusters change apart from any version, so they are given only by name.
		for _, path := range append(slices.Clone(w.Withheld(w.Root)), w.Path(".git"), w.Path(workspace.ClustersName)) {
			if paths.Within(given, path) && !slices.Contains(box.Read, path) {
				box.Private = append(box.Private, path)
			}
		}
	}
	return box
}

// Readable lists the files below one path of sandbox.read, as far as the sandbox gives them.
func Readable(box script.Sandbox, given string) (items []Item, err error) {
	at := problem.Pos{File: box.Settings}
	top, err := filepath.EvalSymlinks(given)
	if err != nil {
		return nil, at.Errorf("%s, under sandbox.read, does not exist", given).Hint("correct the path, which starts at the folder of the file that lists it")
	}
	err = filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		named := given + strings.TrimPrefix(path, top)
		isPrivate := slices.Contains(box.Private, path) || slices.Contains(box.Private, named)
		switch {
		case err != nil:
			return at.Errorf("%s, under sandbox.read, cannot be listed: %w", named, err).Hint("name only what the build needs")
		case isPrivate && d.IsDir():
			return fs.SkipDir
		case isPrivate || d.IsDir():
			return nil
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		link, _ := os.Readlink(path)
		items = append(items, Item{Name: strings.TrimPrefix(path, top), Path: named, Mode: info.Mode().Type() | info.Mode()&0o100, Link: link, Pos: at})
		return nil
	})
	return items, err
}

// ReadDigests returns a digest of each path of sandbox.read, by the path as it is written.
func (h Hasher) ReadDigests(ctx context.Context, v Variant) (map[string]string, error) {
	box := ScriptSandbox(v.Workspace, v.Component)
	written := slices.Concat(v.Workspace.Config.Sandbox.Read, v.Manifest.Sandbox.Read)
	digests := map[string]string{}
	for i, given := range box.Read {
		items, err := Readable(box, given)
		if err != nil {
			return nil, err
		}
		contents, err := h.local(ctx, items)
		if err != nil {
			return nil, err
		}
		files := Fingerprint{}
		for j, item := range items {
			files[item.Name] = fmt.Sprintf("%o %s%s", uint32(item.Mode), item.Link, contents[j])
		}
		digests[written[i]] += files.Digest()
	}
	return digests, nil
}

// outside returns the inputs that neither digest of inputs covers, less the volatile ones.
func (h Hasher) outside(ctx context.Context, v Variant, lateMacros []string) (Fingerprint, error) {
	w, c := v.Workspace, v.Component
	isVolatile := func(name string) bool { return w.IsVolatile(c, name) || w.IsVolatile(c, strings.TrimPrefix(name, "$")) }
	f := Fingerprint{}
	for _, entry := range Variables(w, c) {
		name, value, _ := strings.Cut(entry, "=")
		f["$"+name] = value
	}
	for _, s := range slices.Concat(c.Spec.Sources, c.Spec.Patches) {
		if sum := c.SumOf(s); sum != nil {
			f["the sum of "+sum.File] = sum.Hex
		}
	}
	packed := c.Spec.AfterUsing(slices.Concat(PackingMacros(), lateMacros)...)
	secrets := h.Release.secrets()
	for _, value := range packed.Outside() {
		isSecret := slices.Contains(w.Config.PassEnv, strings.TrimPrefix(value.Name, "$"))
		if !isSecret && !slices.ContainsFunc(value.Macros, isVolatile) {
			// Neither where the workspace lies nor a new token is a change.
			f[value.Name] += secrets.Mask(strings.ReplaceAll(value.Value, w.Root, "")) + "\n"
		}
	}
	for name, body := range packed.ExternalMacros() {
		if !isVolatile(name) {
			f[macroEntry+name] = secrets.Mask(body)
		}
	}
	digests, err := h.ReadDigests(ctx, v)
	for path, digest := range digests {
		if !isVolatile(path) {
			f["sandbox.read "+path] = digest
		}
	}
	maps.DeleteFunc(f, func(name, _ string) bool { return isVolatile(name) })
	return f, err
}
