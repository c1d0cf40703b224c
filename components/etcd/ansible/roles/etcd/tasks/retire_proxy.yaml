- name: Remove the proxy's static pod
  ansible.builtin.file:
    path: /etc/kubernetes/manifests/etcd-proxy.yaml
    state: absent
  when: etcd_mode != 'proxy'
