- name: Note that the first installation has begun
  ansible.builtin.copy: {content: "", dest: /var/lib/caas/installing, mode: "0600"}
  when: caas_is_new

- ansible.builtin.import_role: {name: etcd, tasks_from: install}
  when: caas_is_new and not caas_all_have_data

- ansible.builtin.import_tasks: stop.yaml
- ansible.builtin.import_tasks: start.yaml

- ansible.builtin.import_tasks: balance.yaml
  vars: {caas_balancer_state: ready}
