# What is failing already may be changed whatever the others do.
- name: See that the other masters can carry the cluster
  when: caas_has_member and caas_pods.pending | length > 0
  block:
    - name: Prove every member of etcd healthy
      caas_etcd: {action: wait, cluster: "{{ etcd_cluster }}", members: "{{ groups['caas_master'] }}", wait: "{{ caas_wait_seconds }}"}

    - name: Prove every API server ready
      caas_ready:
        urls: "{{ groups['caas_master'] | map('extract', url_hosts) | map('regex_replace', '^', 'https://') | product([':' ~ apiserver_port ~ '/readyz']) | map('join') | list }}"
        wait: "{{ caas_wait_seconds }}"
      register: caas_others
      failed_when: not caas_others.ready
      when: caas_api.ready

- ansible.builtin.import_tasks: balance.yaml
  vars: {caas_balancer_state: drain}
  when: not caas_has_member or caas_pods.pending | length > 0

- ansible.builtin.import_role: {name: etcd, tasks_from: upgrade}

# The controller manager and the scheduler may never be newer than an API server, so they follow later.
- name: Run the API server
  caas_static_pod: {pods: "{{ kube_master_pods[:1] }}", wait: "{{ caas_wait_seconds }}"}

- ansible.builtin.import_tasks: balance.yaml
  vars: {caas_balancer_state: ready}
