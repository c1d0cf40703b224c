//go:build hosts

package hosts

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"
)

const (
	endpointPort = ":8443"
	apiPort      = ":6443"
	etcdPort     = ":4111"
	proxyPort    = ":2379"
	balancerPort = ":6444"
	kubeletPort  = ":10250"
)

// kubeContext is that of the master at which kubectl enters.
var kubeContext = "default"

func kubectlFlags() []string {
	return []string{"--kubeconfig", at("pki/admin.kubeconfig"), "--context", kubeContext, "--cache-dir", at("kube"), "--request-timeout", "30s"}
}

func tryKubectl(args ...string) (string, error) {
	return try("kubectl", append(kubectlFlags(), args...)...)
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := tryKubectl(args...)
	must(t, err)
	return out
}

// issued returns the file that `caasrel pki` made for a path on the host.
func (h host) issued(path string) string { return at("pki/hosts", h.name, path) }

// certificate returns the path of a master's numbered certificate, less ".pem".
func (h host) certificate(prefix string) string {
	return h.issued(prefix + strconv.Itoa(slices.Index(masters, h)+1))
}

func etcdctl(t *testing.T, h host, args ...string) string {
	t.Helper()
	base := h.certificate("/etc/etcd/ssl/etcd")
	return run(t, "etcdctl", append([]string{"--endpoints", "https://" + h.address + etcdPort, "--command-timeout", "30s",
		"--cacert", at("pki/ca/etcd-ca.pem"), "--cert", base + ".pem", "--key", base + "-key.pem"}, args...)...)
}

func adminTLS(t *testing.T) *tls.Config {
	t.Helper()
	var config struct {
		Users []struct {
			User struct {
				Certificate string `yaml:"client-certificate-data"`
				Key         string `yaml:"client-key-data"`
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, at("pki/admin.kubeconfig"))), &config))
	certificate, err := base64.StdEncoding.DecodeString(config.Users[0].User.Certificate)
	must(t, err)
	key, err := base64.StdEncoding.DecodeString(config.Users[0].User.Key)
	must(t, err)
	pair, err := tls.X509KeyPair(certificate, key)
	must(t, err)
	return &tls.Config{RootCAs: trust(t, at("pki/ca/kubernetes-ca.pem")), Certificates: []tls.Certificate{pair}}
}

func etcdTLS(t *testing.T) *tls.Config {
	t.Helper()
	base := masters[0].certificate("/etc/etcd/ssl/etcd")
	pair, err := tls.LoadX509KeyPair(base+".pem", base+"-key.pem")
	must(t, err)
	return &tls.Config{RootCAs: trust(t, at("pki/ca/etcd-ca.pem")), Certificates: []tls.Certificate{pair}}
}

func newClient(config *tls.Config) *http.Client {
	return &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{TLSClientConfig: config}}
}

// client is an administrator on the host. Whatever URL it is given, it goes through the host's own balancer.
func (h host) client(t *testing.T) *http.Client {
	namespace, err := os.Open("/run/netns/" + h.name)
	must(t, err)
	t.Cleanup(func() { must(t, namespace.Close()) })
	dial := func(context.Context, string, string) (conn net.Conn, err error) {
		var dialing sync.WaitGroup
		dialing.Go(func() {
			// The thread stays locked, so it ends with this goroutine.
			runtime.LockOSThread()
			if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
				conn, err = net.Dial("tcp", "127.0.0.1"+balancerPort)
			}
		})
		dialing.Wait()
		return conn, err
	}
	config := adminTLS(t)
	config.ServerName = "127.0.0.1"
	return &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{TLSClientConfig: config, DialContext: dial}}
}

// succeeded turns an answer that is no success into an error.
func succeeded(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode/100 == 2 {
		return err
	}
	// /readyz also lists each check that passed.
	cause := regexp.MustCompile(`(?m)^\[\+\].*\n`).ReplaceAll(body, nil)
	return fmt.Errorf("%s: %.200q", response.Status, cause)
}

func get(client *http.Client, url string) error {
	return succeeded(client.Get(url))
}

func createConfigMap(client *http.Client, name string) error {
	url := "https://" + masters[0].address + endpointPort + "/api/v1/namespaces/default/configmaps"
	body := strings.NewReader(fmt.Sprintf(`{"metadata": {"name": %q}}`, name))
	return succeeded(client.Post(url, "application/json", body))
}
