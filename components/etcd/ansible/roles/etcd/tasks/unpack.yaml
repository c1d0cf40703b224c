# Nothing here disturbs a running member, so a bad snapshot costs nothing.
- name: Ask etcd's members
  caas_etcd: {action: probe, cluster: "{{ etcd_cluster }}"}
  register: etcd_state

- name: Refuse to replace a cluster that works
  ansible.builtin.fail:
    msg: >-
      etcd has a quorum, so a restore would lose every write since the snapshot. site.yaml brings back a single member.
      To restore all the same, pass -e caas_restore_over_quorum=true.
  when: etcd_state.healthy | length > 0 and not caas_restore_over_quorum | default(false) | bool

# The API servers would use both that member and the restored ones.
- name: Refuse to leave out a member that runs
  ansible.builtin.fail:
    msg: etcd still runs on {{ etcd_state.listening | difference(ansible_play_hosts) | join(', ') }}. Leave out only the masters that are gone.
  when: etcd_state.listening | difference(ansible_play_hosts) | length > 0

- name: Note the time, which all members must agree on
  ansible.builtin.set_fact:
    etcd_restored_at: "{{ (now().timestamp() * 1000) | int }}"
  run_once: true

- name: Pull etcd's image
  caas_image:
    image: "{{ etcd_image }}"
    hosts_dir: "{{ kube_node_containerd.hosts_dir }}"
    username: "{{ caas_registry_username }}"
    password: "{{ caas_registry_password }}"
    wait: "{{ caas_wait_seconds }}"
  register: etcd_pulled

- name: Copy the snapshot
  ansible.builtin.copy:
    src: "{{ caas_snapshot }}"
    dest: "{{ etcd_data_dir }}/restore.db"
    mode: "0600"
  diff: false

- name: Make the member's data from it
  caas_etcd_restore:
    action: unpack
    data_dir: "{{ etcd_data_dir }}"
    image: "{{ etcd_pulled.image }}"
    name: "{{ inventory_hostname }}"
    members: "{{ ansible_play_hosts }}"
    hosts: "{{ url_hosts }}"
    peer_port: "{{ etcd_peer_port }}"
    milliseconds: "{{ etcd_restored_at }}"
