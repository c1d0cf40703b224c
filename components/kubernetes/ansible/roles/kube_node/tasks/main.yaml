- name: Check the host
  ansible.builtin.import_role: {name: kube_common, tasks_from: check}
- name: Give it a balancer
  ansible.builtin.import_role: {name: kube_master, tasks_from: own_balancer}
- ansible.builtin.import_tasks: runtime.yaml
- ansible.builtin.import_tasks: kubelet.yaml
