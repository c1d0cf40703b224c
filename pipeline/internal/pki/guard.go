package pki

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
)

// copy adds a host's copy of a certificate or a public key.
func (t *tree) copy(name string, data []byte) {
	t.guard(name, t.read(name), data)
	t.add(name, data, public)
}

// copyKey adds a host's copy of the private key in original.
func (t *tree) copyKey(name, original string, key []byte) {
	t.guardKey(name, original, t.read(name), key)
	t.add(name, key, secret)
}

// copyKubeconfig adds a host's copy of the administrator's kubeconfig.
func (t *tree) copyKubeconfig(name, server string, admin login) {
	t.guardKey(name, adminFile, t.readKubeconfig(name).key, admin.key)
	t.add(name, admin.kubeconfig(server), secret)
}

// guardKey refuses to replace a key, since it may be the last copy.
func (t *tree) guardKey(name, original string, old, key []byte) {
	if t.err == nil && len(old) > 0 && !bytes.Equal(content(old), content(key)) {
		t.err = problem.In(t.path(name), "may be the last copy of a key that %s does not hold, so nothing was written", original).
			Hint("copy it to %s to keep the key, or move it away to get the other one", t.path(original))
	}
}

// content returns what a PEM file encodes, whatever its line ends.
func content(data []byte) []byte {
	if block, _ := pem.Decode(data); block != nil {
		return block.Bytes
	}
	return data
}

// guard refuses to replace old unless an earlier run may have written it.
func (t *tree) guard(name string, old, fresh []byte) {
	if t.err == nil && len(old) > 0 && !bytes.Equal(old, fresh) && !precedes(old, fresh) {
		t.err = safefile.Unmanaged(t.path(name))
	}
}

// precedes reports whether old is one public key as fresh is, or one certificate
// from the same issuer or from an authority that caasrel made.
func precedes(old, fresh []byte) bool {
	oldBlock, rest := pem.Decode(old)
	freshBlock, _ := pem.Decode(fresh)
	if oldBlock == nil || oldBlock.Type != freshBlock.Type || len(bytes.TrimSpace(rest)) > 0 {
		return false
	}
	freshCert, err := x509.ParseCertificate(freshBlock.Bytes)
	if err != nil {
		return true // Both are public keys.
	}
	oldCert, err := x509.ParseCertificate(oldBlock.Bytes)
	return err == nil && (bytes.Equal(oldCert.RawIssuer, freshCert.RawIssuer) ||
		slices.Contains([]string{etcdCA, kubernetesCA, aggregationCA}, oldCert.Issuer.CommonName))
}
