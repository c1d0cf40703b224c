package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
)

const (
	day           = 24 * time.Hour
	authorityLife = 3650 * day
	leafLife      = 365 * day
	renewBefore   = 30 * day
)

var (
	asClient = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	asServer = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	asBoth   = slices.Concat(asServer, asClient)
)

// identity is what a certificate says of its holder.
type identity struct {
	user, group string
	names       []string
	usage       []x509.ExtKeyUsage
}

// pair is a certificate and its key, in PEM.
type pair struct{ cert, key []byte }

// authority is a pair that signs others.
type authority struct {
	pair
	parsed *x509.Certificate
	signer any
	// isNew is set if this run has made its key.
	isNew bool
}

func (id identity) template(now time.Time, isCA bool) *x509.Certificate {
	t := &x509.Certificate{
		Subject:               pkix.Name{CommonName: id.user},
		NotBefore:             now.Add(-time.Hour), // Hosts' clocks differ.
		NotAfter:              now.Add(leafLife),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           id.usage,
		BasicConstraintsValid: true,
	}
	if isCA {
		t.IsCA = true
		t.NotAfter = now.Add(authorityLife)
		t.KeyUsage |= x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	}
	if id.group != "" {
		t.Subject.Organization = []string{id.group}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(id.names))) {
		if ip := net.ParseIP(name); ip != nil {
			t.IPAddresses = append(t.IPAddresses, ip)
		} else {
			t.DNSNames = append(t.DNSNames, strings.ToLower(name))
		}
	}
	return t
}

// issue returns old if it still serves, and else a new certificate for the same
// key. With no ca it makes an authority's own. keyFile is for errors.
func issue(old pair, keyFile string, id identity, ca *authority, now time.Time) (pair, error) {
	key, keyPEM, err := keepKey(old.key, keyFile)
	if err != nil {
		return pair{}, err
	}
	want := id.template(now, ca == nil)
	if have, err := tls.X509KeyPair(old.cert, keyPEM); err == nil && have.Leaf.NotAfter.After(now.Add(renewBefore)) {
		// An authority keeps its name, which all that it signed refers to.
		if ca == nil || (sameNames(have.Leaf, want) && have.Leaf.CheckSignatureFrom(ca.parsed) == nil) {
			return old, nil
		}
	} else if err == nil && ca == nil {
		want.RawSubject = have.Leaf.RawSubject
		want.SubjectKeyId = have.Leaf.SubjectKeyId
	}
	parent := want
	signer := any(key)
	if ca != nil {
		parent = ca.parsed
		signer = ca.signer
	}
	der, err := x509.CreateCertificate(rand.Reader, want, parent, key.Public(), signer)
	if err != nil {
		return pair{}, problem.In(keyFile, "cannot make this key's certificate: %w", err)
	}
	return pair{encode("CERTIFICATE", der), keyPEM}, nil
}

func sameNames(a, b *x509.Certificate) bool {
	return a.Subject.String() == b.Subject.String() && slices.Equal(a.DNSNames, b.DNSNames) &&
		slices.EqualFunc(a.IPAddresses, b.IPAddresses, net.IP.Equal) && slices.Equal(a.ExtKeyUsage, b.ExtKeyUsage)
}

// keepKey reads old, or makes a key if old is nil. It never replaces a damaged one.
func keepKey(old []byte, file string) (*ecdsa.PrivateKey, []byte, error) {
	if old == nil {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, nil, err
		}
		der, err := x509.MarshalECPrivateKey(key)
		return key, encode("EC PRIVATE KEY", der), err
	}
	if block, _ := pem.Decode(old); block != nil {
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
			return key, old, nil
		}
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(*ecdsa.PrivateKey); ok {
			return key, old, nil
		}
	}
	return nil, nil, damaged(file, "ECDSA private key")
}

// damaged leaves out the parser's own words, which may quote the key.
func damaged(file, what string) error {
	return problem.In(file, "holds no readable %s", what).Hint("restore the file from a backup, or remove it to get a new key")
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
