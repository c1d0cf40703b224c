// Package redact takes secrets out of URLs, before they are shown or shared.
package redact

import (
	"regexp"
	"strings"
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
