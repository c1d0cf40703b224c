package process

import (
	"regexp"
	"slices"
	"strings"
)

var secretWords = []string{
	"PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "TOKEN", "CREDENTIAL", "APIKEY", "PRIVATEKEY",
}

var secretParts = []string{"KEY", "KEYS", "PASS", "PW", "PAT", "AUTH", "JWT", "CREDS", "PSW"}

// secretNames are credentials of Vault and Azure that no word gives away.
var secretNames = []string{"VAULT_HEADERS", "VAULT_MFA", "AZURE_CLIENT_CERTIFICATE_PATH", "IDENTITY_HEADER"}

// Scrub returns env without the variables that hold secrets, judged by name and
// by value, and without the named ones. A URL only loses its user and password.
func Scrub(env []string, named ...string) []string {
	// Over HTTP, a user with no password is often a token.
	userinfo := regexp.MustCompile(`(https?://)[^/\s]*@|(://)[^/@\s]*:[^/\s]*@`)
	var clean []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if !slices.Contains(named, name) && !IsSecretName(name) && !strings.Contains(value, "PRIVATE KEY") {
			if strings.Contains(value, "@") {
				entry = userinfo.ReplaceAllString(entry, "$1$2")
			}
			clean = append(clean, entry)
		}
	}
	return clean
}

// IsSecretName reports whether a variable's name suggests a secret.
func IsSecretName(name string) bool {
	name = strings.ToUpper(name)
	parts := strings.Split(name, "_")
	return slices.Contains(secretNames, name) ||
		slices.ContainsFunc(secretWords, func(w string) bool { return strings.Contains(name, w) }) ||
		slices.ContainsFunc(secretParts, func(p string) bool { return slices.Contains(parts, p) }) ||
		len(parts) > 1 && parts[len(parts)-1] == "PWD"
}

// Getenv looks a variable up in env.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Unique returns env with only the last entry of each name.
func Unique(env []string) (unique []string) {
	seen := map[string]bool{}
	for _, entry := range slices.Backward(env) {
		if name, _, _ := strings.Cut(entry, "="); !seen[name] {
			seen[name] = true
			unique = append(unique, entry)
		}
	}
	slices.Reverse(unique)
	return unique
}
