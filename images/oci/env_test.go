package oci

import (
	"strings"
	"testing"
)

func TestEnvExpandsAsADockerfile(t *testing.T) {
	base := &Artifact{RawConfig: []byte(`{"config": {"Env": ["PATH=/usr/bin", "EMPTY=", "LANG=C"]}}`)}
	for written, want := range map[string]string{
		"/opt/bin:$PATH":           "/opt/bin:/usr/bin",
		"${LANG}.UTF-8":            "C.UTF-8",
		"$HOME_DIR/x":              "/srv/x",
		"a${NONE:-}b":              "ab",
		"${X:+$X:}":                "",
		"${EMPTY:-a} ${EMPTY-a}":   "a ",
		"${EMPTY:+a} ${EMPTY+a}":   " a",
		"${NONE:-${LANG}!}":        "C!",
		"${LANG:+-l $LANG}":        "-l C",
		`\$PATH costs $5, $(date)`: "$PATH costs $5, $(date)",
		`{"a": "b\n"} ${NONE:-x`:   `{"a": "b\n"} ${NONE:-x`,
	} {
		got, err := expandEnv(map[string]string{"X": written, "HOME_DIR": "/srv", "LANG": "de"}, base)
		if err != nil || got["X"] != want {
			t.Errorf("%s gives %q and %v, want %q", written, got["X"], err, want)
		}
	}
	if got, _ := expandEnv(map[string]string{"PATH": "/a:$PATH"}, nil); got["PATH"] != "/a:"+defaultPath {
		t.Errorf("on scratch, PATH is %s", got["PATH"])
	}
}

func TestEnvRefusesAVariableWithNoValue(t *testing.T) {
	for _, written := range []string{"pa$word", "/opt/lib:$X", "${NONE}", "${NONE:-$OTHER}"} {
		if _, err := expandEnv(map[string]string{"X": written}, nil); err == nil || !strings.Contains(err.Error(), "does not set") {
			t.Errorf("%s gives %v", written, err)
		}
	}
}
