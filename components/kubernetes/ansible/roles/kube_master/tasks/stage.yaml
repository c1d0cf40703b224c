# Nothing here disturbs a running API server.
- name: Read the reference of the control plane's image
  ansible.builtin.include_role:
    name: hyperkube
    public: true

- name: Make the control plane's folders
  ansible.builtin.file:
    path: "/etc/kubernetes/{{ item }}"
    state: directory
    mode: "0755"
  loop: [addons, kubeconfig, ssl, staged]

- name: Copy the control plane's certificates and kubeconfigs
  ansible.builtin.copy:
    src: "{{ caas_pki_dir }}/hosts/{{ inventory_hostname }}/etc/kubernetes/{{ item }}"
    dest: "/etc/kubernetes/{{ item }}"
    owner: "{{ '0' if 'admin' in item else kube_uid | string }}"
    mode: "{{ '0644' if item.endswith('/ca.pem') else '0600' }}"
  loop:
    - ssl/ca.pem
    - ssl/ca-key.pem
    - ssl/aggregation-ca.pem
    - ssl/aggregation-client.pem
    - ssl/aggregation-client-key.pem
    - ssl/apiserver{{ nodeindex }}.pem
    - ssl/apiserver{{ nodeindex }}-key.pem
    - ssl/apiserver-kubelet-client.pem
    - ssl/apiserver-kubelet-client-key.pem
    - ssl/service-account.pem
    - ssl/service-account-key.pem
    - kubeconfig/admin.kubeconfig
    - kubeconfig/controller-manager.kubeconfig
    - kubeconfig/scheduler.kubeconfig
  diff: false

- name: Stage the static pods
  ansible.builtin.template:
    src: "{{ item }}.yaml.j2"
    dest: "/etc/kubernetes/staged/{{ item }}.yaml"
    mode: "0600"
  loop: [kube-apiserver, kube-controller-manager, kube-scheduler]

- name: Configure the control-plane endpoint
  ansible.builtin.template:
    src: haproxy.cfg.j2
    dest: /etc/haproxy/haproxy.cfg
    mode: "0644"
    validate: haproxy -c -f %s

- name: Let HAProxy reach the API servers under SELinux
  ansible.builtin.shell: |
    if selinuxenabled 2>/dev/null && getsebool haproxy_connect_any | grep -q 'off$'; then
      setsebool -P haproxy_connect_any on && echo changed
    fi
  register: kube_master_selinux
  changed_when: kube_master_selinux.stdout == 'changed'

# A reload keeps the open connections.
- name: Run HAProxy
  caas_service:
    name: haproxy
    files: [/etc/haproxy/haproxy.cfg]
    action: reload-or-restart
