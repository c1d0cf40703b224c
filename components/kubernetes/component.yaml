requires:
  - {component: etcd, version: ">=3.4.0", when: "etcd.mode == 'server'"}
upstream:
  # The tags list every line. The URL names only the newest, and serves sites that mirror nothing else.
  image: registry.k8s.io/kube-apiserver
  url: https://dl.k8s.io/release/stable.txt
values:
  etcd:
    mode: server
  networking: calico
  cluster:
    domain: cluster.local
    podCIDR: 10.244.0.0/16
    serviceCIDR: 10.96.0.0/12
    dnsAddress: 10.96.0.10
  loadBalancer:
    # The control-plane endpoint's name or address. If it is empty, each host has a balancer of its own.
    host: ""
    listenPort: 8443
    destinationPort: 6443
    algorithm: roundrobin
    # More ports to forward to the masters: [{listenPort: 443, destinationPort: 30443}]
    extraTargets: []
choices:
  etcd.mode: [server, proxy]
  networking: [calico, flannel, kube-router, none]
  loadBalancer.algorithm: [roundrobin, leastconn, source, first, random]
templates: ["ansible/**/*.in"]
