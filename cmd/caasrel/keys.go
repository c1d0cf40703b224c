package main

import (
	"cmp"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/pgp"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec/workspace"
)

const (
	envScheme      = "env://"
	cosignPassword = "COSIGN_PASSWORD"
	rpmPassword    = "CAASREL_RPM_PASSWORD"
)

type signingFlags struct {
	key, rpmKey string
	noSign      bool
}

// keyLocations returns the keys that flags and the environment name.
func (a *app) keyLocations() []string {
	return []string{a.signing.key, a.signing.rpmKey, a.getenv("CAASREL_KEY"), a.getenv("CAASREL_RPM_KEY")}
}

// chooseKeys returns the keys' locations. A dry run ignores all but those on the command line.
func (a *app) chooseKeys(w *workspace.Workspace, dryRun bool) (cosignKey, rpmKey string) {
	if dryRun || a.signing.noSign {
		return a.signing.key, a.signing.rpmKey
	}
	return a.chooseKey(w, a.signing.key, "CAASREL_KEY", w.Config.Signing.Key), a.chooseKey(w, a.signing.rpmKey, "CAASREL_RPM_KEY", w.Config.Signing.RPMKey)
}

// chooseKey returns the location from the flag, else the variable, else the configuration.
func (a *app) chooseKey(w *workspace.Workspace, flag, variable, configured string) string {
	if configured != "" && !strings.HasPrefix(configured, envScheme) && !strings.Contains(configured, "-----") {
		configured = w.Path(configured)
	}
	return cmp.Or(flag, a.getenv(variable), configured)
}

// readKey reads a file or env://NAME. A key in a binary form stays as it is.
func (a *app) readKey(location string) ([]byte, error) {
	if strings.Contains(location, "-----") { // Never print this one.
		return nil, problem.Usage("a key was given in place of its location").Hint("put it in a variable, and pass env://NAME")
	}
	if name, ok := strings.CutPrefix(location, envScheme); ok {
		if a.getenv(name) == "" {
			return nil, problem.New("the variable %s, which should hold a key, is empty", name).Hint("set it to the key file's content")
		}
		return []byte(textfile.Clean([]byte(a.getenv(name)))), nil
	}
	data, err := textfile.ReadRaw(a.abs(location))
	if text := textfile.Clean(data); strings.Contains(text, "-----BEGIN") {
		data = []byte(text)
	}
	return data, err
}

// rpmKey opens an OpenPGP key. It returns nil for no location.
func (a *app) rpmKey(location string) (*pgp.Key, error) {
	if location == "" {
		return nil, nil
	}
	data, err := a.readKey(location)
	if err != nil {
		return nil, err
	}
	return pgp.Load(location, data, a.getenv(rpmPassword))
}

// cosignKey opens a private key. It returns nil for no location.
func (a *app) cosignKey(location string) (*images.Key, error) {
	if location == "" {
		return nil, nil
	}
	pem, err := a.readKey(location)
	if err != nil {
		return nil, err
	}
	return images.LoadKey(location, pem, a.getenv(cosignPassword))
}
