# What the tasks pass to their modules.
kube_master_readyz: "https://{{ url_hosts[inventory_hostname] }}:{{ apiserver_port }}/readyz"
kube_master_pods:
  - name: kube-apiserver
    files: ["/etc/kubernetes/ssl/a*.pem", "/etc/kubernetes/ssl/ca.pem", "/etc/kubernetes/ssl/service-account*.pem", "/etc/etcd/ssl/*.pem"]
    health: "{{ kube_master_readyz }}"
  - name: kube-controller-manager
    files: ["/etc/kubernetes/ssl/ca*.pem", "/etc/kubernetes/ssl/service-account*.pem", /etc/kubernetes/kubeconfig/controller-manager.kubeconfig]
    health: https://127.0.0.1:10257/healthz
  - name: kube-scheduler
    files: [/etc/kubernetes/kubeconfig/scheduler.kubeconfig]
    health: https://127.0.0.1:10259/healthz
