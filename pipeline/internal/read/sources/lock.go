package sources

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Pins maps URLs and image references, each by its read.SourceName, to digests.
type Pins struct {
	Version int               `yaml:"version" json:"-"`
	Files   map[string]string `yaml:"files,omitempty" json:"files"`
	Images  map[string]string `yaml:"images,omitempty" json:"images"`
	// BuildRoots says which of the files go into the build root of each spec.
	BuildRoots workspace.RootLocks `yaml:"buildRoots,omitempty" json:"buildRoots,omitempty"`
	// Installs says which of them go into each image.
	Installs workspace.InstallLocks `yaml:"installs,omitempty" json:"installs,omitempty"`
}

// Lock is caasrel.lock.
type Lock struct {
	path  string
	mu    sync.Mutex
	pins  Pins
	saved Pins
	lines map[string]int
	// savedByLikeness has the names of the saved files, by their redact.Likeness.
	savedByLikeness map[string][]string
	// borrowed are digests that hold for this run, and are not saved.
	borrowed map[string]string
}

// ReadLock reads a lock, which need not exist.
func ReadLock(path string) (*Lock, error) {
	l := &Lock{path: path, lines: map[string]int{}, savedByLikeness: map[string][]string{}, borrowed: map[string]string{}}
	if _, err := os.Stat(path); err == nil {
		root, err := yamlfile.LoadVersioned(path, &l.saved)
		if err != nil {
			return nil, err
		}
		valid := regexp.MustCompile(`(?i)^sha256:[0-9a-f]{64}$`)
		for _, p := range append(yamlfile.Pairs(yamlfile.Get(root, "files")), yamlfile.Pairs(yamlfile.Get(root, "images"))...) {
			l.lines[p.Key.Value] = p.Value.Line
			if !valid.MatchString(p.Value.Value) {
				return nil, l.at(p.Key.Value).Errorf("%q is no SHA-256 digest", p.Value.Value).Hint("remove the line, and run `caasrel lock`")
			}
		}
	}
	l.pins = Pins{Version: yamlfile.FormatVersion, Files: map[string]string{}, Images: map[string]string{}, BuildRoots: l.saved.BuildRoots, Installs: l.saved.Installs}
	maps.Copy(l.pins.Files, l.saved.Files)
	maps.Copy(l.pins.Images, l.saved.Images)
	for _, name := range slices.Sorted(maps.Keys(l.saved.Files)) {
		likeness := redact.Likeness(name)
		l.savedByLikeness[likeness] = append(l.savedByLikeness[likeness], name)
	}
	return l, nil
}

func (l *Lock) at(source string) problem.Pos { return problem.Pos{File: l.path, Line: l.lines[source]} }

func (l *Lock) section(source string) map[string]string {
	if workspace.IsURL(source) {
		return l.pins.Files
	}
	return l.pins.Images
}

// Digest returns what a source is pinned to, or "".
func (l *Lock) Digest(source string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.ToLower(cmp.Or(l.section(source)[source], l.borrowed[source]))
}

// pin records a digest on first use, and checks it ever after.
func (l *Lock) pin(source, digest, from string) error {
	l.mu.Lock()
	want := cmp.Or(l.section(source)[source], l.borrowed[source])
	if want == "" {
		l.section(source)[source] = digest
	}
	l.mu.Unlock()
	if want != "" && !strings.EqualFold(want, digest) {
		return l.mismatch(source, redact.Shown(source), digest, from)
	}
	return nil
}

func (l *Lock) mismatch(source, shown, digest, from string) error {
	return l.at(source).Errorf("wrong checksum for %s\n    the lock has %s\n    but %s has %s", shown, l.Digest(source), from, digest).
		Hint("find out why it changed; to accept it, run `caasrel lock --update`")
}

// Forget drops a pin, so that the source is fetched anew.
func (l *Lock) Forget(source string) { delete(l.section(source), source) }

// Keep drops every pin but those of the given sources.
func (l *Lock) Keep(wanted func(source string) bool) {
	for _, section := range []map[string]string{l.pins.Files, l.pins.Images} {
		maps.DeleteFunc(section, func(source, _ string) bool { return !wanted(source) })
	}
}

// UseRoots has the lock save a workspace's entries for build roots and images, as they are by then.
func (l *Lock) UseRoots(w *workspace.Workspace) {
	l.pins.BuildRoots = w.RootLocks
	l.pins.Installs = w.InstallLocks
}

// Pins returns the lock's content.
func (l *Lock) Pins() Pins { return l.pins }

// Saved returns the content that the lock had when it was read.
func (l *Lock) Saved() Pins { return l.saved }

// Save writes the lock if it changed.
func (l *Lock) Save() error {
	sameRoots := len(l.pins.BuildRoots)+len(l.saved.BuildRoots) == 0 || reflect.DeepEqual(l.pins.BuildRoots, l.saved.BuildRoots)
	sameInstalls := len(l.pins.Installs)+len(l.saved.Installs) == 0 || reflect.DeepEqual(l.pins.Installs, l.saved.Installs)
	if maps.Equal(l.pins.Files, l.saved.Files) && maps.Equal(l.pins.Images, l.saved.Images) && sameRoots && sameInstalls {
		return nil
	}
	out := bytes.NewBufferString("# Written by caasrel. Commit it: builds check every source against it.\n")
	enc := yaml.NewEncoder(out)
	enc.SetIndent(2)
	if err := enc.Encode(l.pins); err != nil {
		return err
	}
	return safefile.WriteSynced(l.path, out.Bytes(), 0o644)
}
