//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

// setKeys edits standard input with the roles' editor, and prints what Python's own TOML reader finds in the result.
const setKeys = `
import json, sys, tomllib
from caas_toml import Document
document = Document(sys.stdin.read())
cri = ("plugins", "io.containerd.grpc.v1.cri")
for _ in range(2):
    before = str(document)
    document.set(("version",), 2)
    document.set(("disabled_plugins",), [name for name in document.strings(("disabled_plugins",)) if name != "cri"])
    document.set(cri + ("sandbox_image",), 'new"one')
    document.set(cri + ("runc", "SystemdCgroup"), True)
assert before == str(document), "a second run changed it"
print(json.dumps(tomllib.loads(str(document)), sort_keys=True), "# kept" in str(document))
`

func TestContainerdsOtherSettingsAreKept(t *testing.T) {
	t.Parallel()
	const ours = `"runc": {"SystemdCgroup": true}, "sandbox_image": "new\"one"`
	for name, c := range map[string]struct{ before, after string }{
		"only a comment": {"# kept\n", `{"disabled_plugins": [], "plugins": {"io.containerd.grpc.v1.cri": {` + ours + `}}, "version": 2}`},
		"other spellings": {
			"disabled_plugins = [\r\n  \"cri\", # kept out ]\r\n  'zfs',\r\n]\r\n# kept\r\n[ plugins . 'io.containerd.grpc.v1.cri' ] # own\r\n" +
				"\tsandbox_image='old'\r\n\tmax = 7\r\n\trunc.SystemdCgroup = false\r\n[debug]\r\nversion = 9\r\n",
			`{"debug": {"version": 9}, "disabled_plugins": ["zfs"], "plugins": {"io.containerd.grpc.v1.cri": {"max": 7, ` + ours + `}}, "version": 2}`,
		},
		"only a table below": {
			"version = 2\n# kept\n[plugins.\"io.containerd.grpc.v1.cri\".cni]\nbin_dir = \"/x\"",
			`{"disabled_plugins": [], "plugins": {"io.containerd.grpc.v1.cri": {"cni": {"bin_dir": "/x"}, ` + ours + `}}, "version": 2}`,
		},
	} {
		cmd := judge(t, "python3", "-B", "-c", setKeys)
		cmd.Dir = "../components/kubernetes/ansible/roles/kube_common/module_utils"
		cmd.Stdin = strings.NewReader(c.before)
		equal(t, name, succeed(t, cmd), c.after+" True\n")
	}
}
