package workspace

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/yamlfile"
)

// mergeValues layers the components' defaults, the configuration, --values and --set.
func (w *Workspace) mergeValues(all []*Component) error {
	w.Values = map[string]any{}
	for _, c := range all {
		merge(w.Values, c.Manifest.Values)
	}
	if err := w.overrideValues(all, w.Config.Values, w.Config.Pos.File, "values"); err != nil {
		return err
	}
	for _, file := range w.Options.ValueFiles {
		var values map[string]any
		if err := yamlfile.Load(file, &values); err != nil {
			return err
		}
		if err := w.overrideValues(all, values, file); err != nil {
			return err
		}
	}
	for _, setting := range w.Options.Set {
		path, text, ok := strings.Cut(setting, "=")
		keys := strings.Split(path, ".")
		if !ok || slices.Contains(keys, "") {
			return problem.Usage("--set %s is not PATH=VALUE", setting).Hint("write it as --set etcd.mode=proxy")
		}
		value := yamlfile.Scalar(text)
		for _, key := range slices.Backward(keys) {
			value = map[string]any{key: value}
		}
		if _, err := checkValues(all, nil, w.Values, value.(map[string]any)); err != nil {
			return problem.Usage("--set %s: %w", setting, err)
		}
		merge(w.Values, value.(map[string]any))
	}
	return nil
}

// overrideValues merges values that stand in a file, under the given keys.
func (w *Workspace) overrideValues(all []*Component, values map[string]any, file string, under ...string) error {
	if path, err := checkValues(all, nil, w.Values, values); err != nil {
		at := problem.Pos{File: file}
		root, _ := yamlfile.Read(file)
		for _, key := range append(under, path...) {
			for _, p := range yamlfile.Pairs(root) {
				if strings.EqualFold(p.Key.Value, key) {
					root = p.Value
					at.Line = p.Key.Line
				}
			}
		}
		return problem.Locate(err, at)
	}
	merge(w.Values, values)
	return nil
}

// checkValues refuses a value outside its choices, and a key that misspells one that
// the components declare. It gives both the declared letter case.
func checkValues(all []*Component, path []string, known, values map[string]any) ([]string, error) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		here := append(slices.Clone(path), key)
		if _, ok := known[key]; !ok && len(key) > 2 {
			near := problem.Nearest(key, declaredKeys(all, path))
			if near != "" && !strings.EqualFold(near, key) {
				return here, problem.New("no component has a value %s", strings.Join(here, ".")).Hint("did you mean `%s`?", near)
			}
			if near != "" {
				delete(values, key)
				key = near
				here[len(path)] = near
				values[key] = value
			}
		}
		knownBelow, wantsMap := known[key].(map[string]any)
		if below, ok := value.(map[string]any); ok {
			if at, err := checkValues(all, here, knownBelow, below); err != nil {
				return at, err
			}
		} else if wantsMap && value != nil {
			return here, problem.New("%s is a group of values", strings.Join(here, ".")).
				Hint("set one of its keys: %s", strings.Join(slices.Sorted(maps.Keys(knownBelow)), ", "))
		}
		for _, c := range all {
			if err := checkKind(strings.Join(here, "."), c.defaultsAt(path)[key], value); err != nil {
				return here, err
			}
			choices := c.Manifest.Choices[strings.Join(here, ".")]
			if i := slices.IndexFunc(choices, func(s string) bool { return strings.EqualFold(s, fmt.Sprint(value)) }); i >= 0 {
				values[key] = yamlfile.Scalar(choices[i])
			} else if len(choices) > 0 {
				return here, problem.New("%s cannot be %q", strings.Join(here, "."), fmt.Sprint(value)).
					Hint("choose from: %s", strings.Join(choices, ", "))
			}
		}
	}
	return nil, nil
}

// checkKind holds a value to its default, where that is a number or a list.
// What Ansible is to fill in cannot be judged yet.
func checkKind(name string, declared, value any) error {
	text := fmt.Sprint(value)
	if _, isText := value.(string); isText && jinja.IsTemplate(text) {
		return nil
	}
	switch declared.(type) {
	case int, float64:
		if _, err := strconv.ParseFloat(text, 64); err != nil || !strings.ContainsAny(text, "0123456789") {
			return problem.New("%s must be a number", name).Hint("write one such as %v", declared)
		}
	case []any:
		if _, ok := value.([]any); !ok && value != nil {
			return problem.New("%s must be a list", name).Hint("write it as [a, b], in %s or a file of values", ConfigName)
		}
	}
	return nil
}

func (c *Component) defaultsAt(path []string) map[string]any {
	values := c.Manifest.Values
	for _, key := range path {
		values, _ = values[key].(map[string]any)
	}
	return values
}

func declaredKeys(all []*Component, path []string) []string {
	var keys []string
	for _, c := range all {
		keys = slices.AppendSeq(keys, maps.Keys(c.defaultsAt(path)))
	}
	slices.Sort(keys)
	return keys
}

func merge(into, from map[string]any) {
	for key, value := range from {
		below, isMap := value.(map[string]any)
		existing, wasMap := into[key].(map[string]any)
		switch {
		case isMap && !wasMap:
			existing = map[string]any{}
			into[key] = existing
			fallthrough
		case isMap:
			merge(existing, below)
		case value != nil || !wasMap:
			into[key] = value
		}
	}
}

// Variables returns the values as conditions and templates see them: each by
// its own name, and all under `values`.
func (w *Workspace) Variables() map[string]any {
	vars := maps.Clone(w.Values)
	vars["values"] = w.Values
	return vars
}
