// Package redact keeps secrets out of what is shown or shared: those in URLs, and the values of variables.
package redact

import (
	"regexp"
	"strings"
	"sync"
)

// URLs takes passwords and query strings, which may hold tokens, out of the URLs in text.
func URLs(text string) string {
	return regexp.MustCompile(`(://)(?:[^/\s"]*@)?([^\s"?]*)(?:\?[^\s"]*)?`).ReplaceAllString(text, "$1$2")
}

// WithoutSecrets takes the user, the password and tokens in the query out of a
// URL, for files that are shared. The rest of a query may name the file.
func WithoutSecrets(address string) string {
	if !strings.ContainsAny(address, "@?") {
		return address
	}
	address = regexp.MustCompile(`(?i)([?&][\w-]*(?:token|key|secret|password|sig|signature|credential|auth)=)[^&#]*`).ReplaceAllString(address, "$1")
	return WithoutUser(address)
}

// WithoutUser takes the user and the password, which may hold an @, out of a URL.
func WithoutUser(address string) string {
	if !strings.Contains(address, "@") {
		return address
	}
	return regexp.MustCompile(`://[^/]*@`).ReplaceAllString(address, "://")
}

var (
	userInfo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://([^/\s]*)@`) })
	// secretParameter knows more names than WithoutSecrets, which is in the digests of inputs and so never changes.
	secretParameter = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)([?&][\w-]*(?:token|key|secret|pass|passwd|password|pwd|jwt|sig|signature|credentials?|auth|authorization)=)([^&#\s"']*)`)
	})
	password = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^/\s:@]*:[^/\s]*@`) })
)

// Message takes the passwords and tokens out of the URLs in a message, and leaves the rest of them.
func Message(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return secretParameter().ReplaceAllString(password().ReplaceAllString(text, "://"), "$1")
}
