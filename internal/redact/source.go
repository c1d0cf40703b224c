package redact

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/once"
)

// sumMark parts what is shown of a source from the sum of its whole URL.
const sumMark = "#hidden-"

var sums once.Map[string, string]

// SourceName returns the name of a URL in the lock, a plan and the record. It holds no secret,
// and yet no other URL has it: where something is hidden, a sum of the whole follows.
func (s Secrets) SourceName(address string) string {
	shown := s.Mask(secretParameter().ReplaceAllString(WithoutUser(address), "$1"))
	if shown == address || !strings.Contains(address, "://") {
		return address
	}
	return shown + sumMark + Sum(address)
}

// Sum stands for a secret in a shared file. It is slow and short, so that it is of little use in
// guessing a password. Locks hold it, so it never changes.
func Sum(secret string) string {
	const rounds, size = 20_000, 6
	sum, _ := sums.Get(secret, func() (string, error) {
		key, err := pbkdf2.Key(sha256.New, secret, []byte("caasrel source name"), rounds, size)
		return hex.EncodeToString(key), err
	})
	return sum
}

// expiry matches what a signed URL of S3, Google Cloud, Azure or CloudFront changes along with its signature.
var expiry = regexp.MustCompile(`(?i)^(x-(amz|goog)-(date|expires)|expires|policy|key-pair-id|(awsaccesskey|googleaccess)id|sk?[et])=`)

// Likeness returns what is left of a source's name without its login. Names of one likeness may be one file.
func Likeness(name string) string {
	shown := Shown(name)
	address, query, _ := strings.Cut(shown, "?")
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		return secretParameter().MatchString("?"+parameter) || shown != name && expiry.MatchString(parameter)
	})
	return address + "?" + strings.Join(kept, "&")
}

// Shown returns a source's name without its sum. URLs that differ only in what is hidden have the same.
func Shown(name string) string {
	shown, _, _ := strings.Cut(name, sumMark)
	return shown
}
