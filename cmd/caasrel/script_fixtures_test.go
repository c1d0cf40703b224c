package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/caasrel/caasrel/internal/testkeys"
)

const cosignPassword = "for images"

// keySet is what one keygen wrote. All scripts share it, because keygen is slow by design.
type keySet struct {
	sync.Mutex
	files map[string]string
}

var firstKeys, secondKeys keySet

// keys puts what keygen writes in $KEYS, and sets the passwords.
func useKeys(ts *testscript.TestScript, _ bool, _ []string) {
	dir := filepath.Join(ts.Getenv("WORK"), "keys")
	ts.Setenv("KEYS", dir)
	firstKeys.writeTo(ts, dir)
}

// otherkeys DIR puts a second set of keys, with the same passwords, in DIR.
func useOtherKeys(ts *testscript.TestScript, _ bool, args []string) {
	secondKeys.writeTo(ts, ts.MkAbs(args[0]))
}

func (k *keySet) writeTo(ts *testscript.TestScript, dir string) {
	ts.Setenv("COSIGN_PASSWORD", cosignPassword)
	ts.Setenv("CAASREL_RPM_PASSWORD", "for packages")
	k.Lock()
	defer k.Unlock()
	if k.files == nil {
		ts.Check(ts.Exec("caasrel", "keygen", "--out", dir))
		ts.Check(testkeys.LowerCost(filepath.Join(dir, "cosign.key"), cosignPassword))
		files := map[string]string{}
		for _, name := range []string{"cosign.key", "cosign.pub", "rpm.asc", "rpm.pub.asc"} {
			files[name] = ts.ReadFile(filepath.Join(dir, name))
		}
		k.files = files
	}
	for name, text := range k.files {
		writeFixture(ts, filepath.Join(dir, name), text)
	}
}

func writeFixture(ts *testscript.TestScript, path, text string) {
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	ts.Check(os.WriteFile(path, []byte(text), 0o600))
}

// pushimage REFERENCE... has crane push an image for this machine, with its
// reference in the file /origin.
func pushImage(ts *testscript.TestScript, _ bool, references []string) {
	for _, reference := range references {
		image, err := crane.Image(map[string][]byte{"origin": []byte(reference)})
		ts.Check(err)
		config, err := image.ConfigFile()
		ts.Check(err)
		image, err = mutate.ConfigFile(image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: config.RootFS})
		ts.Check(err)
		ts.Check(crane.Push(image, reference))
	}
}

// standins writes a caasrel.yaml that mirrors every source to a stand-in: files
// in a folder, and base images in $REGISTRY.
func standIns(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("caasrel", "list", "--all", "--json"))
	var components []struct{ Sources []string }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &components))
	folder := filepath.Join(ts.Getenv("WORK"), "stand-ins")
	registry := ts.Getenv("REGISTRY")
	mirrors := map[string]string{}
	for _, component := range components {
		for _, source := range component.Sources {
			location, isURL := strings.CutPrefix(source, "https://")
			host, _, _ := strings.Cut(location, "/")
			if isURL {
				mirrors["https://"+host] = filepath.Join(folder, host)
				writeFixture(ts, filepath.Join(folder, location), "#!/bin/sh\nexit 1\n")
			} else {
				mirrors[host] = registry + "/" + host
				pushImage(ts, false, []string{registry + "/" + source})
			}
		}
	}
	encoded, err := json.Marshal(mirrors)
	ts.Check(err)
	const waiver = "waive: [{rule: cannot-start, file: bin/sh, reason: The stand-in base has no shell.}]\n"
	writeFixture(ts, ts.MkAbs("caasrel.yaml"), "version: 1\nmirrors: "+string(encoded)+"\n"+waiver)
}
