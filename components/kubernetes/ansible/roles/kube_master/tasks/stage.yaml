# Nothing here disturbs a running API server.
- name: Read the reference of the control plane's image
  ansible.builtin.include_role:
    name: hyperkube
    public: true

# The copy of the authorities is for a team that loses its pki folder.
- name: Copy the control plane's certificates, kubeconfigs and authorities
  caas_files:
    folders:
      /etc/kubernetes/addons: "0755"
      /etc/kubernetes/ca: "0700"
      /etc/kubernetes/kubeconfig: "0755"
      /etc/kubernetes/ssl: "0755"
      /etc/kubernetes/staged: "0755"
    copies:
      - {src: "{{ caas_pki_dir }}/ca", dest: /etc/kubernetes/ca, owner: "0", mode: "0600"}
      - {src: "{{ issued }}", dest: /etc/kubernetes, names: [kubeconfig/admin.kubeconfig], owner: "0", mode: "0600"}
      - {src: "{{ issued }}", dest: /etc/kubernetes, names: [ssl/ca.pem], owner: "{{ kube_uid }}", mode: "0644"}
      - src: "{{ issued }}"
        dest: /etc/kubernetes
        owner: "{{ kube_uid }}"
        mode: "0600"
        names:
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
          - kubeconfig/controller-manager.kubeconfig
          - kubeconfig/scheduler.kubeconfig
  vars:
    issued: "{{ caas_pki_dir }}/hosts/{{ inventory_hostname }}/etc/kubernetes"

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

- ansible.builtin.import_tasks: selinux.yaml
  when: not caas_own_balancer | bool

# A reload keeps the open connections.
- name: Run HAProxy
  caas_service:
    name: haproxy
    files: [/etc/haproxy/haproxy.cfg]
    action: reload-or-restart
