package store

import "testing"

func TestEveryByteOfANameCounts(t *testing.T) {
	type file struct{ Name string }
	for _, shape := range []func(string) any{
		func(name string) any { return name },
		func(name string) any { return []*file{nil, {name}} },
		func(name string) any { return map[string]int{name: 1} },
		func(name string) any { return map[string]any{"a": file{name}, "b": nil} },
	} {
		key := KeyOf("test", shape("caf\xe9"))
		if key == KeyOf("test", shape("caf\xe8")) || key != KeyOf("test", shape("caf\xe9")) {
			t.Errorf("the key of %#v does not follow its bytes", shape("caf\xe9"))
		}
	}
	s := Open(t.Context(), t.TempDir(), t.TempDir(), false)
	s.PutResult("key", file{"caf\xe9"})
	var got file
	if s.GetResult("key", &got) && got.Name != "caf\xe9" {
		t.Errorf("the name came back as %q", got.Name)
	}
}
