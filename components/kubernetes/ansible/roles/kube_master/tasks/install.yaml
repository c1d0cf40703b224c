- name: Note that the first installation has begun
  ansible.builtin.copy: {content: "", dest: /var/lib/caas/installing, mode: "0600"}
  when: caas_is_new

- ansible.builtin.import_role: {name: etcd, tasks_from: install}

- name: Start the control plane
  caas_static_pod: {pods: "{{ kube_master_pods }}", wait: "{{ caas_wait_seconds }}"}

- ansible.builtin.import_tasks: balance.yaml
  vars: {caas_balancer_state: ready}
