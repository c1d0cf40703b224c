package yamlfile

import (
	"reflect"
	"strings"
)

// Schema is the part of JSON Schema that describes what Load accepts.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	// Additional is false for a struct, and the values' schema for a map.
	Additional any `json:"additionalProperties,omitempty"`
}

// SchemaOf describes a struct by its yaml, enum and doc tags.
func SchemaOf[T any](title string) *Schema {
	s := schemaOf(reflect.TypeFor[T]())
	s.Dialect, s.Title = "http://json-schema.org/draft-07/schema#", title
	return s
}

func schemaOf(t reflect.Type) *Schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.String: // An unquoted 1.30 or 0755 is taken as typed.
		return &Schema{Type: []string{"string", "number", "boolean"}}
	case reflect.Int:
		return &Schema{Type: []string{"integer"}}
	case reflect.Bool:
		return &Schema{Type: []string{"boolean"}}
	case reflect.Slice: // One item may stand for a list.
		return &Schema{AnyOf: []*Schema{{Type: []string{"array"}, Items: schemaOf(t.Elem())}, schemaOf(t.Elem())}}
	case reflect.Map:
		return &Schema{Type: []string{"object"}, Additional: schemaOf(t.Elem())}
	case reflect.Struct:
		s := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{}, Additional: false}
		if switchField(t) >= 0 {
			s.Type = append(s.Type, "boolean")
		}
		for field := range t.Fields() {
			key, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if key == "" {
				continue
			}
			property := schemaOf(field.Type)
			property.Description, property.Enum = field.Tag.Get("doc"), strings.Fields(strings.ReplaceAll(field.Tag.Get("enum"), ",", " "))
			if s.Properties[key] = property; option == "required" {
				s.Required = append(s.Required, key)
			}
		}
		return s
	}
	return &Schema{}
}
