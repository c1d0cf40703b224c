- name: Read the reference of kube-proxy's image
  ansible.builtin.include_role:
    name: hyperkube
    public: true

- name: Read the reference of the sandbox image
  ansible.builtin.include_role:
    name: pause
    public: true

- name: Refuse to fetch the RPM key without TLS
  ansible.builtin.fail:
    msg: caas_repo_gpgkey has no TLS. Copy the key to each host, and name it with file://
  when: caas_repo_url | length > 0 and caas_repo_gpgkey is search('(?i)(http|ftp)://')

# It is disabled, so that `dnf upgrade` cannot take a host past the playbook.
- name: Add the release's repository
  ansible.builtin.copy:
    content: |
      [caas]
      name=caas
      enabled=0
      skip_if_unavailable=0
      baseurl={{ caas_repo_url }}
      gpgkey={{ caas_repo_gpgkey }}
      gpgcheck={{ caas_repo_gpgcheck | bool | int }}
      repo_gpgcheck={{ (caas_repo_gpgcheck | bool and caas_repo_metadata_gpgcheck | bool) | int }}
    dest: /etc/yum.repos.d/caas.repo
    mode: "{{ '0600' if '@' in caas_repo_url else '0644' }}"
  when: caas_repo_url | length > 0
  no_log: "{{ '@' in caas_repo_url }}"

- name: Install the release's packages
  caas_packages:
    packages: ["{{ kubernetes_package }}", "{{ hyperkube_package }}", "{{ pause_package }}"]
  when: caas_repo_url | length > 0

- name: Make the node's folders, and copy its certificates and kubeconfigs
  caas_files:
    folders:
      /etc/kubernetes/kubeconfig: "0755"
      /etc/kubernetes/manifests: "0755"
      /etc/kubernetes/ssl: "0755"
      /etc/kubernetes/staged: "0755"
    copies:
      - {src: "{{ issued }}", dest: /etc/kubernetes, names: [ssl/ca.pem], mode: "0644"}
      - src: "{{ issued }}"
        dest: /etc/kubernetes
        names: [ssl/kubelet.pem, ssl/kubelet-key.pem, kubeconfig/kubelet.kubeconfig, kubeconfig/kube-proxy.kubeconfig]
        mode: "0600"
  vars:
    issued: "{{ caas_pki_dir }}/hosts/{{ inventory_hostname }}/etc/kubernetes"

- name: Configure the kubelet
  ansible.builtin.template:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "0644"
  loop:
    - {src: kubelet.yaml.j2, dest: /etc/kubernetes/kubelet.yaml}
    - {src: kubelet.env.j2, dest: /etc/sysconfig/kubelet}

- name: Stage kube-proxy's static pod
  ansible.builtin.template:
    src: kube-proxy.yaml.j2
    dest: /etc/kubernetes/staged/kube-proxy.yaml
    mode: "0600"

# This comes before the kubelet's restart. Until a kubelet has heard from an API server, it
# puts off stopping a replaced pod, and may then leave the new one waiting for minutes.
- name: Hand kube-proxy to the kubelet
  caas_static_pod:
    pods: ["{{ kube_node_proxy_pod }}"]

- name: Run the kubelet
  caas_service:
    name: kubelet
    files:
      - /usr/bin/kubelet
      - /usr/lib/systemd/system/kubelet.service
      - /etc/sysconfig/kubelet
      - /etc/kubernetes/kubelet.yaml
      - /etc/kubernetes/kubeconfig/kubelet.kubeconfig
      - /etc/kubernetes/ssl/ca.pem
      - /etc/kubernetes/ssl/kubelet.pem
