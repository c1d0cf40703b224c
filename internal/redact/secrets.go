package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/caasrel/caasrel/internal/process"
)

// Secrets are values that must be neither shown nor shipped. The zero value has none.
type Secrets []form

// form is one way in which a secret may be written.
type form struct {
	text []byte
	// label stands in its place, and what describes it.
	label, what string
}

// shortest is the length below which any text may hold a value by chance.
const shortest = 6

// OfPassed returns the values of the variables that passEnv names. A path on this machine is no secret.
func OfPassed(env, names []string) (all Secrets) {
	for _, name := range names {
		value := process.Getenv(env, name)
		if dir := filepath.Dir(value); filepath.IsAbs(dir) && dir != "/" && isFolder(dir) {
			continue
		}
		all = all.with(value, "$"+name, "the value of "+name+", which passEnv names")
	}
	return all
}

// OfValue returns a value that stars stand for. what describes it.
func OfValue(value, what string) Secrets { return Secrets{}.with(value, "***", what) }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// credentials open keys, in files or in a KMS. Scripts never get them.
var credentials = []string{
	"COSIGN_PASSWORD", "CAASREL_RPM_PASSWORD", "VAULT_TOKEN", "BAO_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
	"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD", "IDENTITY_HEADER", "MSI_SECRET",
	"CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN", "PKCS11_PIN",
}

// OfCredentials returns the keys' passwords and the credentials of a KMS.
func OfCredentials(env []string) (all Secrets) {
	for _, name := range credentials {
		if value := process.Getenv(env, name); isDistinct(value) {
			all = all.with(value, "$"+name, "the value of "+name)
		}
	}
	return all
}

// isDistinct is false for a password such as "password" or "12345678", which honest files hold too.
func isDistinct(value string) bool {
	isOther := func(r rune) bool { return !unicode.IsLetter(r) }
	return len(value) >= 16 || len(value) >= 8 && strings.ContainsFunc(value, unicode.IsLetter) && strings.ContainsFunc(value, isOther)
}

var fileName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.[a-z0-9]{1,4}$`) })

// OfURLs returns the passwords and tokens in URLs. A `key`, or a value that ends
// as a file's name does, is hidden when a URL is shown, but may well name the file.
func OfURLs(addresses []string) (all Secrets) {
	for _, address := range addresses {
		var values []string
		if user := userInfo().FindStringSubmatch(address); user != nil {
			_, password, _ := strings.Cut(user[1], ":")
			values = append(values, cmp.Or(password, user[1]))
		}
		for _, m := range secretParameter().FindAllStringSubmatch(address, -1) {
			if !strings.EqualFold(m[1][1:], "key=") && !fileName().MatchString(m[2]) {
				values = append(values, m[2])
			}
		}
		for _, value := range values {
			if plain, err := url.PathUnescape(value); err == nil && isDistinct(plain) {
				all = all.with(value, "***", "a URL's password or token").with(plain, "***", "a URL's password or token")
			}
		}
	}
	return all
}

// with adds a value as it is, line by line, and as URLs, JSON, a shell's trace and base64 write it.
func (s Secrets) with(value, label, what string) Secrets {
	value = strings.TrimSpace(value)
	if len(value) < shortest {
		return s
	}
	inJSON, _ := json.Marshal(value)
	quoted := strconv.Quote(value)
	texts := []string{
		value, url.QueryEscape(value), url.PathEscape(value), string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1],
		strings.ReplaceAll(value, "'", `'\''`),
	}
	// The short lines of a key or a JSON document are the same in all of them.
	const shortestLine = 40
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= shortestLine && !strings.Contains(line, " ") {
			texts = append(texts, line)
		}
	}
	for _, text := range append(texts, inBase64(value)...) {
		if !slices.ContainsFunc(s, func(f form) bool { return string(f.text) == text }) {
			s = append(s, form{[]byte(text), label, what})
		}
	}
	return s
}

// inBase64 returns the characters that value alone decides, at each of the three places where it may start.
func inBase64(value string) (texts []string) {
	for before := range 3 {
		whole := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), value...))
		if text := whole[(before*8+5)/6 : (before+len(value))*8/6]; len(text) > shortest+2 {
			texts = append(texts, text)
		}
	}
	return texts
}

// Mask replaces each secret in text by its variable's name, or by stars.
func (s Secrets) Mask(text string) string {
	if len(s) == 0 {
		return text
	}
	// One secret may be a part of another.
	for _, f := range slices.SortedStableFunc(slices.Values(s), func(a, b form) int { return len(b.text) - len(a.text) }) {
		text = strings.ReplaceAll(text, string(f.text), f.label)
	}
	return text
}

// Find describes a secret that data holds, and says where it starts. what is empty if there is none.
func (s Secrets) Find(data []byte) (what string, at int) {
	for _, f := range s {
		if at := bytes.Index(data, f.text); at >= 0 {
			return f.what, at
		}
	}
	return "", 0
}

// Longest returns how many bytes a secret may span.
func (s Secrets) Longest() (n int) {
	for _, f := range s {
		n = max(n, len(f.text))
	}
	return n
}
