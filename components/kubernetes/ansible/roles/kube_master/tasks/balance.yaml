- name: "Set the master's state in each load balancer: {{ caas_balancer_state }}"
  caas_balancer:
    server: "{{ inventory_hostname }}"
    state: "{{ caas_balancer_state }}"
    wait: "{{ caas_wait_seconds }}"
  delegate_to: "{{ item }}"
  loop: "{{ groups['caas_master'] }}"
