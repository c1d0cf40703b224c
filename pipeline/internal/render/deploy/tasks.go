package deploy

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/yamlfile"
)

// taskLists are the keys of a block or a play that hold tasks.
var taskLists = []string{"block", "rescue", "always", "tasks", "pre_tasks", "post_tasks", "handlers"}

// task is one call of a module, as written.
type task struct {
	args *yaml.Node
	// conditional is set if a `when` may skip it, or it is in a file that may not be included.
	conditional bool
}

// tasks returns the calls of a module, under any collection's name, in a file of tasks or a playbook.
func (f *File) tasks(module string) []task {
	if f.Part != "tasks" && f.Part != "handlers" && f.Part != "" || !strings.Contains(f.Text, module+":") {
		return nil
	}
	return f.calls(module, f.Role != nil && !f.alwaysRuns(maxImportDepth))
}

// maxImportDepth ends the search through files that import each other.
const maxImportDepth = 4

// alwaysRuns reports whether a role's file is its main one, or is imported from there with no condition.
func (f *File) alwaysRuns(depth int) bool {
	if isMain(f.Name, f.Role.Dir, "tasks") {
		return true
	}
	for _, other := range f.Role.Files {
		if depth == 0 || other.Part != "tasks" || !strings.Contains(other.Text, path.Base(f.Name)) {
			continue
		}
		for _, t := range slices.Concat(other.calls("import_tasks", false), other.calls("include_tasks", false)) {
			imported := path.Join(path.Dir(other.Name), cmp.Or(t.args.Value, yamlfile.Text(t.args, "file")))
			if imported == f.Name && !t.conditional && other.alwaysRuns(depth-1) {
				return true
			}
		}
	}
	return false
}

func (f *File) calls(module string, conditional bool) (found []task) {
	var visit func(list *yaml.Node, conditional bool)
	visit = func(list *yaml.Node, conditional bool) {
		for _, item := range yamlfile.Items(list) {
			conditional := conditional || yamlfile.Get(item, "when") != nil
			for _, p := range yamlfile.Pairs(item) {
				if key := p.Key.Value; key == module || strings.HasSuffix(key, "."+module) {
					found = append(found, task{p.Value, conditional})
				} else if slices.Contains(taskLists, key) {
					visit(p.Value, conditional || key == "rescue")
				}
			}
		}
	}
	root, _ := yamlfile.ParseOne(f.Path, f.Text) // What does not parse has no tasks to read.
	visit(root, conditional)
	return found
}

// templating returns the tasks of f's role that render it. A src with a variable in it
// counts for each .j2 file that it could name. It is slow, so callers ask only when they must.
func (f *File) templating() (found []task) {
	if f.Role == nil {
		return nil
	}
	variable := regexp.MustCompile(`\{\{.*\}\}`)
	pair := regexp.MustCompile(`\bsrc=["']?((?:\{\{.*?\}\}|[^\s"'])+)`)
	for _, other := range f.Role.Files {
		for _, t := range other.tasks("template") {
			src := yamlfile.Text(t.args, "src")
			if m := pair.FindStringSubmatch(t.args.Value); m != nil {
				src = m[1]
			}
			pattern := variable.ReplaceAllString(src, "*")
			matches, _ := path.Match(path.Base(pattern), path.Base(f.Name))
			if matches && (pattern == src || path.Ext(f.Name) == ".j2") {
				found = append(found, t)
			}
		}
	}
	return found
}

// inlineObjects adds what the k8s module is given to apply.
func (o *observer) inlineObjects(f *File) {
	if !strings.Contains(f.Text, "definition") {
		return
	}
	for _, t := range f.tasks("k8s") {
		for _, key := range []string{"definition", "resource_definition"} {
			definition := yamlfile.Get(t.args, key)
			if definition == nil || yamlfile.Text(t.args, "state") == "absent" {
				continue
			}
			objects := append(yamlfile.Items(definition), definition)
			if definition.Kind == yaml.ScalarNode {
				// The blank lines give each object its line in the file.
				objects, _ = yamlfile.Parse(f.Path, strings.Repeat("\n", definition.Line)+definition.Value)
			}
			o.view.Inline = append(o.view.Inline, Inline{Manifest{Path: f.Path, Source: f.Source, Text: f.Text}, objects, t.conditional})
		}
	}
}
