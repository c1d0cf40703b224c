package filecaps

import (
	"encoding/hex"
	"strings"
	"testing"
)

// The values are what setcap writes.
var values = map[string]string{
	"cap_net_admin=ep":                 "0100000200100000000000000000000000000000",
	"CAP_NET_RAW,cap_bpf+ep":           "0100000200200000000000008000000000000000",
	"cap_chown=p cap_kill=i":           "0000000201000000200000000000000000000000",
	"cap_chown,cap_kill=eip cap_kill=": "0100000201000000010000000000000000000000",
	"cap_chown=eip-i":                  "0100000201000000000000000000000000000000",
	"=ep cap_chown-ep":                 "01000002feffffff00000000ff01000000000000",
	"cap_chown=":                       "",
}

func TestValues(t *testing.T) {
	for text, want := range values {
		value, err := Parse(text)
		if got := hex.EncodeToString(value); err != nil || got != want {
			t.Errorf("%s: got %s, %v, want %s", text, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"cap_net_admin":           "no list of capabilities with flags",
		"cap_net_admin=x":         "no list of capabilities with flags",
		"+ep":                     "no list of capabilities with flags",
		"NET_ADMIN=ep":            "no capability net_admin",
		"cap_chown=ep cap_kill=p": "only some",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
