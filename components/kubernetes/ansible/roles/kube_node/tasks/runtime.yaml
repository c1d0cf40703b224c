# Nothing here disturbs a running container.
- name: Read the reference of the sandbox image
  ansible.builtin.include_role:
    name: pause
    public: true

- name: Load the kernel's modules at boot
  ansible.builtin.copy:
    content: "{{ caas_kernel_modules | join('\n') }}\n"
    dest: /etc/modules-load.d/kubernetes.conf
    mode: "0644"

- name: Load them now
  ansible.builtin.command:
    argv: "{{ ['modprobe', '--all'] + caas_host.unloaded }}"
  when: caas_host.unloaded | length > 0
  changed_when: true

- name: Let the host route its pods' traffic
  ansible.builtin.copy:
    content: |
      net.bridge.bridge-nf-call-iptables = 1
      net.ipv4.ip_forward = 1
    dest: /etc/sysctl.d/90-kubernetes.conf
    mode: "0644"
  register: kube_node_sysctl

- name: Load those settings
  ansible.builtin.command: sysctl -p /etc/sysctl.d/90-kubernetes.conf
  when: kube_node_sysctl is changed or not caas_host.has_kubelet
  changed_when: true

# Some versions of containerd start no pod if the name has both a tag and a digest.
- name: Name the sandbox image by its digest alone
  ansible.builtin.set_fact:
    kube_node_sandbox_image: "{{ pause_image | regex_replace(':[^:/@]+@', '@') }}"

- name: Configure containerd and the registry
  caas_containerd:
    sandbox_image: "{{ kube_node_sandbox_image }}"
    settings: "{{ containerd_cri_settings }}"
    registry: "{{ caas_registry }}"
    plain_http: "{{ caas_registry_plain_http }}"
    ca: "{{ caas_registry_ca if not caas_registry_ca or '-----' in caas_registry_ca else lookup('file', caas_registry_ca) }}"
    username: "{{ caas_registry_username }}"
    password: "{{ caas_registry_password }}"
  register: kube_node_containerd

- name: Run containerd
  caas_service:
    name: containerd
    files: [/etc/containerd/config.toml]
  throttle: 1

# containerd pulls that image by itself, and so without the kubelet's login.
- name: Pull the sandbox image
  caas_image:
    image: "{{ kube_node_sandbox_image }}"
    pin: true
    hosts_dir: "{{ kube_node_containerd.hosts_dir }}"
    username: "{{ caas_registry_username }}"
    password: "{{ caas_registry_password }}"
    wait: "{{ caas_wait_seconds }}"
  when: caas_registry_username | length > 0
