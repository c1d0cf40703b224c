- name: Write the flannel manifests
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: "/etc/kubernetes/addons/{{ item }}"
    mode: "0644"
  loop: "{{ flannel_manifests }}"

# Alone, `kubectl apply` reports a change where the API server only fills in a default.
- name: Apply the flannel manifests
  ansible.builtin.shell: kubectl diff --filename="$MANIFEST" >/dev/null 2>&1 || kubectl apply --filename="$MANIFEST"
  environment:
    KUBECONFIG: /etc/kubernetes/kubeconfig/admin.kubeconfig
    MANIFEST: /etc/kubernetes/addons/{{ item }}
  loop: "{{ flannel_manifests }}"
  register: flannel_applied
  changed_when: flannel_applied.stdout_lines | reject('search', 'unchanged$') | list | length > 0
  until: flannel_applied is succeeded
  retries: 30
  delay: 5
  run_once: true
