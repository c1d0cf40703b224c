//go:build e2e

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestAStoredStockWorkspaceOpens(t *testing.T) {
	forEachRelease(t, func(t *testing.T, s *stored) {
		w := s.workspace("stock")
		equal(t, "list", w.ok("list", "--all", "--arch", "amd64"), read(t, s.path("stock.list")))
		variables := w.ok("render", "kubernetes", "--no-digests", "--arch", "amd64", "-i", "../hosts.yaml", "--host", "master-2")
		equal(t, "a host's variables", variables, read(t, s.path("stock.master-2")))
	})
}

func certificateIn(t *testing.T, file string) *x509.Certificate {
	t.Helper()
	block, _ := pem.Decode([]byte(read(t, file)))
	if block == nil {
		t.Fatalf("%s is not PEM", file)
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	must(t, err)
	return certificate
}

// privateKeys matches a key in a PEM file or in a kubeconfig.
var privateKeys = regexp.MustCompile(`(?s:BEGIN EC PRIVATE KEY.*?END)|client-key-data: .*`)

func TestAStoredPKIIsReused(t *testing.T) {
	forEachRelease(t, func(t *testing.T, s *stored) {
		w := s.workspace("stock")
		pki := []string{"pki", "-i", "../hosts.yaml", "--out", "../pki"}
		const leaf = "hosts/master-1/etc/kubernetes/ssl/apiserver1.pem"
		file := s.path(path.Join("pki", leaf))
		before := folderText(t, s.path("pki"))
		contains(t, before, "apiserver1-key.pem", "PRIVATE KEY", "client-key-data")
		authority := certificateIn(t, s.path("pki/ca/kubernetes-ca.pem"))

		// pki renews a certificate 30 days before it expires. From then on, only the keys must stay.
		isFresh := time.Until(certificateIn(t, file).NotAfter) > 31*24*time.Hour
		out := w.ok(pki...)
		if isFresh {
			contains(t, out, "Wrote 0 files")
			equal(t, "pki is unchanged", folderText(t, s.path("pki")) == before, true)
		}

		must(t, os.Remove(file))
		contains(t, w.ok(pki...), "Wrote 1 file")
		must(t, certificateIn(t, file).CheckSignatureFrom(authority))
		keysIn := func(text string) string { return strings.Join(privateKeys.FindAllString(text, -1), "\n") }
		equal(t, "the keys are unchanged", keysIn(folderText(t, s.path("pki"))) == keysIn(before), true)
	})
}

func TestCheckFromAStoredRecord(t *testing.T) {
	forEachRelease(t, func(t *testing.T, s *stored) {
		w := stock(t)
		check := []string{"check", "--from", s.path("stock-record.json")}
		w.ok(check...)
		contains(t, w.fails(append(check, "--set", "cluster.serviceCIDR=10.96.0.0/16")...), "service range changes from 10.96.0.0/12")
	})
}
