package read

import (
	"strings"

	"github.com/caasrel/caasrel/internal/store"
)

// These are a stored format, since later builds are compared with what records hold.
const (
	// mostNamedFiles keeps a record small. Beyond it, the files are one input.
	mostNamedFiles = 100
	// namedDigits is the length of an input's digest. It only has to tell a change, since InputsV2 covers the files too.
	namedDigits = 16
)

// Named returns the v2 digest, and a short digest of each input by a name that an error can show.
// Those cover what the v2 digest does, and all else that the scripts are given.
func (g *Inputs) Named() (digestV2 string, named map[string]string, err error) {
	inputs, err := g.fingerprintV2()
	if err != nil {
		return "", nil, err
	}
	files := Fingerprint{}
	all := Fingerprint{}
	for name, value := range inputs {
		if strings.HasPrefix(name, macroEntry) {
			all[name] = value
		} else {
			files[name] = value
		}
	}
	if len(files) > mostNamedFiles {
		files = Fingerprint{"one of its files": files.Digest()}
	}
	named = map[string]string{}
	secrets := g.hasher.Release.secrets()
	for _, entries := range []Fingerprint{files, all, g.outside} {
		for name, value := range entries {
			named[secrets.Mask(name)] = store.Hex(store.Digest([]byte(value)))[:namedDigits]
		}
	}
	return inputs.Digest(), named, nil
}

// MayBeVolatile reports whether a name that Named gives is of a macro, a variable or a command.
func MayBeVolatile(name string) bool {
	return strings.HasPrefix(name, macroEntry) || strings.HasPrefix(name, "$") || strings.HasPrefix(name, "%")
}
