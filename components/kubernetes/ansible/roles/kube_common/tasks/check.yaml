- name: Check the host
  caas_preflight:
    skip: "{{ caas_skip_checks }}"
    kubernetes: "{{ kubernetes_package.version }}"
    kubelet_flags: "{{ kubelet_params + kubelet_extra_params }}"
    network: "{{ cluster_network | default('') }}"
    modules: "{{ caas_kernel_modules }}"
    programs: >-
      {{ {'containerd': 'containerd', 'ctr': 'containerd'}
         | combine({'dnf': 'dnf'} if caas_repo_url else {'kubelet': 'caas-kubernetes, or set caas_repo_url'})
         | combine({'haproxy': 'haproxy'} if inventory_hostname in groups['caas_master'] or caas_own_balancer | default(false) | bool else {}) }}
    registry: "{{ caas_registry }}"
    plain_http: "{{ caas_registry_plain_http }}"
    ca: "{{ caas_registry_ca if not caas_registry_ca or '-----' in caas_registry_ca else lookup('file', caas_registry_ca) }}"
    username: "{{ caas_registry_username }}"
    password: "{{ caas_registry_password }}"
  register: caas_host

- ansible.builtin.import_tasks: check_pki.yaml
