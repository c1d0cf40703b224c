- name: Check the host
  caas_preflight:
    skip: "{{ caas_skip_checks + (['swap'] if '--fail-swap-on=false' in kubelet_params + kubelet_extra_params else []) }}"
    modules: "{{ caas_kernel_modules }}"
    programs: >-
      {{ {'containerd': 'containerd', 'ctr': 'containerd'}
         | combine({'dnf': 'dnf'} if caas_repo_url else {'kubelet': 'caas-kubernetes, or set caas_repo_url'})
         | combine({'haproxy': 'haproxy'} if inventory_hostname in groups['caas_master'] else {}) }}
    registry: "{{ caas_registry }}"
    plain_http: "{{ caas_registry_plain_http }}"
    ca: "{{ caas_registry_ca if not caas_registry_ca or '-----' in caas_registry_ca else lookup('file', caas_registry_ca) }}"
    username: "{{ caas_registry_username }}"
    password: "{{ caas_registry_password }}"
  register: caas_host
