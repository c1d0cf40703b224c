//go:build hosts

package hosts

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

const (
	registryHost  = gateway + ":5000"
	registry      = registryHost + "/caas"
	username      = "deployer"
	repositoryURL = "http://" + gateway + ":8080"
)

var password = "secret-" + rand.Text()

func basicAuth() string { return base64.StdEncoding.EncodeToString([]byte(username + ":" + password)) }

// startRegistry runs docker-registry with a private authority and a password.
func startRegistry(t *testing.T) {
	authority := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "registry authority"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "registry"},
		IPAddresses: []net.IP{net.ParseIP(gateway)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	authorityKey := issue(t, "ca", authority, authority, nil)
	issue(t, "server", server, authority, authorityKey)

	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	must(t, err)
	write(t, at("registry/htpasswd"), username+":"+string(hash)+"\n")
	write(t, at("registry/config.yml"), fmt.Sprintf(`version: 0.1
log: {level: warn, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: "%[1]s/data"}}
auth: {htpasswd: {realm: hosts, path: "%[1]s/htpasswd"}}
http: {addr: %[2]q, secret: test, tls: {certificate: "%[1]s/server.pem", key: "%[1]s/server-key.pem"}}
`, at("registry"), registryHost))
	start(t, at("registry/log"), "docker-registry", "serve", at("registry/config.yml"))
	must(t, rig.Await(registryHost))

	write(t, at("docker/config.json"), fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registryHost, basicAuth()))
	t.Setenv("DOCKER_CONFIG", at("docker"))
}

// issue writes a certificate and its key. With no signer, the certificate signs itself.
func issue(t *testing.T, name string, subject, parent *x509.Certificate, signer *ecdsa.PrivateKey) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	subject.NotBefore = time.Now().Add(-time.Hour)
	subject.NotAfter = time.Now().Add(48 * time.Hour)
	certificate, err := x509.CreateCertificate(rand.Reader, subject, parent, key.Public(), cmp.Or(signer, key))
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	write(t, at("registry", name+".pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	write(t, at("registry", name+"-key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return key
}

func trust(t *testing.T, file string) *x509.CertPool {
	t.Helper()
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM([]byte(read(t, file))) {
		t.Fatal("no certificate in", file)
	}
	return pool
}

func serveRepository(t *testing.T) {
	listener, err := net.Listen("tcp", strings.TrimPrefix(repositoryURL, "http://"))
	must(t, err)
	server := &http.Server{Handler: http.FileServer(http.Dir(at("yum")))}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { must(t, server.Close()) })
}
