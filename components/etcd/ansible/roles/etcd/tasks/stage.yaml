# Nothing here disturbs a running member.
- name: Make etcd's folders
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    mode: "{{ item.mode }}"
  loop:
    - {path: /etc/etcd/ssl, mode: "0755"}
    - {path: /etc/kubernetes/staged, mode: "0755"}
    - {path: "{{ etcd_data_dir }}", mode: "0700"}

# The API server, which does not run as root, reads them too.
- name: Copy etcd's certificates
  ansible.builtin.copy:
    src: "{{ caas_pki_dir }}/hosts/{{ inventory_hostname }}/etc/etcd/ssl/"
    dest: /etc/etcd/ssl/
    owner: "{{ kube_uid | string }}"
    mode: "0600"
  diff: false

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
