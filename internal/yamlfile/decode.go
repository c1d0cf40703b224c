package yamlfile

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
)

// Load reads a file into the struct that out points to.
//
// An unknown or repeated key is an error. Keys match in any letter case, a
// string gets the text as typed (1.30, 0755), and one item may stand for a
// list. A field of type problem.Pos receives the place of its struct. The tags
// `yaml:"key,required"` and `enum:"a,b"` are enforced. A struct with a field
// tagged `yaml:",switch"` may also be written as true or false, which that field receives.
func Load(path string, out any) error {
	root, err := Read(path)
	if err != nil {
		return err
	}
	return Decode(path, root, out)
}

// Decode is Load for a node.
func Decode(path string, n *yaml.Node, out any) error {
	return decoder{path}.value(n, reflect.ValueOf(out).Elem(), "the file")
}

type decoder struct{ path string }

func (d decoder) at(n *yaml.Node) problem.Pos { return problem.Pos{File: d.path, Line: n.Line} }

func (d decoder) value(n *yaml.Node, v reflect.Value, name string) error {
	if n = Follow(n); IsNull(n) {
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(n, v.Elem(), name)
	case reflect.Interface:
		v.Set(reflect.ValueOf(Value(n)))
		return d.refuseRepeatsBelow(n)
	case reflect.Slice:
		items := Items(n)
		if n.Kind != yaml.SequenceNode {
			items = []*yaml.Node{n}
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			if err := d.value(item, v.Index(i), "an item of "+name); err != nil {
				return err
			}
		}
		return nil
	case reflect.Map, reflect.Struct:
		if strings.Contains(n.Value, ":\u00a0") {
			return d.at(n).Errorf("%s has a no-break space after a colon", name).Hint("type an ordinary space in its place")
		}
		if i := switchField(v.Type()); i >= 0 && n.Kind == yaml.ScalarNode {
			return d.value(n, v.Field(i), name)
		}
		if n.Kind != yaml.MappingNode {
			return d.at(n).Errorf("%s must be a mapping", name).Hint("write `key: value` lines, with a space after each colon")
		}
		if err := d.refuseRepeats(n, v.Kind() == reflect.Struct); err != nil {
			return err
		}
		if v.Kind() == reflect.Map {
			return d.entries(n, v)
		}
		return d.fields(n, v)
	default:
		return d.scalar(n, v, name)
	}
}

// switchField returns the index of the field that takes true or false, or -1.
func switchField(t reflect.Type) int {
	if t.Kind() != reflect.Struct {
		return -1
	}
	return slices.IndexFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.Tag.Get("yaml") == ",switch" })
}

func (d decoder) refuseRepeats(n *yaml.Node, anyCase bool) error {
	seen := map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		id := key.Value
		if anyCase {
			id = strings.ToLower(id)
		}
		if line, ok := seen[id]; ok {
			return d.at(key).Errorf("key %q is set twice", key.Value).Hint("join it with the one on line %d", line)
		}
		seen[id] = key.Line
	}
	return nil
}

func (d decoder) refuseRepeatsBelow(n *yaml.Node) error {
	for _, child := range n.Content {
		if err := d.refuseRepeatsBelow(child); err != nil {
			return err
		}
	}
	if n.Kind != yaml.MappingNode {
		return nil
	}
	return d.refuseRepeats(n, false)
}

func (d decoder) entries(n *yaml.Node, v reflect.Value) error {
	v.Set(reflect.MakeMap(v.Type()))
	for _, p := range Pairs(n) {
		item := reflect.New(v.Type().Elem()).Elem()
		if err := d.value(p.Value, item, "`"+p.Key.Value+"`"); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(p.Key.Value), item)
	}
	return nil
}

func (d decoder) fields(n *yaml.Node, v reflect.Value) error {
	byKey := map[string]reflect.Value{}
	choices := map[string]string{}
	var required []string
	for i := range v.NumField() {
		field := v.Type().Field(i)
		if field.Type == reflect.TypeFor[problem.Pos]() {
			v.Field(i).Set(reflect.ValueOf(d.at(n)))
		} else if key, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" {
			byKey[key], choices[key] = v.Field(i), field.Tag.Get("enum")
			if option == "required" {
				required = append(required, key)
			}
		}
	}
	known := slices.Sorted(maps.Keys(byKey))
	for _, p := range Pairs(n) {
		i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, p.Key.Value) })
		if i < 0 {
			return d.at(p.Key).Errorf("unknown key %q", p.Key.Value).Hint("%s", problem.Suggest(p.Key.Value, known))
		}
		if err := d.value(p.Value, byKey[known[i]], "`"+known[i]+"`"); err != nil {
			return err
		}
		if field, allowed := byKey[known[i]], strings.Split(choices[known[i]], ","); len(allowed) > 1 && !field.IsZero() {
			if field.SetString(strings.ToLower(field.String())); !slices.Contains(allowed, field.String()) {
				return d.at(p.Value).Errorf("`%s` cannot be %q", known[i], p.Value.Value).Hint("%s", problem.Suggest(p.Value.Value, allowed))
			}
		}
	}
	for _, key := range required {
		if byKey[key].IsZero() {
			return d.at(n).Errorf("key %q is missing", key).Hint("add it, with a value")
		}
	}
	return nil
}

func (d decoder) scalar(n *yaml.Node, v reflect.Value, name string) error {
	if n.Kind != yaml.ScalarNode {
		return d.at(n).Errorf("%s must be a single value", name).Hint("put it in quotes if it holds {, [ or a colon")
	}
	switch v.Kind() {
	case reflect.Int:
		i, err := strconv.Atoi(n.Value)
		if err != nil {
			return d.at(n).Errorf("%s is %q, which is no whole number", name, n.Value).Hint("write digits only")
		}
		v.SetInt(int64(i))
	case reflect.Bool:
		word := strings.ToLower(n.Value)
		yes := slices.Contains([]string{"true", "yes", "on"}, word)
		if !yes && !slices.Contains([]string{"false", "no", "off"}, word) {
			return d.at(n).Errorf("%s is %q", name, n.Value).Hint("write true or false")
		}
		v.SetBool(yes)
	default:
		v.SetString(n.Value)
	}
	return nil
}

// Value converts a node to a template value.
func Value(n *yaml.Node) any {
	switch n = Follow(n); {
	case IsNull(n):
		return nil
	case n.Kind == yaml.MappingNode:
		m := map[string]any{}
		for _, p := range Pairs(n) {
			m[p.Key.Value] = Value(p.Value)
		}
		return m
	case n.Kind == yaml.SequenceNode:
		list := []any{}
		for _, item := range n.Content {
			list = append(list, Value(item))
		}
		return list
	case n.Style != 0:
		return n.Value
	}
	return Scalar(n.Value)
}

// Scalar gives unquoted text its type, but only where that loses nothing: 1.30
// and 0755 stay text.
func Scalar(text string) any {
	if i, err := strconv.Atoi(text); err == nil && strconv.Itoa(i) == text {
		return i
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && strings.Contains(text, ".") && strconv.FormatFloat(f, 'f', -1, 64) == text {
		return f
	}
	if word := strings.ToLower(text); word == "true" || word == "false" {
		return word == "true"
	}
	return text
}
