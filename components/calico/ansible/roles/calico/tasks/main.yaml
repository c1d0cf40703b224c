- name: Check that the cluster can use VXLAN
  ansible.builtin.include_tasks: vxlan.yaml
  when: calico_vxlan != 'Never'

- name: Write the calico manifests
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: "/etc/kubernetes/addons/{{ item }}"
    mode: "0644"
  loop: "{{ calico_manifests }}"

# Alone, `kubectl apply` reports a change where the API server only fills in a default.
- name: Apply the calico manifests
  ansible.builtin.shell: kubectl diff --filename="$MANIFEST" >/dev/null 2>&1 || kubectl apply --filename="$MANIFEST"
  environment:
    KUBECONFIG: /etc/kubernetes/kubeconfig/admin.kubeconfig
    MANIFEST: /etc/kubernetes/addons/{{ item }}
  loop: "{{ calico_manifests }}"
  register: calico_applied
  changed_when: calico_applied.stdout_lines | reject('search', 'unchanged$') | list | length > 0
  until: calico_applied is succeeded
  retries: 30
  delay: 5
  run_once: true
