package oci

import (
	"testing"
)

func TestEnvExpandsAsADockerfile(t *testing.T) {
	base := &Artifact{RawConfig: []byte(`{"config": {"Env": ["PATH=/usr/bin", "EMPTY=", "LANG=C"]}}`)}
	for written, want := range map[string]string{
		"/opt/bin:$PATH":           "/opt/bin:/usr/bin",
		"${LANG}.UTF-8":            "C.UTF-8",
		"$HOME_DIR/x":              "/srv/x",
		"a${NONE}b":                "ab",
		"$X":                       "",
		"${EMPTY:-a} ${EMPTY-a}":   "a ",
		"${EMPTY:+a} ${EMPTY+a}":   " a",
		"${NONE:-${LANG}!}":        "C!",
		"${LANG:+-l $LANG}":        "-l C",
		`\$PATH costs $5, $(date)`: "$PATH costs $5, $(date)",
		`{"a": "b\n"} ${NONE:-x`:   `{"a": "b\n"} ${NONE:-x`,
	} {
		got := expandEnv(t.Context(), map[string]string{"X": written, "HOME_DIR": "/srv", "LANG": "de"}, base)["X"]
		if got != want {
			t.Errorf("%s gives %q, want %q", written, got, want)
		}
	}
	if got := expandEnv(t.Context(), map[string]string{"PATH": "/a:$PATH"}, nil)["PATH"]; got != "/a:"+defaultPath {
		t.Errorf("on scratch, PATH is %s", got)
	}
}
