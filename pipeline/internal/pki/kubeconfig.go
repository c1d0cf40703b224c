package pki

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"go.yaml.in/yaml/v3"
)

const (
	kubeconfigFormat = `apiVersion: v1
kind: Config
clusters:
%susers:
  - name: %q
    user:
      client-certificate-data: %s
      client-key-data: %s
contexts:
%scurrent-context: default
`
	clusterFormat = `  - name: %s
    cluster:
      server: %q
      certificate-authority-data: %s
`
	contextFormat = `  - name: %s
    context:
      cluster: %s
      user: %q
`
)

// login is a user's certificate and key, with the authority that the user trusts.
type login struct {
	pair
	user string
	ca   []byte
}

// entrance is a further context of a kubeconfig.
type entrance struct{ name, server string }

// kubeconfig names server in its current context.
func (l login) kubeconfig(server string, others ...entrance) []byte {
	text := base64.StdEncoding.EncodeToString
	clusters := fmt.Sprintf(clusterFormat, "kubernetes", server, text(l.ca))
	contexts := fmt.Sprintf(contextFormat, "default", "kubernetes", l.user)
	for _, e := range others {
		if e.name == "default" {
			continue // kubectl refuses two contexts of one name.
		}
		cluster := strconv.Quote("kubernetes-" + e.name)
		clusters += fmt.Sprintf(clusterFormat, cluster, e.server, text(l.ca))
		contexts += fmt.Sprintf(contextFormat, strconv.Quote(e.name), cluster, l.user)
	}
	return fmt.Appendf(nil, kubeconfigFormat, clusters, l.user, text(l.cert), text(l.key), contexts)
}

func parseKubeconfig(file string, data []byte) (pair, error) {
	var config struct {
		Users []struct {
			User struct {
				Cert string `yaml:"client-certificate-data"`
				Key  string `yaml:"client-key-data"`
			}
		}
	}
	if yaml.Unmarshal(data, &config) == nil && len(config.Users) == 1 {
		cert, certErr := base64.StdEncoding.DecodeString(config.Users[0].User.Cert)
		key, keyErr := base64.StdEncoding.DecodeString(config.Users[0].User.Key)
		if certErr == nil && keyErr == nil && len(key) > 0 {
			return pair{cert, key}, nil
		}
	}
	return pair{}, damaged(file, "kubeconfig of one user with an embedded key")
}

// AdminTLS is how the administrator of the tree in dir reaches the API server.
func AdminTLS(dir string) (*tls.Config, error) {
	file := filepath.Join(dir, adminFile)
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	p, err := parseKubeconfig(file, data)
	if err != nil {
		return nil, err
	}
	cert, err := tls.X509KeyPair(p.cert, p.key)
	if err != nil {
		return nil, damaged(file, "certificate")
	}
	return clientTLS(filepath.Join(dir, "ca/kubernetes-ca.pem"), cert)
}

// EtcdTLS is how a master of the tree in dir reaches etcd.
func EtcdTLS(dir string, h Host) (*tls.Config, error) {
	base := filepath.Join(HostDir(dir, h.Name), "etc/etcd/ssl/etcd"+h.Index)
	cert, err := tls.LoadX509KeyPair(base+".pem", base+"-key.pem")
	if err != nil {
		return nil, err
	}
	return clientTLS(filepath.Join(dir, "ca/etcd-ca.pem"), cert)
}

func clientTLS(caFile string, cert tls.Certificate) (*tls.Config, error) {
	ca, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{cert}}, nil
}
