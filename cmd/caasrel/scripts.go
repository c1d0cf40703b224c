package main

import (
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/releases/keys"
	"github.com/caasrel/caasrel/releases/keys/kms"
	"github.com/caasrel/caasrel/spec/workspace"
)

// keyLocations returns the keys that flags and the environment name.
func (a *app) keyLocations() []string {
	return append([]string{a.publishing.RPMKey, a.getenv(keys.CosignVariable), a.getenv(keys.RPMVariable)}, a.keys...)
}

// scriptEnv is the environment for all that a spec runs.
func (a *app) scriptEnv(config workspace.Config) []string {
	signing := config.Signing
	var secret []string
	for _, location := range append(a.keyLocations(), signing.Key, signing.RPMKey) {
		if name, ok := keys.Variable(location); ok {
			secret = append(secret, name)
		}
	}
	secret = append(secret, a.kmsVariables(slices.Concat(a.keyLocations(), []string{signing.Key, signing.RPMKey}, signing.Trust))...)
	env := process.Scrub(a.env, secret...)
	for _, name := range config.PassEnv {
		if value := a.getenv(name); value != "" && !slices.Contains(append(secret, keys.CosignPassword, keys.RPMPassword), name) {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// kmsVariables returns the names in the environment that belong to the KMS of any of the keys.
func (a *app) kmsVariables(locations []string) (names []string) {
	for _, location := range locations {
		reference, ok := kms.Parse(location)
		if !ok {
			continue
		}
		for _, entry := range a.env {
			if name, _, _ := strings.Cut(entry, "="); reference.Reads(name) {
				names = append(names, name)
			}
		}
	}
	return names
}
