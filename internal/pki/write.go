package pki

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
)

const adminFile = "admin.kubeconfig"

// Result lists the tree's files, by their paths from its folder.
type Result struct {
	Written []string `json:"written"`
	Kept    []string `json:"kept"`
}

// HostDir is the folder that stands for a host's / in the tree in dir.
func HostDir(dir, host string) string { return filepath.Join(dir, "hosts", host) }

// Write brings the tree in dir up to date. It keeps every key, and reissues only
// the certificates whose names have changed or that expire within 30 days.
func Write(dir string, c Cluster) (Result, error) { return write(dir, c, time.Now()) }

func write(dir string, c Cluster, now time.Time) (Result, error) {
	if err := c.validate(); err != nil {
		return Result{}, err
	}
	apiNames, err := c.apiNames()
	if err != nil {
		return Result{}, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Result{}, safefile.Explain(dir, err)
	}
	unlock, err := safefile.Lock(context.Background(), dir, func() {})
	if err != nil {
		return Result{}, err
	}
	defer unlock()

	t := &tree{dir: dir, now: now}
	if old := t.read(".gitignore"); old != nil && string(bytes.TrimSpace(old)) != "*" {
		return Result{}, problem.In(t.path(".gitignore"), "has other rules, and must be just * to keep the keys out of git").Hint("give the keys a folder of their own")
	}
	t.add(".gitignore", []byte("*\n"), public)
	layOut(t, c, apiNames)
	return t.save()
}

// layOut names every file. Its subjects are those that Kubernetes' default roles are bound to.
func layOut(t *tree, c Cluster, apiNames []string) {
	etcd := t.authority("etcd-ca")
	kube := t.authority("kubernetes-ca")
	aggregation := t.authority("aggregation-ca")
	accountKey, accountPublic := t.signingKey("ca/service-account-key.pem")
	server := c.server()
	admin := t.kubeconfig(adminFile, server, client("kubernetes-admin", "system:masters"), kube)

	for _, h := range c.Hosts {
		etc := HostDir("", h.Name) + "/etc/"
		ssl := etc + "kubernetes/ssl/"
		configs := etc + "kubernetes/kubeconfig/"
		etcdSSL := etc + "etcd/ssl/"
		node := "system:node:" + strings.ToLower(h.Name)
		own := []string{h.Name, h.Address}

		t.add(ssl+"ca.pem", kube.cert, public)
		t.certificate(ssl+"kubelet", identity{node, "system:nodes", own, asServer}, kube)
		t.kubeconfig(configs+"kubelet.kubeconfig", server, client(node, "system:nodes"), kube)
		t.kubeconfig(configs+"kube-proxy.kubeconfig", server, client("system:kube-proxy", ""), kube)
		if !h.Master {
			continue
		}
		own = slices.Concat(own, []string{"localhost", "127.0.0.1", "::1"})

		t.add(etcdSSL+"ca.pem", etcd.cert, public)
		t.certificate(etcdSSL+"etcd"+h.Index, identity{h.Name, "", own, asBoth}, etcd)
		// etcd's proxy refuses a certificate with a common name.
		t.certificate(etcdSSL+"etcd-proxy"+h.Index, identity{"", "etcd-proxy", own, asClient}, etcd)

		t.add(ssl+"ca-key.pem", kube.key, secret)
		t.add(ssl+"aggregation-ca.pem", aggregation.cert, public)
		t.certificate(ssl+"aggregation-client", client("aggregation-client", ""), aggregation)
		t.certificate(ssl+"apiserver"+h.Index, identity{"kube-apiserver", "", slices.Concat(own, apiNames), asServer}, kube)
		t.certificate(ssl+"apiserver-kubelet-client", client("kube-apiserver-kubelet-client", "system:masters"), kube)
		t.add(ssl+"service-account.pem", accountPublic, public)
		t.add(ssl+"service-account-key.pem", accountKey, secret)
		t.add(configs+adminFile, admin, secret)
		t.kubeconfig(configs+"controller-manager.kubeconfig", server, client("system:kube-controller-manager", ""), kube)
		t.kubeconfig(configs+"scheduler.kubeconfig", server, client("system:kube-scheduler", ""), kube)
	}
}

func client(user, group string) identity { return identity{user: user, group: group, usage: asClient} }
