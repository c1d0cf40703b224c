// Package components holds the stock components, which `caasrel init` writes.
package components

import "embed"

// FS has a folder for each component. Embedding drops file modes, so no file in
// it may need to be executable.
//
//go:embed all:calico all:coredns all:etcd all:flannel all:hyperkube all:kube-router all:kubernetes all:pause
var FS embed.FS
