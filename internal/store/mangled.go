package store

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// mangled reports whether JSON may have replaced bytes that are not UTF-8, as a file's name can have.
func mangled(encoded []byte) bool { return bytes.Contains(encoded, []byte(`\ufffd`)) }

// writeMangled writes the bytes of each string in v that JSON cannot hold, so that two such names get different keys.
func writeMangled(w io.Writer, v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			_, _ = fmt.Fprintf(w, "%q", v.String())
		}
	case reflect.Pointer, reflect.Interface:
		writeMangled(w, v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			writeMangled(w, v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Type().Field(i)
			if (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" {
				writeMangled(w, v.Field(i))
			}
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		for _, key := range keys {
			writeMangled(w, key)
			writeMangled(w, v.MapIndex(key))
		}
	default:
	}
}
