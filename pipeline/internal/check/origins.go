package check

import (
	"os"
	"path"
	"strings"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// origins finds the workspace's file that a packed file came from.
type origins struct {
	text *render.Text
	// byText has the files by the digest of their text, and byBase by their last name.
	byText, byBase map[string][]*deploy.File
}

func newOrigins(text *render.Text) *origins {
	o := &origins{text, map[string][]*deploy.File{}, map[string][]*deploy.File{}}
	for i := range text.Files {
		f := &text.Files[i]
		digest := store.Digest([]byte(f.Text))
		o.byText[digest] = append(o.byText[digest], f)
		o.byBase[path.Base(f.Name)] = append(o.byBase[path.Base(f.Name)], f)
	}
	return o
}

// sharedTail counts the names that two paths end with alike.
func sharedTail(a, b string) int {
	left, right := strings.Split(a, "/"), strings.Split(b, "/")
	n := 0
	for n < min(len(left), len(right)) && left[len(left)-1-n] == right[len(right)-1-n] {
		n++
	}
	return n
}

// closest returns the file whose path ends most like name, by least names or more.
// Among equals, the component's own wins.
func closest(files []*deploy.File, component, name string, least int) *deploy.File {
	var best *deploy.File
	for _, f := range files {
		shared := sharedTail(f.Name, name)
		if shared > least || shared == least && (best == nil || f.Component == component && best.Component != component) {
			best = f
			least = shared
		}
	}
	return best
}

// equal returns the file that has this very text, or nil.
func (o *origins) equal(component, name, text string) *deploy.File {
	return closest(o.byText[store.Digest([]byte(text))], component, name, 0)
}

// namesake returns the component's file at the same place in a role of the same name, or nil.
func (o *origins) namesake(component string, f *deploy.File) *deploy.File {
	var own []*deploy.File
	for _, other := range o.byBase[path.Base(f.Name)] {
		if other.Component == component {
			own = append(own, other)
		}
	}
	depth := strings.Count(strings.TrimPrefix(f.Name, f.Role.Dir), "/") + 1
	return closest(own, component, f.Name, depth)
}

// name returns the path of the input that has a packed file's content, or else otherwise.
func (o *origins) name(packed packedFile, otherwise string) string {
	if f := o.equal("", packed.path, string(packed.data)); f != nil {
		return f.Path
	}
	for _, c := range o.text.Workspace.Components {
		for _, item := range o.text.Items[c.Name] {
			if info, err := os.Stat(item.Path); err != nil || info.Size() != int64(len(packed.data)) {
				continue
			}
			if data, err := os.ReadFile(item.Path); err == nil && store.Digest(data) == packed.digest {
				return item.Path
			}
		}
	}
	return otherwise
}
