package kms

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	sigkms "github.com/sigstore/sigstore/pkg/signature/kms"
	_ "github.com/sigstore/sigstore/pkg/signature/kms/aws" // Each provider registers its scheme.
	_ "github.com/sigstore/sigstore/pkg/signature/kms/azure"
	_ "github.com/sigstore/sigstore/pkg/signature/kms/gcp"
	_ "github.com/sigstore/sigstore/pkg/signature/kms/hashivault"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
)

// Reference names a key in a KMS, as SCHEME://KEY.
type Reference string

// Parse tells a reference from a path, and from env://NAME.
func Parse(location string) (reference Reference, ok bool) {
	scheme, _, found := strings.Cut(location, "://")
	isName := scheme != "" && strings.Trim(strings.ToLower(scheme), "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
	return Reference(location), found && isName && scheme != "env"
}

func (r Reference) scheme() string {
	scheme, _, _ := strings.Cut(string(r), "://")
	return scheme
}

// String leaves out the query, in which a plugin's reference may have a PIN.
func (r Reference) String() string {
	name, _, _ := strings.Cut(string(r), "?")
	return name
}

type provider struct {
	// prefixes begin the names of the variables that it reads.
	prefixes []string
	// settings are what a user should check when it fails.
	settings string
}

func (r Reference) provider() provider {
	switch r.scheme() {
	case "hashivault":
		return provider{[]string{"VAULT_", "BAO_", "TRANSIT_"}, "VAULT_ADDR and VAULT_TOKEN"}
	case "awskms":
		return provider{[]string{"AWS_"}, "AWS_REGION and the AWS credentials"}
	case "gcpkms":
		return provider{[]string{"GOOGLE_", "CLOUDSDK_", "GCE_"}, "Google's application default credentials"}
	case "azurekms":
		return provider{[]string{"AZURE_", "IDENTITY_", "MSI_"}, "the Azure credentials"}
	}
	name := strings.ToUpper(strings.ReplaceAll(r.scheme(), "-", "_"))
	return provider{[]string{name + "_", "SIGSTORE_KMS_", "PKCS11_"}, "the settings of sigstore-kms-" + r.scheme()}
}

// Reads reports whether a variable may hold a setting or a credential of this KMS.
func (r Reference) Reads(variable string) bool {
	return slices.ContainsFunc(r.provider().prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// explain does not wrap err, whose text may quote a credential.
func (r Reference) explain(action string, err error) error {
	if _, ok := errors.AsType[*sigkms.ProviderNotFoundError](err); ok {
		return problem.In(r.String(), "no KMS has the scheme %s://, and no plugin sigstore-kms-%[1]s is on PATH", r.scheme()).
			Hint("use hashivault://, awskms://, gcpkms:// or azurekms://, or install the plugin")
	}
	return problem.In(r.String(), "cannot %s: %s", action, r.redact(err.Error())).
		Hint("check %s, that the key exists, and that this job may %s", r.provider().settings, action)
}

// redact returns text on one line, without the secrets that providers take from the process's environment.
func (r Reference) redact(text string) string {
	const shortestSecret = 4
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		if len(value) >= shortestSecret && r.Reads(name) && (process.IsSecretName(name) || strings.HasSuffix(name, "_PIN")) {
			text = strings.ReplaceAll(text, value, "$"+name)
		}
	}
	text = strings.ReplaceAll(text, string(r), r.String())
	text = regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(text, "://")
	return strings.Join(strings.Fields(text), " ")
}
