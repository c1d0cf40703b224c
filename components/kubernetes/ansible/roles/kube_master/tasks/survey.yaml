- name: Ask etcd's members
  caas_etcd: {action: probe, cluster: "{{ etcd_cluster }}"}
  register: etcd_state

- name: Ask the API server
  caas_ready: {urls: ["{{ kube_master_readyz }}"]}
  register: caas_api

- name: Find the static pods that will change
  caas_static_pod: {pods: "{{ etcd_pods + kube_master_pods }}"}
  check_mode: true
  changed_when: false
  register: caas_pods

- name: Find the masters that an interrupted run left out of the load balancer
  caas_balancer: {}
  register: caas_balancer

- name: See whether a first installation is unfinished
  ansible.builtin.stat: {path: /var/lib/caas/installing, get_checksum: false}
  register: caas_installing

- name: Sum up the masters
  ansible.builtin.set_fact:
    caas_is_new: "{{ unfinished or not (etcd_state.healthy or with_data) }}"
    caas_has_member: "{{ etcd_state.has_data and inventory_hostname in etcd_state.healthy }}"
    caas_will_change: "{{ surveyed | selectattr('caas_pods.pending') | list | length > 0 or with_data | length < surveyed | length }}"
    caas_all_have_data: "{{ with_data | length == surveyed | length }}"
    caas_is_down: "{{ not etcd_state.healthy or unfinished and not surveyed | selectattr('caas_api.ready') | list }}"
    caas_is_drained: "{{ inventory_hostname in surveyed | map(attribute='caas_balancer.drained') | flatten }}"
  vars:
    surveyed: "{{ ansible_play_hosts | intersect(groups['caas_master']) | map('extract', hostvars) | list }}"
    with_data: "{{ surveyed | selectattr('etcd_state.has_data') | map(attribute='inventory_hostname') | list }}"
    unfinished: "{{ surveyed | selectattr('caas_installing.stat.exists') | list | length > 0 }}"

# Empty members that start without a quorum could found a new, empty cluster.
- name: Refuse to start an empty member of a cluster that is down
  ansible.builtin.fail:
    msg: >-
      etcd has no quorum, and {{ inventory_hostname }} has no data. Bring most members back, or give
      restore.yaml a snapshot from {{ etcd_snapshot_dir }}. A new cluster needs all masters in one run.
  when:
    - not etcd_state.healthy and not etcd_state.has_data
    - not caas_is_new or groups['caas_master'] | difference(ansible_play_hosts) | length > 0

# It counts for the quorum, so the restart of another member could stop the cluster.
- name: Refuse to change a cluster that still counts a member that has left
  ansible.builtin.fail:
    msg: etcd has the dead member {{ etcd_state.departed | join(', ') }}, which caas_master lacks. Run remove.yaml first.
  when: caas_will_change and etcd_state.departed | length > 0

- name: Choose between starting all masters at once, changing one at a time, and leaving one alone
  ansible.builtin.group_by:
    key: >-
      caas_{{ 'starting' if caas_is_down else 'lost' if not caas_has_member
              else 'failing' if not caas_api.ready
              else 'sound' if caas_is_drained or caas_pods.pending | intersect(['etcd', 'etcd-proxy', 'kube-apiserver']) else 'settled' }}
  changed_when: false

- ansible.builtin.import_role: {name: etcd, tasks_from: snapshot}
  when:
    - caas_will_change
    - inventory_hostname == (ansible_play_hosts | select('in', etcd_state.healthy) | first | default(''))
