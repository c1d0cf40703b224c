package rules

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"slices"

	"github.com/caasrel/caasrel/internal/textfile"
)

// secretKind is found by its prefix. is judges the text from the prefix on.
type secretKind struct {
	prefix, what string
	is           func(text []byte) bool
}

var secretKinds = []secretKind{
	{"-----BEGIN ", "a private key", isPrivateKey},
	{"LS0tLS1CRUdJTi", "a private key in base64", isEncodedKey},
	{"client-key-data", "a kubeconfig's client key", isClientKey},
	{"eyJ", "a JSON web token", isJWT},
}

// tokenFormats gives each prefix, and the least number of characters after it.
var tokenFormats = []struct {
	prefix, what string
	length       int
}{
	{"ghp_", "a GitHub token", 36}, {"gho_", "a GitHub token", 36}, {"ghu_", "a GitHub token", 36},
	{"ghs_", "a GitHub token", 36}, {"ghr_", "a GitHub token", 36}, {"github_pat_", "a GitHub token", 82},
	{"glpat-", "a GitLab token", 20}, {"dckr_pat_", "a Docker Hub token", 27},
	{"xoxb-", "a Slack token", 30}, {"xoxp-", "a Slack token", 30},
	{"AKIA", "an AWS access key", 16}, {"AIza", "a Google API key", 35},
	{"hvs.", "a Vault token", 24}, {"AGE-SECRET-KEY-1", "an age key", 58},
}

func secrets(p *pass) {
	leaks := slices.Clone(p.Leaks)
	if p.Texts != nil {
		for path, data := range p.Texts {
			leaks = append(leaks, FindLeaks(path, data, p.Known)...)
		}
	}
	for _, leak := range leaks {
		if leak.Unsearched != "" {
			p.add(leak.Pos, nil, Finding{
				Message:     "the file cannot be searched, because " + leak.Unsearched,
				Consequence: "a secret in it would ship unseen",
				Fix:         "pack it more plainly, or waive the rule for this file",
			})
			continue
		}
		p.add(leak.Pos, nil, Finding{
			Message:     cmp.Or(leak.Part, "the file") + " holds " + leak.What,
			Consequence: "anyone who can fetch the release can use it",
			Fix:         "take it out, supply it at deploy time, and replace it if it was ever shared",
		})
	}
}

// longestForm is how far from its prefix a secret is judged.
const longestForm = 32 << 10

// secret is the position and kind of a secret, without its bytes.
type secret struct {
	line int
	what string
}

// findSecrets returns at most one secret a line, in order.
func findSecrets(data []byte) []secret {
	if isDERKey(data) {
		return []secret{{0, "a private key"}}
	}
	if textfile.IsUTF16(data) {
		data = []byte(textfile.Clean(data))
	}
	if IsBinary(data) {
		return nil
	}
	var found []secret
	search := func(k secretKind) {
		line := 1
		counted := 0
		for from := 0; ; {
			i := bytes.Index(data[from:], []byte(k.prefix))
			if i < 0 {
				return
			}
			at := from + i
			from = at + len(k.prefix)
			// Inside a word or a run of base64, a prefix is chance.
			inWord := at > 0 && k.prefix[0] != '-' && isBase64(data[at-1]) && (at < 2 || data[at-2] != '\\')
			if inWord || !k.is(data[at:min(len(data), at+longestForm)]) {
				continue
			}
			line += bytes.Count(data[counted:at], []byte("\n"))
			counted = at
			found = append(found, secret{line, k.what})
		}
	}
	for _, k := range secretKinds {
		search(k)
	}
	for _, t := range tokenFormats {
		search(secretKind{t.prefix, t.what, func(text []byte) bool { return isToken(t.prefix, text[len(t.prefix):], t.length) }})
	}
	slices.SortStableFunc(found, func(a, b secret) int { return a.line - b.line })
	return slices.CompactFunc(found, func(a, b secret) bool { return a.line == b.line })
}

func isAlphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'A' && c <= 'Z' || c >= 'a' && c <= 'z'
}
func isBase64(c byte) bool    { return isAlphanumeric(c) || c == '+' || c == '/' }
func isURLBase64(c byte) bool { return isAlphanumeric(c) || c == '-' || c == '_' }

// leading returns the run of allowed bytes that text starts with.
func leading(text []byte, allowed func(byte) bool) []byte {
	n := 0
	for n < len(text) && allowed(text[n]) {
		n++
	}
	return text[:n]
}

// random tells key material from a stand-in such as XXXXXXXX.
func random(run []byte, length int) bool {
	return len(run) >= length && len(slices.Compact(slices.Sorted(slices.Values(run)))) >= 8 && !bytes.Contains(run, []byte("EXAMPLE"))
}

func isToken(prefix string, rest []byte, length int) bool {
	body := leading(rest, isURLBase64)
	if prefix == "AKIA" && (len(body) != length || !bytes.Equal(body, bytes.ToUpper(body))) || prefix == "AIza" && len(body) != length {
		return false
	}
	// A name such as hvs.some_long_attribute has neither capitals nor digits.
	return random(body, length) && bytes.ContainsAny(body, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
}

// isPrivateKey wants a body after the armour line, so that templates and code pass.
func isPrivateKey(text []byte) bool {
	label, body, ok := bytes.Cut(text[len("-----BEGIN "):], []byte("-----"))
	if !ok || len(label) > 40 || !bytes.Contains(label, []byte("PRIVATE KEY")) {
		return false
	}
	body, _, _ = bytes.Cut(body, []byte("-----"))
	body = body[:min(len(body), 600)]
	for i := 0; i < len(body); i++ {
		run := leading(body[i:], isBase64)
		if random(run, 60) {
			return true
		}
		i += len(run)
	}
	return false
}

// isDERKey reports whether a whole file is a private key in binary form.
func isDERKey(data []byte) bool {
	const sequence = 0x30
	if len(data) == 0 || len(data) > longestForm || data[0] != sequence {
		return false
	}
	_, pkcs8 := x509.ParsePKCS8PrivateKey(data)
	_, pkcs1 := x509.ParsePKCS1PrivateKey(data)
	_, sec1 := x509.ParseECPrivateKey(data)
	return pkcs8 == nil || pkcs1 == nil || sec1 == nil
}

func isEncodedKey(text []byte) bool {
	// What decodes before an error is enough to judge.
	plain, _ := base64.RawStdEncoding.AppendDecode(nil, leading(text, isBase64))
	_, key, ok := bytes.Cut(plain, []byte("-----BEGIN "))
	return ok && isPrivateKey(append([]byte("-----BEGIN "), key...))
}

func isClientKey(text []byte) bool {
	value := bytes.TrimLeft(text[len("client-key-data"):], "\"': \t")
	return random(leading(value, isBase64), 64)
}

func isJWT(text []byte) bool {
	token := leading(text, func(c byte) bool { return isURLBase64(c) || c == '.' })
	parts := bytes.Split(token, []byte("."))
	if len(parts) < 3 || !bytes.HasPrefix(parts[1], []byte("eyJ")) || !random(parts[2], 40) {
		return false
	}
	header, err := base64.RawURLEncoding.AppendDecode(nil, parts[0])
	return err == nil && bytes.Contains(header, []byte(`"alg"`))
}
