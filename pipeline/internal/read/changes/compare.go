package changes

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

type comparison struct{ base, now side }

func (p comparison) of(ctx context.Context, c *workspace.Component) Change {
	i := slices.IndexFunc(p.base.w.Components, func(old *workspace.Component) bool {
		return old.Package() == c.Package() && old.SharesDistWith(c)
	})
	if i < 0 {
		if _, err := p.base.w.Find(filepath.Base(c.Spec.Path)); err != nil && !problem.IsUsage(err) {
			return Change{Component: c, State: Unknown, Err: p.base.unreadable(err)}
		}
		return Change{Component: c, State: New}
	}
	old := p.base.w.Components[i]
	change := Change{Component: c, State: Bumped, Was: old.Spec.Main().EVR()}
	if c.Spec.Main().EVR().Compare(change.Was) > 0 {
		return change
	}
	change.Inputs, change.Err = p.changed(ctx, old, c, map[string]bool{})
	switch {
	case change.Err != nil:
		change.State = Unknown
	case len(change.Inputs) > 0:
		change.State = NeedsBump
	default:
		change.State = Unchanged
	}
	return change
}

// changed names the inputs of a component that differ. seen holds the images
// under comparison, which ends a cycle.
func (p comparison) changed(ctx context.Context, old, c *workspace.Component, seen map[string]bool) ([]string, error) {
	before, err := read.NewFingerprint(ctx, p.base.w, old)
	if err != nil {
		return nil, p.base.unreadable(err)
	}
	after, err := read.NewFingerprint(ctx, p.now.w, c)
	if err != nil {
		return nil, err
	}
	oldItems, items := allItems(p.base.w, old), allItems(p.now.w, c)
	before.AddUnnamedMacros(old.Spec, oldItems)
	after.AddUnnamedMacros(c.Spec, items)
	beneath, err := p.changedRoots(ctx, old, c)
	if err != nil {
		return nil, err
	}
	before.DropVolatile(p.now.w, c)
	after.DropVolatile(p.now.w, c)
	oldItems = append(oldItems, readable(p.base.w, old)...)
	items = append(items, readable(p.now.w, c)...)
	names, err := p.differences(ctx, contents{before, oldItems}, contents{after, items}, seen)
	for i := 0; err == nil && i < len(c.Manifest.Images); i++ {
		var ofBases []string
		ofBases, err = p.changedBases(ctx, &c.Manifest.Images[i], seen)
		beneath = append(beneath, ofBases...)
	}
	for _, name := range beneath {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, err
}

// repinned reports whether the lock has other content for a source. A first pin changes nothing.
func (p comparison) repinned(source string) bool {
	before := cmp.Or(p.base.lock.Digest(source), p.base.lock.Digest(redact.Shown(source)))
	after := p.now.lock.Digest(source)
	return before != "" && after != "" && before != after
}

func namePin(source string) string { return workspace.LockName + " (" + source + ")" }

// contents is what something is made of. The items are yet to be added to the sum.
type contents struct {
	sum   read.Fingerprint
	items []read.Item
}

func (p comparison) differences(ctx context.Context, before, after contents, seen map[string]bool) ([]string, error) {
	if err := p.base.add(ctx, before); err != nil {
		return nil, p.base.unreadable(err)
	}
	if err := p.now.add(ctx, after); err != nil {
		return nil, err
	}
	var names []string
	templates := map[string]*workspace.Template{}
	for _, item := range after.items {
		if name := read.SourceName(p.now.w, item.URL); name != item.URL && p.repinned(name) {
			names = append(names, namePin(redact.Shown(name)))
		}
		if item.Template != nil {
			templates[item.From(p.now.w)] = item.Template
		}
	}
	for _, name := range keysOfBoth(before.sum, after.sum) {
		switch t := templates[name]; {
		case before.sum[name] == after.sum[name] && workspace.IsURL(name) && p.repinned(name):
			names = append(names, namePin(name))
		case before.sum[name] == after.sum[name]:
		case t != nil:
			names = append(names, p.nameTemplate(t))
		case strings.HasPrefix(name, "macro "), workspace.IsURL(name),
			p.now.isTouched(p.now.w.Path(name)), p.base.isTouched(p.base.w.Path(name)),
			slices.ContainsFunc(before.items, func(i read.Item) bool { return i.Template != nil && i.From(p.base.w) == name }):
			names = append(names, name)
		}
	}
	for _, image := range embedded(after.items) {
		if changed, err := p.imageChanged(ctx, image, maps.Clone(seen)); err != nil {
			return nil, err
		} else if changed {
			names = append(names, "image "+image)
		}
	}
	return names, nil
}

// add enters the items into the sum. It reads only templates and touched files.
func (s side) add(ctx context.Context, c contents) error {
	for _, item := range c.items {
		digest := ""
		switch {
		case item.Template != nil:
			text, err := s.render(s.w, item.Template)
			if err != nil {
				text = item.Template.Text // check and build report the error.
			}
			digest = store.Digest([]byte(text))
		case item.Path != "" && item.Mode.IsRegular() && s.isTouched(item.Path):
			file, err := store.HashOnce(ctx, item.Path)
			if err != nil {
				return err
			}
			digest = file.Digest
		}
		// A source may be read through a link that is an input too. Both count.
		name := item.From(s.w)
		behind := c.sum[name]
		c.sum.Add(s.w, item, digest)
		if item.Link != "" && name != "" {
			c.sum[name] += behind
		}
	}
	return nil
}

// embedded returns the images whose digest or archive the items hold.
func embedded(items []read.Item) []string {
	var names []string
	for _, item := range items {
		if item.Template != nil {
			names = append(names, item.Template.Images...)
		} else if item.Image != "" {
			names = append(names, item.Image)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p comparison) imageChanged(ctx context.Context, name string, seen map[string]bool) (bool, error) {
	if seen[name] {
		return false, nil
	}
	seen[name] = true
	c, image, err := p.now.w.FindImage(name)
	if err != nil {
		return false, err
	}
	old, oldImage, _ := p.base.w.FindImage(name)
	if oldImage == nil || !reflect.DeepEqual(withoutPositions(*oldImage), withoutPositions(*image)) {
		return true, nil
	}
	if names, err := p.changedBases(ctx, image, seen); len(names) > 0 || err != nil {
		return true, err
	}
	if image.RunsSpec() {
		names, err := p.changed(ctx, old, c, seen)
		return len(names) > 0, err
	}
	before, after := contents{read.Fingerprint{}, imageItems(p.base.w, old, oldImage)}, contents{read.Fingerprint{}, imageItems(p.now.w, c, image)}
	names, err := p.differences(ctx, before, after, seen)
	return len(names) > 0, err
}

// imageItems lists an image's files one by one, so that a missing one hides no other.
func imageItems(w *workspace.Workspace, c *workspace.Component, image *workspace.Image) (all []read.Item) {
	for _, source := range image.Packages {
		items, _ := read.ForImage(w, c, &workspace.Image{Packages: []string{source}})
		all = append(all, items...)
	}
	for _, f := range image.Files {
		items, _ := read.ForImage(w, c, &workspace.Image{Files: []workspace.ImageFile{f}})
		all = append(all, items...)
	}
	return all
}

func withoutPositions(image workspace.Image) workspace.Image {
	image.Pos, image.Files = problem.Pos{}, slices.Clone(image.Files)
	for i := range image.Files {
		image.Files[i].Pos = problem.Pos{}
	}
	return image
}

// nameTemplate names a template whose output differs, with the cause if that is not its own text.
func (p comparison) nameTemplate(t *workspace.Template) string {
	name := read.Item{Path: t.Path}.From(p.now.w)
	if p.now.isTouched(t.Path) {
		return name
	}
	values := slices.DeleteFunc(changedValues("", p.base.w.Values, p.now.w.Values), func(path string) bool {
		first, _, _ := strings.Cut(path, ".")
		return !strings.Contains(t.Text, first)
	})
	if len(values) > 0 {
		return name + " (through the value " + strings.Join(values, " and ") + ")"
	}
	return name + " (through the versions or values that it renders)"
}

// changedValues returns the dotted paths at which two sets of values differ.
func changedValues(prefix string, before, after map[string]any) (paths []string) {
	for _, key := range keysOfBoth(before, after) {
		old, wasMap := before[key].(map[string]any)
		if next, isMap := after[key].(map[string]any); wasMap && isMap {
			paths = append(paths, changedValues(prefix+key+".", old, next)...)
		} else if !reflect.DeepEqual(before[key], after[key]) {
			paths = append(paths, prefix+key)
		}
	}
	return paths
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// allItems lists what it can: a source may be missing, as a download that git ignores is.
func allItems(w *workspace.Workspace, c *workspace.Component) []read.Item {
	items, err := read.Of(w, c)
	for i := 0; err != nil && i < len(c.Manifest.Images); i++ {
		items = append(items, imageItems(w, c, &c.Manifest.Images[i])...)
	}
	return items
}

// readable lists the files of sandbox.read that lie in the workspace. git knows nothing of the others.
func readable(w *workspace.Workspace, c *workspace.Component) (items []read.Item) {
	box := read.ScriptSandbox(w, c)
	for _, given := range box.Read {
		if paths.Within(w.Root, given) {
			found, _ := read.Readable(box, given) // A build reports one that is missing.
			items = append(items, found...)
		}
	}
	return items
}
