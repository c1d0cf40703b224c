package pki

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
)

const (
	adminFile      = "admin.kubeconfig"
	accountKeyName = "service-account"
	accountKeyFile = "ca/" + accountKeyName + "-key.pem"
)

// The names of the authorities.
const (
	etcdCA        = "etcd-ca"
	kubernetesCA  = "kubernetes-ca"
	aggregationCA = "aggregation-ca"
)

// Result lists the tree's files, by their paths from its folder.
type Result struct {
	Written []string `json:"written"`
	Kept    []string `json:"kept"`
	// NewKeys names the authorities, and the service account key, that the folder lacked.
	NewKeys []string `json:"newKeys,omitempty"`
	// Listed is set if the list of clusters has changed.
	Listed bool `json:"-"`
}

// HostDir is the folder that stands for a host's / in the tree in dir.
func HostDir(dir, host string) string { return filepath.Join(dir, "hosts", host) }

// Write brings the tree in dir up to date. It keeps every key, and reissues only
// the certificates whose names have changed or that expire within 30 days.
func Write(ctx context.Context, dir string, c Cluster) (Result, error) {
	return write(ctx, dir, c, time.Now(), nil)
}

// admission may refuse the keys that all hosts trust, before anything is written. made names the new ones.
type admission func(keys fingerprints, made []string) error

func write(ctx context.Context, dir string, c Cluster, now time.Time, admit admission) (Result, error) {
	if err := c.validate(); err != nil {
		return Result{}, err
	}
	apiNames, err := c.apiNames()
	if err != nil {
		return Result{}, err
	}
	existed := paths.Exists(dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Result{}, safefile.Explain(dir, err)
	}
	unlock, err := safefile.Lock(ctx, dir, func() { progress.Notef(ctx, "waiting for another caasrel that writes to %s", dir) })
	if err != nil {
		return Result{}, err
	}
	defer unlock()

	t := &tree{dir: dir, now: now, keys: fingerprints{}}
	if old := t.read(".gitignore"); old != nil && string(bytes.TrimSpace(old)) != "*" {
		return Result{}, problem.In(t.path(".gitignore"), "has other rules, and must be just * to keep the keys out of git").Hint("give the keys a folder of their own")
	}
	t.beginGroup()
	t.add(".gitignore", []byte("*\n"), public)
	layOut(ctx, t, c, apiNames)
	if t.err == nil && admit != nil {
		t.err = admit(t.keys, t.made)
	}
	if t.err != nil && !existed {
		_ = os.Remove(dir) // It is empty, and the right folder would be moved into it.
	}
	return t.save(ctx)
}

// layOut names every file. Its subjects are those that Kubernetes' default roles are bound to.
func layOut(ctx context.Context, t *tree, c Cluster, apiNames []string) {
	t.beginGroup()
	etcd := t.authority(etcdCA)
	kube := t.authority(kubernetesCA)
	aggregation := t.authority(aggregationCA)
	accountKey, accountPublic := t.accountKey()
	admin := t.kubeconfig(adminFile, c.Endpoint(), client("kubernetes-admin", "system:masters"), kube, c.entrances()...)

	t.beginGroup()
	server := c.HostEndpoint()
	for _, h := range c.Hosts {
		if t.err != nil || ctx.Err() != nil {
			return
		}
		etc := HostDir("", h.Name) + "/etc/"
		ssl := etc + "kubernetes/ssl/"
		configs := etc + "kubernetes/kubeconfig/"
		etcdSSL := etc + "etcd/ssl/"
		node := "system:node:" + strings.ToLower(h.Name)
		own := []string{h.Name, h.Address}

		t.copy(ssl+"ca.pem", kube.cert)
		t.certificate(ssl+"kubelet", identity{node, "system:nodes", own, asServer}, kube)
		t.kubeconfig(configs+"kubelet.kubeconfig", server, client(node, "system:nodes"), kube)
		t.kubeconfig(configs+"kube-proxy.kubeconfig", server, client("system:kube-proxy", ""), kube)
		if !h.Master {
			continue
		}
		own = slices.Concat(own, []string{"localhost", loopback, "::1"})

		t.copy(etcdSSL+"ca.pem", etcd.cert)
		t.certificate(etcdSSL+"etcd"+h.Index, identity{h.Name, "", own, asBoth}, etcd)
		// etcd's proxy refuses a certificate with a common name.
		t.certificate(etcdSSL+"etcd-proxy"+h.Index, identity{"", "etcd-proxy", own, asClient}, etcd)

		t.copyKey(ssl+"ca-key.pem", "ca/kubernetes-ca-key.pem", kube.key)
		t.copy(ssl+"aggregation-ca.pem", aggregation.cert)
		t.certificate(ssl+"aggregation-client", client("aggregation-client", ""), aggregation)
		t.certificate(ssl+"apiserver"+h.Index, identity{"kube-apiserver", "", slices.Concat(own, apiNames), asServer}, kube)
		t.certificate(ssl+"apiserver-kubelet-client", client("kube-apiserver-kubelet-client", "system:masters"), kube)
		t.copyKey(ssl+"service-account-key.pem", accountKeyFile, accountKey)
		t.copy(ssl+"service-account.pem", accountPublic)
		t.copyKubeconfig(configs+adminFile, server, admin)
		t.kubeconfig(configs+"controller-manager.kubeconfig", server, client("system:kube-controller-manager", ""), kube)
		t.kubeconfig(configs+"scheduler.kubeconfig", server, client("system:kube-scheduler", ""), kube)
	}
}

func client(user, group string) identity { return identity{user: user, group: group, usage: asClient} }
