- name: Drain the node if its minor version changes
  caas_node:
    action: drain
    names: ["{{ inventory_hostname }}"]
    version: "{{ kubernetes_package.version }}"
    drain_params: "{{ kube_drain_params }}"
    wait: "{{ caas_wait_seconds }}"
  delegate_to: "{{ groups['caas_master'][0] }}"
  register: kube_node_before

# A master that had no kubelet has got this release's in the first play.
- ansible.builtin.import_tasks: kubelet.yaml
  when: caas_host.has_kubelet | default(true) or inventory_hostname not in groups['caas_master']

- name: Wait for kube-proxy
  caas_static_pod: {pods: ["{{ kube_node_proxy_pod }}"], wait: "{{ caas_wait_seconds }}"}

# The node's status lags behind, so the kubelet itself is asked first.
- name: Wait for the kubelet
  caas_ready:
    urls: ["http://127.0.0.1:10248/healthz"]
    wait: "{{ caas_wait_seconds }}"
  register: kube_node_kubelet
  failed_when: not kube_node_kubelet.ready

- name: Wait for the node, and let it take pods again
  caas_node:
    action: resume
    names: ["{{ inventory_hostname }}"]
    version: "{{ kubernetes_package.version if caas_repo_url else '' }}"
    ready: "{{ kube_node_before.was_ready | default(false) }}"
    wait: "{{ caas_wait_seconds }}"
  delegate_to: "{{ groups['caas_master'][0] }}"
