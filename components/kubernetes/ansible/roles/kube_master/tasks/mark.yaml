- name: Label and taint the masters
  caas_node:
    action: mark
    names: "{{ groups['caas_master'] }}"
    taint: "{{ caas_master_taint | default(groups.caas_worker | default([]) | difference(groups['caas_master']) | length > 0 if caas_is_new else omit) }}"
    wait: "{{ caas_wait_seconds }}"
  run_once: true

- name: Note that the first installation is over
  ansible.builtin.file: {path: /var/lib/caas/installing, state: absent}
