- name: Join the cluster
  when: not etcd_state.has_data
  block:
    - name: Become a member
      caas_etcd: {action: join, cluster: "{{ etcd_cluster }}", wait: "{{ caas_wait_seconds }}"}
      register: etcd_joined

    # The next task takes these flags off again. With them, a member that loses
    # its data would start under its old identity, and could never catch up.
    - name: Get the data from the other members
      caas_static_pod:
        pods:
          - "{{ etcd_pod | combine({'flags': {'--initial-cluster': etcd_joined.initial_cluster, '--initial-cluster-state': 'existing'}}) }}"
        wait: "{{ caas_wait_seconds }}"

- name: Hand etcd's leadership on
  caas_etcd: {action: step_down, cluster: "{{ etcd_cluster }}"}
  when: "'etcd' in caas_pods.pending"

- name: Run etcd
  caas_static_pod: {pods: "{{ etcd_pods }}", wait: "{{ caas_wait_seconds }}"}

- name: Give the new member its vote
  caas_etcd: {action: promote, cluster: "{{ etcd_cluster }}", wait: "{{ caas_wait_seconds }}"}
  when: not caas_has_member

- name: Prove the member healthy
  caas_etcd: {action: wait, cluster: "{{ etcd_cluster }}", members: ["{{ inventory_hostname }}"], wait: "{{ caas_wait_seconds }}"}
