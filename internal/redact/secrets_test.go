package redact

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/process"
)

func TestASecretIsFoundHoweverItIsWritten(t *testing.T) {
	const value = `it's a "s3cr3t"/+`
	secrets := OfPassed([]string{"T=" + value, "SHORT=true", "SOCKET=" + t.TempDir() + "/agent"}, []string{"T", "SHORT", "SOCKET"})
	texts := []string{value, url.QueryEscape(value), strconv.Quote(value), process.Quote(value)}
	for _, user := range []string{"", "u", "u:"} {
		texts = append(texts, base64.StdEncoding.EncodeToString([]byte(user+value+"\n")))
	}
	for _, text := range texts {
		masked := secrets.Mask(text)
		if what, _ := secrets.Find([]byte(text)); !strings.Contains(what, "value of T") || !strings.Contains(masked, "$T") {
			t.Errorf("%s: found %q, and masked as %s", text, what, masked)
		}
	}
	if slices.ContainsFunc(secrets, func(f form) bool { return f.label != "$T" }) {
		t.Error("a short value or a path counts as a secret")
	}
}

func TestWhatHonestFilesHoldIsNoSecret(t *testing.T) {
	harmless := slices.Concat(OfCredentials([]string{"COSIGN_PASSWORD=password", "VAULT_TOKEN=12345678"}),
		OfURLs([]string{"https://builder@example.com/get?key=tools/v1&token=tool-1.0.bin"}))
	if len(harmless) > 0 {
		t.Errorf("%s counts as a secret", harmless[0].text)
	}
	if got := OfURLs([]string{"https://u:p%40ssw0rd@example.com/a?jwt=abc-12345"}).Mask("p@ssw0rd abc-12345"); got != "*** ***" {
		t.Errorf("got %s", got)
	}
}

func TestEachURLHasItsOwnName(t *testing.T) {
	secrets := OfPassed([]string{"A=hush-one", "B=hush-two"}, []string{"A", "B"})
	seen := map[string]bool{}
	for _, pattern := range []string{"https://%s@h/f", "https://u:%s@h/f", "https://h/f?key=%s", "https://h/f?pass=%s", "https://h/%s/f"} {
		for _, value := range []string{"hush-one", "hush-two"} {
			name := secrets.SourceName(fmt.Sprintf(pattern, value))
			if seen[name] || strings.Contains(name, "hush") {
				t.Errorf("%s is taken, or shows a secret", name)
			}
			seen[name] = true
		}
	}
	// Locks hold these names. The sum is PBKDF2's, as Python's hashlib gives it.
	for address, want := range map[string]string{"https://h/f?v=1": "https://h/f?v=1", "https://h/f?key=a": "https://h/f?key=#hidden-dfb6476e6584"} {
		if got := secrets.SourceName(address); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
