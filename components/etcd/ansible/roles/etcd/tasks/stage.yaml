# Nothing here disturbs a running member.
- ansible.builtin.import_tasks: certificates.yaml

- name: Stage the member's static pod
  ansible.builtin.template:
    src: etcd.yaml.j2
    dest: /etc/kubernetes/staged/etcd.yaml
    mode: "0600"

- name: Stage the proxy's static pod
  ansible.builtin.template:
    src: etcd-proxy.yaml.j2
    dest: /etc/kubernetes/staged/etcd-proxy.yaml
    mode: "0600"
  when: etcd_mode == 'proxy'
