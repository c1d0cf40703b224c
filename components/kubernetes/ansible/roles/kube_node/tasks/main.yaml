- name: Check the host
  ansible.builtin.import_role: {name: kube_common, tasks_from: check}
- ansible.builtin.import_tasks: runtime.yaml
- ansible.builtin.import_tasks: kubelet.yaml
