package process

import (
	"slices"
	"testing"
)

func TestScrub(t *testing.T) {
	harmless := []string{"PATH=/bin", "PWD=/src", "KEYBOARD=us", "GIT_AUTHOR_EMAIL=a@example.com", "REPO=ssh://git@example.com/r"}
	secret := []string{"COSIGN_PASSWORD=x", "github_token=x", "API_KEY=x", "MYSQL_PWD=x", "NAMED=x", "IDENTITY_HEADER=x", "AWS_ACCESS_KEY_ID=x", "PEM=-----BEGIN PRIVATE KEY-----"}
	if got := Scrub(slices.Concat(secret, harmless), "NAMED"); !slices.Equal(got, harmless) {
		t.Errorf("got %q, want %q", got, harmless)
	}
	for url, want := range map[string]string{
		"http://user:word@example.com:3128": "http://example.com:3128",
		"socks5://user:wo@rd@example.com":   "socks5://example.com",
		"https://token@example.com/a@b":     "https://example.com/a@b",
	} {
		if got := Getenv(Scrub([]string{"URL=" + url}), "URL"); got != want {
			t.Errorf("%s became %s, want %s", url, got, want)
		}
	}
}
