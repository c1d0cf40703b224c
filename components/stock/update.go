package stock

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/textfile"
)

// Action is what an update does about a file.
type Action string

// The first three actions change what a component ships.
const (
	Added    Action = "added"
	Replaced Action = "replaced"
	Removed  Action = "removed"
	// Edited is a file that stays, with the new one beside it.
	Edited Action = "edited"
	// Obsolete is an edited file that stays, though the stock no longer has it.
	Obsolete Action = "obsolete"
	// Skipped is a new or changed stock file that was deleted, or whose folder was.
	Skipped Action = "skipped"
)

// Change is the action on one file.
type Change struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
}

// Plan is an update that is yet to be written.
type Plan struct {
	Changes []Change
	// BumpDue names the components whose files change.
	BumpDue []string
	// Edits are for safefile.WriteAll.
	Edits []safefile.Change
}

type planner struct {
	Plan
	root  string
	stock Files
	base  baseline
	// recorded is set if base is the workspace's own record.
	recorded bool
}

// Update plans to bring the workspace at root to the given stock.
func Update(root string, stock Files) (*Plan, error) {
	base, oldRecord, err := readBaseline(root)
	if err != nil {
		return nil, err
	}
	p := &planner{Plan: Plan{Changes: []Change{}, BumpDue: []string{}}, root: root, stock: stock, base: base, recorded: oldRecord != nil}
	names := slices.AppendSeq(slices.Collect(maps.Keys(base)), maps.Keys(stock))
	slices.Sort(names)
	names = slices.Compact(names)
	// A folder without its stock spec was deleted, or is the user's own component.
	present := map[string]bool{}
	for _, name := range names {
		if isSpec(name) && p.exists(name) {
			present[componentDir(name)] = true
		}
	}
	if len(present) == 0 {
		return nil, problem.In(root, "has no stock component to update").Hint("`caasrel init DIR` writes them to a new workspace")
	}
	for _, name := range names {
		dir := componentDir(name)
		if !present[dir] && (p.exists(dir) || p.wasGiven(dir)) {
			continue
		}
		if err := p.planFile(name); err != nil {
			return nil, err
		}
	}
	if record := stock.Record(); textfile.Clean(oldRecord) != string(record) {
		p.Edits = append(p.Edits, safefile.Change{Path: p.path(RecordName), Old: oldRecord, New: record, Create: !p.recorded})
	}
	return &p.Plan, nil
}

func componentDir(name string) string { return path.Join(strings.Split(name, "/")[:2]...) }

func (p *planner) path(name string) string { return filepath.Join(p.root, name) }

func (p *planner) exists(name string) bool {
	_, err := os.Lstat(p.path(name))
	return err == nil
}

// wasGiven reports whether the workspace once got this file or folder.
func (p *planner) wasGiven(name string) bool {
	for given := range p.base {
		if strings.HasPrefix(given+"/", name+"/") {
			return true
		}
	}
	return false
}

// wasDeleted reports whether the user deleted a file, or a folder above it.
func (p *planner) wasDeleted(name string) bool {
	for ; name != "." && !p.exists(name); name = path.Dir(name) {
		if p.wasGiven(name) {
			return true
		}
	}
	return false
}

func (p *planner) report(name string, action Action) {
	p.Changes = append(p.Changes, Change{name, action})
}

func (p *planner) change(name string, action Action, edit safefile.Change) {
	p.report(name, action)
	edit.Path = p.path(name)
	p.Edits = append(p.Edits, edit)
	if component := path.Base(componentDir(name)); !slices.Contains(p.BumpDue, component) {
		p.BumpDue = append(p.BumpDue, component)
	}
}

func (p *planner) planFile(name string) error {
	fresh, inStock := p.stock[name]
	stockChanged := !slices.Equal(p.base[name], []string{digest(name, fresh)})
	info, err := os.Lstat(p.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		if inStock && !p.wasDeleted(name) {
			p.change(name, Added, safefile.Change{New: fresh, Create: true})
		} else if inStock && stockChanged {
			p.report(name, Skipped)
		}
		return nil
	}
	if err != nil {
		return unreadable(p.path(name), err)
	}
	own, err := safefile.Read(p.path(name))
	// A link or a folder in a file's place is an edit, whatever it holds.
	regular := info.Mode().IsRegular()
	if err != nil && regular {
		return unreadable(p.path(name), err)
	}
	sum := digest(name, own)
	unedited := regular && (slices.Contains(p.base[name], sum) || inStock && sum == digest(name, fresh))
	fresh = adapt(name, fresh, own)
	switch {
	case !inStock && unedited:
		p.change(name, Removed, safefile.Change{Old: own, Remove: true})
	case !inStock:
		p.report(name, Obsolete)
	case textfile.Clean(fresh) == textfile.Clean(own), p.recorded && !stockChanged:
	case unedited:
		p.change(name, Replaced, safefile.Change{Old: own, New: fresh})
	case stockChanged:
		return p.offer(name, fresh)
	}
	return nil
}

// adapt gives a stock file the line endings of own and, for a spec, its bumps.
func adapt(name string, fresh, own []byte) []byte {
	text := textfile.Clean(fresh)
	if isSpec(name) {
		text = keepBumps(text, textfile.Clean(own))
	}
	if bytes.Contains(own, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text)
}

// offer puts the new file beside the edited one.
func (p *planner) offer(name string, fresh []byte) error {
	file := p.path(name + NewSuffix)
	old, err := safefile.Read(file)
	create := !p.exists(name + NewSuffix)
	if !create && err != nil {
		return unreadable(file, err)
	}
	if !create && !bytes.Equal(old, fresh) && (!slices.Contains(p.base[name], digest(name, old)) || !p.recorded) {
		return problem.In(file, "is in the way of the new %s, so nothing was written", path.Base(name)).
			Hint("merge it and delete it, or rename it; then update again")
	}
	p.report(name, Edited)
	p.Edits = append(p.Edits, safefile.Change{Path: file, Old: old, New: fresh, Create: create})
	return nil
}
