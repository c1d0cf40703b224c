- name: Stop the kubelet and the control plane
  caas_stop_pods:
    names: [etcd, etcd-proxy, kube-apiserver, kube-controller-manager, kube-scheduler]
    wait: "{{ caas_wait_seconds }}"
