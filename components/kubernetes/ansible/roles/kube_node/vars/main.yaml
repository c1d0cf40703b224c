# What the tasks pass to their modules.
kube_node_proxy_pod:
  name: kube-proxy
  files: [/etc/kubernetes/kubeconfig/kube-proxy.kubeconfig]
