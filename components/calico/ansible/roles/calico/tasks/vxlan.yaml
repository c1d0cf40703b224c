- name: Check the calico encapsulation
  ansible.builtin.assert:
    that:
      - calico_vxlan in ['Always', 'CrossSubnet']
      - calico_ipip == 'Never'
    fail_msg: >-
      calico_vxlan is {{ calico_vxlan }} and calico_ipip is {{ calico_ipip }}.
      Each must be Always, CrossSubnet or Never, and one of the two must be Never.
    quiet: true
  run_once: true

# A new cluster has no such resource type yet.
- name: Read the calico IP pools
  ansible.builtin.command: kubectl get ippools.crd.projectcalico.org --output=json
  environment:
    KUBECONFIG: /etc/kubernetes/kubeconfig/admin.kubeconfig
  register: calico_pools
  changed_when: false
  failed_when: calico_pools.rc != 0 and 'have a resource type' not in calico_pools.stderr
  until: calico_pools is succeeded
  retries: 30
  delay: 5
  run_once: true

# Calico never changes a pool that exists, and only BGP carries the routes of a pool without VXLAN.
- name: Check that no calico IP pool needs BGP
  ansible.builtin.assert:
    that: >-
      item.spec.vxlanMode | default('Never') != 'Never'
      or item.spec.disabled | default(false)
      or item.spec.allowedUses | default([]) == ['LoadBalancer']
    fail_msg: >-
      The IP pool {{ item.metadata.name }} does not use VXLAN, so calico_vxlan would cut its pods off from other hosts.
      Unset calico_vxlan, or first set the pool's ipipMode to Never and its vxlanMode to {{ calico_vxlan }}.
    quiet: true
  loop: "{{ (calico_pools.stdout | from_json)['items'] if calico_pools.stdout | default('') | length > 0 else [] }}"
  loop_control:
    label: "{{ item.metadata.name }}"
  run_once: true
